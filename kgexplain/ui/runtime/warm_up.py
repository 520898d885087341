"""Import the library in the background while the server starts and the browser loads the page.

Pages wait for the stage that they need: two threads that import one large package can see it half-loaded.
"""

import gc
import os
import threading
from importlib import import_module
from types import ModuleType

DATA, MODELS, GRAPHS = "kgexplain.ui.runtime.cache", "kgexplain.ui.pages.explain.page", "pyvis.network"

# Idle threads of these libraries would spin on the cores that the browser needs.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}
_stages = {module: threading.Event() for module in (DATA, MODELS, GRAPHS)}
_started, _importing = threading.Lock(), threading.Lock()


def start() -> None:
    if _started.acquire(blocking=False):
        threading.Thread(target=_load, daemon=True).start()


def wait(stage: str = MODELS) -> None:
    start()
    _stages[stage].wait()


def has_reached(stage: str) -> bool:
    return _stages[stage].is_set()


def page_module(path: str) -> ModuleType:
    with _importing:
        return import_module(f"kgexplain.ui.pages.{path}.page")


def _load() -> None:
    added = {key: value for key, value in _NO_SPINNING.items() if key not in os.environ}
    os.environ.update(added)
    gc.disable()  # imports make a million objects that never become garbage
    try:
        for module, reached in _stages.items():
            import_module(module)
            reached.set()
    finally:
        gc.freeze()
        gc.enable()
        for key in added:  # training processes keep the defaults
            del os.environ[key]
        for reached in _stages.values():  # after a failure, the page's own import shows it
            reached.set()
