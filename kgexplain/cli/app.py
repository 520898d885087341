"""The command that opens the dashboard."""

from typing import Annotated

from typer import Option


def dashboard(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default 8501, or the next free one.")
    ] = None,
    read_only: Annotated[
        bool, Option("--read-only", help="Without import, training, deletion, and downloads.")
    ] = False,
    allow_downloads: Annotated[
        bool,
        Option("--allow-downloads", help="With --read-only: still offer runs and whole tables as files."),
    ] = False,
) -> None:
    """Open the dashboard, on this machine only."""
    from kgexplain.ui.runtime.server import serve

    serve(port, read_only, allow_downloads)
