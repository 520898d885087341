"""The only use of Streamlit's internals. The dashboard does without them if a release changes them."""

from contextlib import suppress
from typing import Any

_CHANGED = ImportError, AttributeError, TypeError


def release_upload(file_id: str) -> None:
    """Drop an uploaded file from the server's memory now, and not when its tab closes."""
    with suppress(*_CHANGED):
        _context().uploaded_file_mgr.remove_file(_context().session_id, file_id)


def went_back(otherwise: bool) -> bool:
    """Whether the browser's Back or Forward button asked for this view; `otherwise` if that is not known."""
    with suppress(*_CHANGED):
        return _context().is_history_navigation
    return otherwise


def _context() -> Any:
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    return get_script_run_ctx()
