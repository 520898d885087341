"""A path graph on the page. A click sends only its nodes and edges, never the drawing library."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import streamlit as st

from kgexplain.viz import library, network


def show(drawing: dict[str, Any], how_to_read: str, key: str) -> None:
    """Draw the result of `viz.network.path_network` above a plain sentence on how to read it."""
    address = "/" + "/".join(filter(None, [st.get_option("server.baseUrlPath").strip("/"), library.NAME]))
    _component()(data={"drawing": drawing, "library": address}, key=key.replace("__", "-"))
    st.caption(how_to_read)


@st.cache_resource(show_spinner=False)
def _component() -> Callable[..., Any]:
    return st.components.v2.component(
        "kgexplain_paths",
        html='<div class="kg-root" data-drawing></div>',
        css=network.asset("network.css"),
        js=network.asset("network.js") + (files("kgexplain.ui.components") / "graph.js").read_text("utf-8"),
        isolate_styles=False,
    )
