"""Deleting asks first."""

from collections.abc import Callable

import streamlit as st

from kgexplain.ui.runtime import frame


def delete_button(question: str, delete: Callable[[], None], key: str) -> None:
    """A button that asks `question` (Markdown) before it calls `delete`. A read-only dashboard has none."""
    if not frame.read_only() and st.button("Delete", icon=":material/delete:", key=key):
        _ask(question, delete)


@st.dialog("Are you sure?")
def _ask(question: str, delete: Callable[[], None]) -> None:
    st.markdown(question)
    with st.container(horizontal=True):
        confirmed, declined = st.button("Yes, delete it", type="primary"), st.button("Keep it")
    with frame.guarded():
        if confirmed:
            delete()
        if confirmed or declined:
            st.rerun()
    frame.mark_finished()
