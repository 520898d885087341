"""Any table as a frame of text, read as an import reads it."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgexplain.data.importing.raw import overflowing, without_placeholders
from kgexplain.data.importing.reading.header import find_column, guess_header
from kgexplain.data.importing.reading.names import candidates
from kgexplain.data.importing.reading.sources import Opener, Source, reading
from kgexplain.data.importing.reading.table import Block, Table
from kgexplain.errors import KgexplainError

_KINDS = {"item": "items", "user": "users"}


def read_table(
    source: Source, required: Sequence[str], optional: Sequence[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """The rows as text, indexed by their lines. Empty cells and placeholders are missing values.

    The columns of the `required` and `optional` roles take those names, and the others keep theirs. `user`
    and `item` go by their usual names; a lone required role is otherwise the first column.
    """
    kind = _KINDS.get(" ".join(required), "interactions")
    with tempfile.TemporaryDirectory() as scratch:
        table = Opener(Path(scratch), encoding).table(source, kind)
        with reading(table.label):
            if table.separator == " " and len(required) == 1 and not _holds_vectors(table):
                table = _unsplit(table)
            header = guess_header(table, kind, {})
            names, line = list(header.names), header.line
            if len(names) == 1 and not candidates(kind, required[0], names):
                line = 0  # a bare list of ids
            roles = {
                role: header.roles.get(role) if role in ("user", "item") else find_column(names, role)
                for role in (*required, *optional)
            }
            if len(required) == 1 and roles[required[0]] is None and _may_be_first(names):
                roles[required[0]] = 0
            if missing := [role for role in required if roles[role] is None]:
                raise KgexplainError(
                    f"{table.label} needs a column named {' and one named '.join(missing)}. "
                    f"Its columns are {', '.join(name[:60] for name in names[:40])}."
                )
            frame = _frame(table, line, len(names))
    renamed = {position: role for role, position in roles.items() if position is not None}
    return frame.set_axis([renamed.get(n, name) for n, name in enumerate(names)], axis=1)


def _holds_vectors(table: Table) -> bool:
    return all(
        len(cells) > 2 and re.fullmatch(r"[-+.\de]+", "".join(cells[1:])) for _, cells in table.sample[1:]
    )


def _unsplit(table: Table) -> Table:
    """In a bare list of titles, spaces part no cells."""

    def blocks() -> Iterator[Block]:
        for block in table.blocks():
            yield Block.of_columns(block.lines, [pc.binary_join(block.cells, " ")], block.done)

    return replace(table, blocks=blocks)


def _may_be_first(names: list[str]) -> bool:
    """Alone, unnamed, or before the numbered columns of a vector."""
    return names[0] == "column 1" or all(re.search(r"\d$", name) for name in names[1:])


def _frame(table: Table, header_line: int, width: int) -> pd.DataFrame:
    parts = []
    for block in map(Block.trimmed, table.blocks()):
        below = block.lines > header_line
        if len(lines := block.lines[below & overflowing(block, width).to_numpy(zero_copy_only=False)]):
            raise KgexplainError(f"{table.label}, line {lines[0]}, {table.unreadable}.")
        cells = {
            str(n): pc.utf8_normalize(without_placeholders(block.column(n)), "NFC") for n in range(width)
        }
        parts.append(pa.table({"line": block.lines, **cells}).filter(below))
    if not parts:
        return pd.DataFrame(columns=range(width), dtype="str")
    return pa.concat_tables(parts).to_pandas().set_index("line")
