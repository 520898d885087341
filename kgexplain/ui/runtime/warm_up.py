"""Import the library in the background, while the server starts and the browser loads the page."""

import os
import threading
from importlib import import_module
from types import ModuleType

_importing = threading.Lock()  # two threads that import one large package can see it half-loaded


def start() -> None:
    threading.Thread(target=wait, daemon=True).start()


def wait() -> None:
    page_module("explain")


def page_module(path: str) -> ModuleType:
    with _importing:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or idle threads spin on the browser's cores
        return import_module(f"kgexplain.ui.pages.{path}.page")
