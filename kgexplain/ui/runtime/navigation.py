"""The pages, and links between them."""

from typing import Any

import streamlit as st

from kgexplain.ui.runtime import url, warm_up

# URL path -> icon. The page is `render()` of kgexplain/ui/pages/<path>/page.py, imported when first opened.
PAGES = {
    "home": "home",
    "explain": "route",
    "audiences": "groups",
    "intents": "psychology",
    "trust": "verified",
    "compare": "compare_arrows",
    "train": "model_training",
    "studies": "science",
    "data": "database",
}


def page(path: str) -> Any:
    def render() -> None:
        warm_up.page_module(path).render()

    icon = f":material/{PAGES[path]}:"
    return st.Page(render, title=path.title(), icon=icon, url_path=path, default=path == "home")


def link(path: str, label: str, **selection: str | None) -> None:
    """A link to a page, such as `link("trust", "Audit it", run=name)`. `label` is Markdown.

    `selection` takes dataset, run, user and item, and replaces the current choice. Without any, that stays.
    """
    st.page_link(page(path), label=label, query_params=_given(selection))


def jump(path: str, **selection: str | None) -> None:
    """Open a page now, as `link` would: after a button or a selected row, but not inside a callback."""
    st.switch_page(page(path), query_params=_given(selection))


def link_to_explanation(label: str, run: str, user: str, item: str | None = None) -> None:
    link("explain", label, run=run, user=user, item=item)


def jump_to_explanation(run: str, user: str, item: str | None = None) -> None:
    jump("explain", run=run, user=user, item=item)


def _given(selection: dict[str, str | None]) -> dict[str, str]:
    return {key: str(selection[key]) for key in url.KEYS if selection.get(key) is not None}
