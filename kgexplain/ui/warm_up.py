"""Import the library in the background while the server starts and the browser loads the page."""

import gc
import os
import threading
from importlib import import_module

_FIRST = ("kgexplain.ui.explain_page", "pyvis.network")
_WAIT_POLICY = "OMP_WAIT_POLICY"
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
    # Idle OpenMP threads would spin on the cores that the browser needs. Training processes keep the default.
    unset = _WAIT_POLICY not in os.environ
    os.environ.setdefault(_WAIT_POLICY, "PASSIVE")
    gc.disable()  # imports make a million objects that never become garbage
    try:
        for module in _FIRST:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()
        if unset:
            del os.environ[_WAIT_POLICY]
