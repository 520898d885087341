"""Have the browser load its code while it is idle, not on the click that first needs it."""

import json
from functools import cache
from pathlib import Path

import streamlit as st

from kgexplain.viz import library

_FIRST_PAGE = "Selectbox Checkbox TextInput ButtonGroup Radio DownloadButton BidiComponent"
_OTHER_PAGES = "DataFrame PlotlyChart Multiselect Button PageLink NumberInput Metric Spinner"

_AT_ONCE = """
window.kgFetch ??= document.head.appendChild(Object.assign(document.createElement("link"),
  { rel: "preload", as: "script", href: %s }));
for (const chunk of %s) import(chunk).catch(() => {});"""
_WHEN_IDLE = """
window.kgPreload ??= setTimeout(async () => {
  for (const chunk of %s) {
    await new Promise(window.requestIdleCallback ?? setTimeout);
    await import(chunk).catch(() => {});
  }
}, 500);"""


def first_page() -> None:
    """For while the server prepares the page."""
    _run(_AT_ONCE % (json.dumps(address(library.NAME)), _chunks(_FIRST_PAGE)))


def other_pages() -> None:
    """For while the page is being read."""
    _run(_WHEN_IDLE % _chunks(_OTHER_PAGES))


def _run(script: str) -> None:
    st.html(f"<span data-preload></span><script>{script}</script>", unsafe_allow_javascript=True)


def address(*parts: str) -> str:
    """The path of something that the server serves."""
    return "/" + "/".join(filter(None, [st.get_option("server.baseUrlPath").strip("/"), *parts]))


@cache
def _chunks(names: str) -> str:
    folder = Path(st.__file__).parent / "static" / "static" / "js"
    files = [file.name for name in names.split() for file in folder.glob(f"{name}.*.js")]
    return json.dumps([address("static", "js", file) for file in files])
