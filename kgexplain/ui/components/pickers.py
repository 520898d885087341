"""Pick users, items or entities by name. A large vocabulary is searched on the server, never sent whole."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from kgexplain.data.vocab import Vocab
from kgexplain.ui.components import widgets
from kgexplain.ui.runtime import frame

LISTED_WHOLE = 2000
_MATCHES = 50
_Options = Callable[[Sequence[str]], tuple[dict[str, str], str]]  # `_options`, given the chosen ids


def pick_one(
    label: str,
    vocab: Vocab,
    key: str,
    *,
    value: str | None = None,
    on_pick: Callable[[str], None] | None = None,
    suggested: Sequence[str] = (),
) -> str | None:
    """One id, or None until one is picked. `suggested` ids are listed first.

    By default the picker keeps its own state, and `value` is where it starts. With `on_pick`, the caller
    keeps it: the picker always shows `value`, and calls `on_pick(id)` before the page runs again.
    """
    value, state = value if value is not None and value in vocab else None, st.session_state

    def draw(options: _Options, on_change: Callable[[], None]) -> None:
        current = value if on_pick or state.get(key) is None or state[key] not in vocab else state[key]
        labels, note = options([] if current is None else [current])
        if key not in state:
            state[f"{key}.default"] = value  # kept, as another default would also rebuild the options
        widgets.set_choice(key, current, labels, is_default=True)
        ids, default = list(labels), state[f"{key}.default"]
        index = None if value is None else ids.index(default) if default in labels else 0
        st.selectbox(label + note, ids, index, key=key, on_change=on_change, **_display(labels, vocab))

    return _picker(vocab, key, suggested, draw, on_pick)


def pick_many(label: str, vocab: Vocab, key: str, *, suggested: Sequence[str] = ()) -> list[str]:
    """Any number of ids, kept in `st.session_state[key]`."""

    def draw(options: _Options, on_change: Callable[[], None]) -> None:
        labels, note = options(current := [id_ for id_ in st.session_state.get(key, []) if id_ in vocab])
        widgets.set_choice(key, current, labels, is_default=True)
        style: dict[str, Any] = _display(labels, vocab) | {"select_all": False, "wrap": True}
        st.multiselect(label + note, list(labels), key=key, on_change=on_change, **style)

    return _picker(vocab, key, suggested, draw)


def distinct_names(ids: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """id -> name, with the id added where names repeat: Streamlit tells options apart by their labels."""
    named = dict(zip(ids, names, strict=True))
    uses = Counter(named.values())
    return {id_: name if uses[name] == 1 else f"{name} [{id_}]" for id_, name in named.items()}


def _picker(
    vocab: Vocab,
    key: str,
    suggested: Sequence[str],
    draw: Callable[[_Options, Callable[[], None]], None],
    on_pick: Callable[[str], None] | None = None,
) -> Any:
    """Draw the widget and return its value. A search redraws only the picker, and a choice the page."""
    searched = len(vocab) > LISTED_WHOLE

    def changed() -> None:
        if on_pick and st.session_state[key] is not None:
            on_pick(st.session_state[key])
        if searched:
            st.rerun()

    def row() -> None:
        with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
            draw(partial(_options, vocab, key, suggested), changed)

    (frame.fragment(row) if searched else row)()
    return st.session_state[key]


def _options(
    vocab: Vocab, key: str, suggested: Sequence[str], current: Sequence[str]
) -> tuple[dict[str, str], str]:
    """The labels to offer, and a note on the matches. Draws the search box of a large vocabulary."""
    if len(vocab) <= LISTED_WHOLE:
        labels = distinct_names(vocab.ids, vocab.names)
        return {id_: labels[id_] for id_ in suggested} | labels, ""
    text = st.text_input(
        f"Search {len(vocab):,} {'entities' if vocab.kind == 'entity' else vocab.kind + 's'}",
        key=f"{key}.search",
        type="search",
        live="120ms",
        placeholder="Name or id",
    ).strip()
    found = vocab.search(text, _MATCHES) if text else [*suggested, *vocab.ids[:_MATCHES]]
    ids = list(dict.fromkeys([*current, *found]))
    matches = f"first {_MATCHES}" if len(found) == _MATCHES else len(found)
    return distinct_names(ids, map(vocab.name, ids)), f" (matches: {matches})" if text else ""


def _display(labels: dict[str, str], vocab: Vocab) -> dict[str, Any]:
    hint = "Type a name" if len(vocab) <= LISTED_WHOLE else "Choose"
    return {"format_func": lambda id_: labels.get(id_, id_), "placeholder": hint, "filter_mode": "contains"}
