"""What every reader returns: blocks of text cells, each row with its line number."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgexplain.errors import Hint

SAMPLE_ROWS = 200
_DEEPEST = 8  # levels of a nested cell


class Block(NamedTuple):
    lines: np.ndarray  # [rows] line in the file, or row in the sheet, table or frame, from 1
    cells: pa.ListArray  # [rows] lists of text, of any length
    done: float  # the share of the table that has been read
    aside: Sequence[tuple[int, str]] = ()  # further lines that the reader leaves out, each with its reason

    @classmethod
    def of(
        cls, lines: list[int], rows: list[list[str]], done: float = 1.0, aside: Sequence[tuple[int, str]] = ()
    ) -> "Block":
        return cls(np.array(lines, np.int32), pa.array(rows, pa.list_(pa.string())), done, aside)

    @classmethod
    def of_columns(cls, lines: np.ndarray, columns: list[pa.Array], done: float) -> "Block":
        size, width = len(lines), len(columns)
        by_row = np.arange(size * width).reshape(width, size).T.ravel()
        text = pa.concat_arrays(columns or [pa.array([], pa.string())]).take(by_row)
        return cls(lines, pa.ListArray.from_arrays(np.arange(size + 1, dtype=np.int32) * width, text), done)

    def trimmed(self) -> "Block":
        """Without spaces around cells, and without rows that hold nothing."""
        text = pc.utf8_trim_whitespace(self.cells.values).fill_null("")
        starts = self.cells.offsets.to_numpy()
        filled_so_far = np.concatenate([[0], np.cumsum(pc.binary_length(text).to_numpy())])
        filled = np.diff(filled_so_far[starts]) > 0
        cells = pa.ListArray.from_arrays(self.cells.offsets, text)
        return self._replace(lines=self.lines[filled], cells=cells if filled.all() else cells.filter(filled))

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
    unreadable: str = "has more cells than the header"  # why a row that is too wide is set aside
    warnings: dict[str, tuple[Hint, ...]] = field(default_factory=dict)
    companions: dict[str, "Table"] = field(default_factory=dict)  # by kind: what else its file holds

    def warn(self, text: str, *hints: Hint) -> None:
        self.warnings[text] = hints

    @property
    def unreadable_row(self) -> list[str]:
        """Stands for a line that the reader cannot parse: too wide, so it is set aside."""
        return ["?"] * (len(self.names or ()) + 1)

    @cached_property
    def sample(self) -> list[tuple[int, list[str]]]:
        """The first rows that hold anything, with their lines."""
        for block in map(Block.trimmed, self.blocks()):
            if len(block.lines):
                rows = block.cells[:SAMPLE_ROWS].to_pylist()
                return list(zip(block.lines[:SAMPLE_ROWS].tolist(), rows, strict=True))
        return []


def cell_text(value: Any) -> str:
    """A typed cell as a person would write it: 7.0 is `7`, a list is JSON, a missing value is empty."""
    if isinstance(value, str):
        return (
            value if value.isascii() else value.encode(errors="replace").decode()
        )  # JSON may halve an emoji
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        return cell_text(json.dumps(_plain(value), ensure_ascii=False)) if len(value) else ""
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return text if (text := value.decode(errors="surrogateescape")).isprintable() else value.hex()
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", f"{value:f}")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()
    return str(value)


def _plain(value: Any, depth: int = 0) -> Any:
    """`value` as lists, objects and text."""
    if not isinstance(value, list | tuple | set | dict | np.ndarray):
        return cell_text(value)
    if depth > _DEEPEST:
        return ""
    if isinstance(value, dict):
        return {str(key): _plain(each, depth + 1) for key, each in value.items()}
    return [_plain(each, depth + 1) for each in (sorted(value, key=str) if isinstance(value, set) else value)]
