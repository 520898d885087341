"""Import the library in the background while the server starts and the browser loads the page."""

import gc
import threading
from importlib import import_module

_FIRST = ("kgexplain.ui.explain_page", "pyvis.network")
_lock = threading.Lock()
_thread: threading.Thread | None = None


def start() -> threading.Thread:
    global _thread
    with _lock:
        if _thread is None:
            _thread = threading.Thread(target=_load, daemon=True)
            _thread.start()
        return _thread


def wait() -> None:
    """Pages wait here: two threads that import the same large packages can see them half-loaded."""
    start().join()


def _load() -> None:
    gc.disable()  # imports make a million objects that never become garbage
    try:
        for module in _FIRST:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()
