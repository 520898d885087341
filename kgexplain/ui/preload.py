"""Load the browser's chart and table code while the first page is being read, not on a later click."""

import json
from functools import cache
from pathlib import Path

import streamlit as st

_CHUNKS = ("DataFrame", "PlotlyChart")  # Streamlit fetches these on first use, which takes over a second
_SCRIPT = """<span data-preload></span><script>
window.kgPreload ??= setTimeout(async () => {
  for (const chunk of %s) {
    await new Promise(window.requestIdleCallback ?? setTimeout);
    await import(chunk).catch(() => {});
  }
}, 500);
</script>"""


def heavy_elements() -> None:
    st.html(_script(), unsafe_allow_javascript=True)


def address(*parts: str) -> str:
    """The path of something that the server serves."""
    return "/" + "/".join(filter(None, [st.get_option("server.baseUrlPath").strip("/"), *parts]))


@cache
def _script() -> str:
    folder = Path(st.__file__).parent / "static" / "static" / "js"
    files = [file.name for chunk in _CHUNKS for file in folder.glob(f"{chunk}.*.js")]
    return _SCRIPT % json.dumps([address("static", "js", name) for name in files])
