"""A first look at a table, before it is imported."""

import tempfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from kgexplain.data.importing.layouts import LAYOUTS
from kgexplain.data.importing.reading.header import guess_header, guess_kind
from kgexplain.data.importing.reading.names import KINDS
from kgexplain.data.importing.reading.sources import Opener, Source, reading, stem
from kgexplain.errors import KgexplainError


@dataclass(frozen=True)
class Preview:
    rows: pd.DataFrame  # the first rows, as text
    kind: str | None  # a key of KINDS, or None if the columns do not say
    columns: dict[str, str]  # role -> column; `import_dataset(columns={kind: columns})` takes it
    format: str
    problem: str  # what an import would say of this mapping; empty if it suffices


@dataclass(frozen=True)
class Contents:
    parts: list[str]  # files, sheets or tables, each a `TableIn(path, part)`; empty for a single table
    layout: str | None  # if set, `import_dataset(name, path)` reads the whole


def preview(source: Source, kind: str | None = None, rows: int = 20, encoding: str | None = None) -> Preview:
    """The first rows (up to 200) and the guessed columns, for a table of the given or the guessed kind."""
    if kind not in (None, *KINDS):
        raise KgexplainError(f"There is no kind of table {kind!r}. The kinds are {', '.join(KINDS)}.")
    with tempfile.TemporaryDirectory() as scratch:
        table = Opener(Path(scratch), encoding).table(source, kind or "")
        with reading(table.label):
            named = stem(table.label.rpartition("#")[2])
            kind = kind or (named if named in KINDS else guess_kind(table))
            header = guess_header(table, kind or "interactions", {})
            width = len(header.names)
            cells = [(row + [""] * width)[:width] for line, row in table.sample if line > header.line]
    frame = pd.DataFrame(cells[:rows], columns=header.names, dtype="str")
    return Preview(frame, kind, header.columns, table.format, header.problem)


def contents(path: str | PathLike[str]) -> Contents:
    """What a zip archive, workbook or DuckDB file holds."""
    with tempfile.TemporaryDirectory() as scratch:
        parts = Opener(Path(scratch)).parts(Path(path))
    files = {name.lower(): source for name, source in parts.items()}
    return Contents(list(parts), next((layout.name for layout in LAYOUTS if layout.recognises(files)), None))
