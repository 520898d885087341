"""Results go to standard output; progress and notices go to standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def emit(value: Any, as_json: bool, text: str) -> None:
    """Print `value` as JSON, or `text` for a reader."""
    print(json.dumps(value, allow_nan=False) if as_json else text)


def notice(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yield `progress(fraction, message)`: a bar on a terminal, a line per message elsewhere."""
    if not sys.stderr.isatty():
        last = [""]

        def write_line(_: float, message: str) -> None:
            if message != last[0]:
                notice(message)
            last[0] = message

        yield write_line
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda fraction, message: bar.update(task, completed=fraction, description=message)
