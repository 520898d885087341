"""Deleting asks first."""

from collections.abc import Callable

import streamlit as st

from kgexplain import workspace
from kgexplain.api.deleting import Deletion
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import frame, url


def delete_button(delete: Callable[..., Deletion], name: str) -> None:
    """A button that says what `delete(name)` would remove, and asks. A read-only dashboard has none."""
    if not workspace.read_only() and st.button(
        "Delete", icon=":material/delete:", key=f"{delete.__name__}.{name}"
    ):
        _ask(delete, name)


@st.dialog("Are you sure?")
@frame.marked()
def _ask(delete: Callable[..., Deletion], name: str) -> None:
    with frame.guarded():
        st.markdown(md(f"Delete {delete(name, dry_run=True)}? This cannot be undone."))
    with st.container(horizontal=True):
        confirmed, declined = st.button("Yes, delete it", type="primary"), st.button("Keep it")
    with frame.guarded():
        if confirmed:
            gone = delete(name)
            if url.get("dataset") in gone.datasets:
                url.put(**dict.fromkeys(url.KEYS))
            elif url.get("run") in gone.runs:
                url.put(run=None)
        if confirmed or declined:
            st.rerun()
