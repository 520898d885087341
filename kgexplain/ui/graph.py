"""A path graph on the page. A click sends only its nodes and edges, never the drawing library."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import streamlit as st
from streamlit.components.v1 import declare_component

from kgexplain.ui.preload import address
from kgexplain.viz import network


def show(drawing: dict[str, Any], how_to_read: str, key: str) -> None:
    """Draw the result of `viz.network.path_network` above a plain sentence on how to read it."""
    mount, library = _component()
    mount(data={"drawing": drawing, "library": library}, key=key.replace("__", "-"))
    st.caption(how_to_read)


@st.cache_resource(show_spinner=False)
def _component() -> tuple[Callable[..., Any], str]:
    served = declare_component("library", path=network.library_folder())  # Streamlit now serves that folder
    mount = st.components.v2.component(
        "kgexplain_paths",
        html='<div class="kg-root" data-drawing></div>',
        css=network.asset("network.css"),
        js=network.asset("network.js") + (files("kgexplain.ui") / "graph.js").read_text("utf-8"),
        isolate_styles=False,
    )
    return mount, address("component", served.name, network.LIBRARY)
