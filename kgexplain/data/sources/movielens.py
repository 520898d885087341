"""MovieLens-100K's ratings joined with the IMDb facts collected by Sun et al."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

_RELATIONS = {"genre": "genre", "director": "directed by", "actors": "starring"}
# One line has ":" where "|" belongs, and one has "Actors" for "actors".
_FIELD = re.compile(rf"[|:]({'|'.join(_RELATIONS)}):([^|]*)", re.IGNORECASE)


def movielens_tables(folder: Path) -> dict[str, Any]:
    """Arguments for `import_dataset`. Only the films that have facts are kept."""
    lines = (folder / "auxiliary.txt").read_text("utf-8-sig").splitlines()
    facts = [
        (re.split("[|:]", line)[1], _RELATIONS[key.lower()], value.strip())
        for line in lines
        for key, values in _FIELD.findall(line)
        for value in values.split(",")
        if value.strip() not in ("", "N/A")
    ]
    triples = pd.DataFrame(facts, columns=["head", "relation", "tail"])
    ratings = _atomic(folder / "ml-100k.inter", ["user", "item", "rating", "timestamp"])
    films = _atomic(folder / "ml-100k.item", ["item", "title", "year", "genres"])
    films["name"] = films.title.where(~films.year.str.isdigit(), films.title + " (" + films.year + ")")
    return {
        "interactions": ratings[ratings["item"].isin(triples["head"])],
        "items": films.loc[films["item"].isin(triples["head"]), ["item", "name"]],
        "triples": triples,
    }


def _atomic(path: Path, names: list[str]) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", header=0, names=names, dtype=str, na_filter=False)
