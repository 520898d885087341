"""One box that finds and chooses users, items or entities. The search runs on the server."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any

import pandas as pd
import streamlit as st

from kgexplain.data.vocab import Vocab
from kgexplain.ui.runtime import frame, url

_MATCHES = 50
_RANKED = 2000  # matches that are sorted by closeness


def pick_one(
    label: str,
    vocab: Vocab,
    key: str,
    default: str | None = None,
    *,
    suggested: Sequence[str] = (),
    optional: bool = False,
) -> str | None:
    """The id under `key` in the address, else `default`. `suggested` ids are offered before any is typed.

    The id may be one that `vocab` lacks. An `optional` choice can be cleared.
    """
    value = url.get(key) or default

    def change(id_: str, add: bool) -> None:
        url.put(**{key: id_ if add else None})

    chosen = [] if value is None or value not in vocab else [value]
    _box(label, vocab, key, chosen, suggested, "optional" if optional else "one", change)
    return value


def pick_many(
    label: str, vocab: Vocab, key: str, default: Sequence[str] = (), *, suggested: Sequence[str] = ()
) -> list[str]:
    """The ids under `key` in the address, else `default`. Some may be ones that `vocab` lacks."""

    def current() -> list[str]:
        return list(dict.fromkeys(default if (named := url.get_all(key)) is None else named))

    def change(id_: str, add: bool) -> None:
        url.put(**{key: [other for other in current() if other != id_] + [id_] * add})

    _box(label, vocab, key, current(), suggested, "many", change)
    return current()


def distinct_names(ids: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """id -> name, with the id added where names repeat."""
    named = dict(zip(ids, names, strict=True))
    uses = Counter(named.values())
    return {id_: name if uses[name] == 1 else f"{name} [{id_}]" for id_, name in named.items()}


def told_apart(rows: pd.DataFrame) -> pd.DataFrame:
    """A table with `item` and `name`, in which no two items have the same name."""
    return rows.assign(name=rows["item"].map(distinct_names(rows["item"], rows["name"])))


@frame.fragment
def _box(
    label: str,
    vocab: Vocab,
    key: str,
    chosen: list[str],
    suggested: Sequence[str],
    mode: str,
    change: Callable[[str, bool], None],
) -> None:
    """A search redraws only the box, and a choice the page."""
    name = f"search-{key}"

    def picked() -> None:
        if choice := st.session_state[name].get("choice"):
            change(choice["id"], choice["add"])
            st.rerun()

    typed = st.session_state.get(name, {}).get("typed") or ""
    text = typed.strip()
    found = _matches(vocab, text) if text else [*suggested[:_MATCHES], *vocab.ids[: _MATCHES + 1]]
    found = [id_ for id_ in dict.fromkeys(found) if mode != "many" or id_ not in chosen]
    names = {
        id_: vocab.labels[vocab.index(id_)] if id_ in vocab else id_ for id_ in (*chosen, *found[:_MATCHES])
    }
    plural = "entities" if vocab.kind == "entity" else f"{vocab.kind}s"
    more = f"Type to search all {len(vocab):,} {plural}." if len(found) > _MATCHES else ""
    data = {
        "label": label,
        "mode": mode,
        "chosen": [{"id": id_, "name": names[id_]} for id_ in chosen],
        "typed": typed,
        "matches": [{"id": id_, "name": names[id_]} for id_ in found[:_MATCHES]],
        "note": more if found else f"None of the {plural} matches.",
    }
    _component()(data=data, key=name, on_typed_change=lambda: None, on_choice_change=picked)


def _matches(vocab: Vocab, text: str) -> list[str]:
    """The id itself, then names that start with the text, shortest first, then those that only hold it."""

    def distance(id_: str) -> tuple[bool, float]:
        name = vocab.name(id_)
        return id_ != text, len(name) if name.lower().startswith(text.lower()) else math.inf

    return sorted(vocab.search(text, _RANKED), key=distance)


@st.cache_resource(show_spinner=False)
def _component() -> Callable[..., Any]:
    css, js = (
        (files("kgexplain.ui.components") / f"search.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    html = """<div class="kg-search"><label></label><div class="kg-field"><span></span>
        <input role="combobox" autocomplete="off" spellcheck="false" dir="auto" aria-autocomplete="list">
        </div><div class="kg-matches" role="listbox" hidden></div></div>"""
    return st.components.v2.component("kgexplain_search", html=html, css=css, js=js, isolate_styles=False)
