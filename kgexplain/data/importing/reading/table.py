"""What every reader returns: blocks of text cells, each row with its line number."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SAMPLE_ROWS = 200


class Block(NamedTuple):
    lines: np.ndarray  # [rows] line in the file, or row in the sheet, table or frame, from 1
    cells: pa.ListArray  # [rows] lists of text, of any length
    done: float  # the share of the table that has been read

    @classmethod
    def of(cls, lines: list[int], rows: list[list[str]], done: float = 1.0) -> "Block":
        return cls(np.array(lines, np.int32), pa.array(rows, pa.list_(pa.string())), done)

    def trimmed(self) -> "Block":
        """Without spaces around cells, and without rows that hold nothing."""
        text = pc.utf8_trim_whitespace(self.cells.values).fill_null("")
        starts = self.cells.offsets.to_numpy()
        filled_so_far = np.concatenate([[0], np.cumsum(pc.binary_length(text).to_numpy())])
        filled = np.diff(filled_so_far[starts]) > 0
        cells = pa.ListArray.from_arrays(self.cells.offsets, text)
        return Block(self.lines[filled], cells if filled.all() else cells.filter(filled), self.done)

    def column(self, position: int) -> pa.Array:
        """One cell of each row; null where the row is too short."""
        offsets = self.cells.offsets.to_numpy()
        wanted = offsets[:-1] + position
        return self.cells.values.take(pa.array(wanted, mask=wanted >= offsets[1:]))


@dataclass
class Table:
    label: str  # for messages: a file's name, never its folder
    format: str
    blocks: Callable[[], Iterator[Block]]  # reads from the start on each call
    names: list[str] | None = None  # None where the header, if any, is among the rows
    separator: str = ""
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def sample(self) -> list[tuple[int, list[str]]]:
        """The first rows that hold anything, with their lines."""
        for block in map(Block.trimmed, self.blocks()):
            if len(block.lines):
                rows = block.cells[:SAMPLE_ROWS].to_pylist()
                return list(zip(block.lines[:SAMPLE_ROWS].tolist(), rows, strict=True))
        return []


def cell_text(value: Any) -> str:
    """A typed cell as a person would write it: 7.0 is `7`, a list is `a|b`, a missing value is empty."""
    if isinstance(value, list | tuple | set | np.ndarray):
        return "|".join(map(cell_text, sorted(value, key=str) if isinstance(value, set) else value))
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()
    return str(value)
