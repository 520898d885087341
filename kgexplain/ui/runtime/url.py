"""The dataset, run, user and item that the URL names. They follow the visitor from page to page."""

import streamlit as st

KEYS = ("dataset", "run", "user", "item")
_REMEMBERED = "url.remembered"


def get(key: str) -> str | None:
    return st.session_state.get(_REMEMBERED, {}).get(key)


def put(**values: str | None) -> None:
    """Change some of the keys now; None removes one. Safe in widget callbacks."""
    remember(**values)
    for key, value in values.items():
        if not value and key in st.query_params:
            del st.query_params[key]
    write()


def remember(**values: str | None) -> None:
    """As `put`, but the URL follows when the page ends: each change to it is a step for the Back button."""
    merged = st.session_state.get(_REMEMBERED, {}) | values
    st.session_state[_REMEMBERED] = {key: merged[key] for key in KEYS if merged.get(key)}


def write() -> None:
    chosen = st.session_state.get(_REMEMBERED, {})
    if not chosen.items() <= _named().items():
        st.query_params.update(chosen)


def forget(key: str) -> None:
    """Leave the URL as it is, but do not carry this key to the next page."""
    st.session_state.get(_REMEMBERED, {}).pop(key, None)


def read() -> None:
    """Adopt what the URL names. Streamlit empties it between pages, and then the last choice stands."""
    if named := _named():
        st.session_state[_REMEMBERED] = named


def _named() -> dict[str, str]:
    return {key: st.query_params[key] for key in KEYS if st.query_params.get(key)}
