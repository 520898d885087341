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


def link(path: str, label: str, **changes: url.Value) -> None:
    """A link to another page, such as `link("trust", "Audit it", run=name)`. `label` is Markdown.

    `changes` are keys of the address, that page's own too. Without any, the link acts as the menu does.
    """
    st.page_link(page(path), label=label, query_params=url.query_for(**changes) if changes else None)


def jump(path: str, **changes: url.Value) -> None:
    """Open another page now, as `link` would: after a button or a chosen row, but not inside a callback."""
    st.switch_page(page(path), query_params=url.query_for(**changes) if changes else None)


def jump_to_explanation(run: str, user: str, item: str | None = None) -> None:
    jump("explain", run=run, user=user, likes=None, item=item)
