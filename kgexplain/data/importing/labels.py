"""Readable labels for URIs, Freebase paths and names written as code."""

import re
from collections import Counter
from urllib.parse import unquote

URI = r"<?https?://\S+"  # understood alike by Python and DuckDB
_FREEBASE_PATH = re.compile(r"/?[a-z_0-9]+(?:[./][a-z_0-9]+){2,}")


def entity_label(text: str) -> str:
    """`http://dbpedia.org/resource/Category:2004_novels` -> `2004 novels`. Other text stays as it is."""
    if not re.fullmatch(URI, text):
        return text
    uri = text.strip("<>").rstrip("/")
    # DBpedia titles may hold a slash, as in `Face/Off`.
    last = uri.partition("/resource/")[2] or re.split("[/#]", uri)[-1]
    return unquote(last).removeprefix("Category:").replace("_", " ").strip() or text


def relation_labels(names: list[str]) -> list[str]:
    """A label for each relation. Those that would share one keep more of their own spelling."""
    labels = [_relation_label(name, False) for name in names]
    for longer in ([_relation_label(name, True) for name in names], names):
        shared = _repeated(labels)
        labels = [new if label in shared else label for label, new in zip(labels, longer, strict=True)]
    return labels


def _relation_label(name: str, with_owner: bool) -> str:
    """`music.album.genre` -> `genre` or `genre (album)`; `.../ontology/coverArtist` -> `cover artist`."""
    label = (
        entity_label(name) if "freebase.com/" not in name else name.strip("<>").partition("/ns/")[2] or name
    )
    if _FREEBASE_PATH.fullmatch(label):
        *_, owner, last = re.split("[./]", label)
        label = f"{last} ({owner})" if with_owner else last
    label = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda capital: f" {capital[0].lower()}", label)
    return label.replace("_", " ").strip() or name


def _repeated(labels: list[str]) -> set[str]:
    return {label for label, count in Counter(labels).items() if count > 1}
