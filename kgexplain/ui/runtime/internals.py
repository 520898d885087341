"""The only use of Streamlit's internals. The dashboard does without them if a release changes them."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

_CHANGED = ImportError, AttributeError, TypeError
_WHEN_IDLE = """window.chartsLoading ??= setTimeout(() => {
  for (const file of %s) import(new URL(file, document.querySelector("script[type=module][src]").src));
}, 500);"""


def preload_charts() -> None:
    """Have the browser load Plotly while the first page is read. It takes over half a second."""
    script = _WHEN_IDLE % json.dumps(_chart_files())
    st.html(f"<span data-unseen></span><script>{script}</script>", unsafe_allow_javascript=True)


@cache
def _chart_files() -> list[str]:
    return [file.name for file in Path(st.__file__).parent.glob("static/static/js/PlotlyChart.*.js")]


def release_upload(file_id: str) -> None:
    """Drop an uploaded file from the server's memory now, and not when its tab closes."""
    with suppress(*_CHANGED):
        _context().uploaded_file_mgr.remove_file(_context().session_id, file_id)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A newer click ends a run at its next use of Streamlit, even of the session's state. Not in this block.

    It is for changes of state that are not made again, such as a widget's callback.
    """
    with ExitStack() as afterwards:
        with suppress(*_CHANGED):
            runner = _context().yield_check.__self__
            afterwards.callback(setattr, runner, "_execing", runner._execing)
            runner._execing = False
        yield


def went_back(otherwise: bool) -> bool:
    """Whether the browser's Back or Forward button asked for this view; `otherwise` if that is not known."""
    with suppress(*_CHANGED):
        return _context().is_history_navigation
    return otherwise


def _context() -> Any:
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    return get_script_run_ctx()
