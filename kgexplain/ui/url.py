"""The dataset, run, user and item that the URL names. They follow the visitor from page to page."""

import streamlit as st

KEYS = ("dataset", "run", "user", "item")
_REMEMBERED = "url.remembered"


def get(key: str) -> str | None:
    return st.session_state.get(_REMEMBERED, {}).get(key)


def put(**values: str | None) -> None:
    """Change some of the keys; None removes one. Safe in widget callbacks."""
    merged = st.session_state.get(_REMEMBERED, {}) | values
    st.session_state[_REMEMBERED] = chosen = {key: merged[key] for key in KEYS if merged.get(key)}
    if chosen != _named():
        others = {key: st.query_params.get_all(key) for key in st.query_params if key not in KEYS}
        st.query_params.from_dict({**chosen, **others})


def forget(key: str) -> None:
    """Leave the URL as it is, but do not carry this key to the next page."""
    st.session_state.get(_REMEMBERED, {}).pop(key, None)


def read() -> None:
    """Adopt what the URL names. Streamlit empties it between pages, and then the last choice stands."""
    if named := _named():
        st.session_state[_REMEMBERED] = named


def _named() -> dict[str, str]:
    return {key: st.query_params[key] for key in KEYS if st.query_params.get(key)}
