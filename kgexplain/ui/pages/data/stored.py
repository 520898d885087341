"""Replacing and deleting stored datasets. Both say first what depends on them."""

import streamlit as st

from kgexplain.api import deleting
from kgexplain.data import store
from kgexplain.ui.components import confirm
from kgexplain.ui.components.text import count, md
from kgexplain.ui.runtime import cache


def warn_of_replacing(name: str) -> bool:
    """Say so if an import under this name replaces a dataset, and return whether it does."""
    if name not in store.dataset_names():
        return False
    runs = sum(info.dataset == name for info in cache.runs())
    kept = f" The earlier data is kept for its {count(runs, 'run')}." if runs else ""
    st.warning(
        f"There is a dataset **{md(name)}** already, and importing replaces it.{kept}",
        icon=":material/warning:",
    )
    return True


def delete_button(name: str) -> None:
    confirm.delete_button(deleting.delete_dataset, name)


def list_broken() -> None:
    for name, why in cache.broken_datasets().items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.warning(md(why), icon=":material/warning:")
            delete_button(name)
