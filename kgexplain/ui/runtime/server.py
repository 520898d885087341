"""Starting the dashboard's server."""

import os
import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import streamlit as st
from starlette.responses import FileResponse
from starlette.routing import Route

from kgexplain import workspace
from kgexplain.ui.runtime import shell, warm_up
from kgexplain.viz import library

# What `st.App` adds to a script. The route matches under any `server.baseUrlPath`.
EXTRAS: dict[str, Any] = {
    "routes": [Route(f"/{{base:path}}{library.NAME}", lambda request: FileResponse(library.path()))],
}


def serve(port: int | None = None, read_only: bool = False, allow_downloads: bool = False) -> None:
    """Serve the dashboard with the packaged defaults until the process is stopped."""
    if read_only:
        os.environ[workspace.READ_ONLY] = "1"
    if allow_downloads:
        os.environ[workspace.DOWNLOADS] = "1"
    warm_up.start()
    options = {key: value for key, value in defaults().items() if _variable(key) not in os.environ}
    options |= {} if workspace.may_download() else {"client.disableDataExport": True}
    st.App(shell.main, **EXTRAS).run(config=options | ({"server.port": port} if port else {}))


def defaults() -> dict[str, Any]:
    """config.toml, by dotted option name."""
    return dict(_flattened(tomllib.loads((files("kgexplain.ui") / "config.toml").read_text("utf-8"))))


def _variable(option: str) -> str:
    """Streamlit's documented name for an option in the environment."""
    return "STREAMLIT_" + re.sub(r"\.|(?<=[a-z])(?=[A-Z])", "_", option).upper()


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
