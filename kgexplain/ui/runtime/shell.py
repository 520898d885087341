"""One view of the dashboard: the navigation, the first start, and the open page in its frame."""

from functools import cache
from importlib.resources import files

import streamlit as st

from kgexplain.ui.runtime import first_start, frame, internals, navigation, url, warm_up


@frame.marked()
def main() -> None:
    st.set_page_config(page_title="kgexplain", page_icon=_asset("ui/icon.svg"), layout="wide")
    page = st.navigation([navigation.page(path) for path in navigation.PAGES], position="top")
    st.html(f"<style>{_asset('ui/style.css')}{_asset('viz/markup.css')}</style>")
    url.read(page.url_path)
    with frame.guarded():
        with st.container():
            first_start.ensure()
        warm_up.wait()
        page.run()
    url.finish_page()
    internals.preload_charts()


@cache
def _asset(name: str) -> str:
    return (files("kgexplain") / name).read_text("utf-8")
