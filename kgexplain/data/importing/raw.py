"""A table's cells as text in the scratch database, where its columns can be weighed and read."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kgexplain.data.importing.options import Options
from kgexplain.data.importing.ownership import Log
from kgexplain.data.importing.reading.header import Header
from kgexplain.data.importing.reading.names import PLACEHOLDERS
from kgexplain.data.importing.reading.sources import reading
from kgexplain.data.importing.reading.table import Block, Table
from kgexplain.data.importing.reading.values import Cells
from kgexplain.data.sql import Connection, scalar

_EMPTY = pa.array(["", *PLACEHOLDERS])


class Join(NamedTuple):
    main: "Raw"
    reference: int  # the column of `main` that holds the other table's key
    key: int
    taken: dict[int, int]  # the other table's columns -> their positions in `main`


@dataclass(eq=False)
class Raw:
    """The SQL table `name`: `file`, `line`, `cells`, `overflows`, and `c<position>` for each one copied."""

    con: Connection
    options: Options
    file: int  # its number in the report and the ledger
    kind: str
    table: Table
    header: Header
    copied: list[int]
    rows: int = 0  # as read
    names: list[str] = field(default_factory=list)  # the header's, then those of joined tables
    roles: dict[str, int] = field(default_factory=dict)
    problem: str = ""  # why the roles do not suffice
    statuses: list[int] = field(default_factory=list)  # the status column, and others such as `Cancelled at`
    log: Log | None = None  # of an item table whose rows are people's actions
    personal: set[int] = field(default_factory=set)  # an item table's columns that say who, or how they acted
    joins: list[Join] = field(default_factory=list)  # if any, it only lends its columns to other tables

    @property
    def name(self) -> str:
        return f"raw_{self.file}"

    @property
    def columns(self) -> dict[str, str]:
        return {role: self.names[position] for role, position in self.roles.items()}

    def cell(self, role: str) -> str:
        return f"c{self.roles[role]}"

    def cells(self, position: int) -> Cells:
        label, semicolons = self.table.label, self.table.separator == ";"
        return Cells(
            self.con, self.name, f"c{position}", label, self.names[position], self.options, semicolons
        )

    @property
    def lists_returns(self) -> bool:
        """Whether the file's name says that each row takes a purchase back."""
        return bool(re.search(r"(?i)(?<![a-z])(returns|refunds)[\W\d_]*(\.\w+)*$", self.table.label))

    def other_columns(self) -> list[Cells]:
        return [self.cells(position) for position in self.copied if position not in self.roles.values()]

    def ask(self, aggregate: str) -> Any:
        return scalar(self.con, f"SELECT {aggregate} FROM {self.name}")

    def share(self, position: int, condition: str) -> float:
        """Of the column's filled cells, which `condition` calls `{}`."""
        cell = f"c{position}"
        return (
            self.ask(f"avg((({condition.replace('{}', cell)}) IS TRUE)::INT) FILTER ({cell} NOT NULL)") or 0
        )

    def copy(self, progress: Callable[[float], None]) -> None:
        """Read the table. Lines that its reader leaves out go to the ledger."""
        con, width = self.con, len(self.header.names)
        self.names = list(self.header.names)
        typed = "".join(f", c{position} VARCHAR" for position in self.copied)
        ledger = "file SMALLINT, line INTEGER, cells SMALLINT, overflows BOOLEAN"
        con.execute(f"CREATE TABLE {self.name} ({ledger}{typed})")
        blocks = self.table.blocks()
        while True:
            with reading(self.table.label):
                if (block := next(blocks, None)) is None:
                    return
            self._insert(block.trimmed(), width)
            if block.aside:
                lines, reasons = zip(*block.aside, strict=True)
                con.from_arrow(
                    pa.table({"file": [self.file] * len(lines), "line": lines, "reason": reasons})
                ).insert_into("aside")
                self.rows += len(lines)
            progress(block.done)

    def _insert(self, block: Block, width: int) -> None:
        cells = pc.list_value_length(block.cells)
        overflows = overflowing(block, width)
        wanted = {f"c{position}": without_placeholders(block.column(position)) for position in self.copied}
        cleaned = "".join(f", {_normalised(name, text)}" for name, text in wanted.items())
        self.con.register(
            "block", pa.table({"line": block.lines, "cells": cells, "overflows": overflows, **wanted})
        )
        self.rows += scalar(
            self.con,
            f"INSERT INTO {self.name} SELECT {self.file}, line, least(cells, {width}), overflows{cleaned} "
            f"FROM block WHERE line <> {self.header.line}",
        )
        self.con.unregister("block")


def overflowing(block: Block, width: int) -> pa.Array:
    """Whether each row has more than `width` cells. Separators at the end of a row are harmless."""
    overflows = pc.greater(pc.list_value_length(block.cells), width)
    if not pc.any(overflows).as_py():
        return overflows
    return pc.not_equal(pc.binary_join(pc.list_slice(block.cells, width), ""), "")


def without_placeholders(text: pa.Array) -> pa.Array:
    """Null for an empty cell, `NULL` or `#N/A`. `="007"`, which keeps a spreadsheet's hands off, is `007`."""
    if pc.any(pc.starts_with(text, '="')).as_py():
        text = pc.replace_substring_regex(text, '^="([^"]*)"$', r"\1")
    empty = pc.is_in(text, _EMPTY)
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def _normalised(name: str, text: pa.Array) -> str:
    """SQL for a column in which text that looks the same is the same."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return name
    return f"nfc_normalize(replace({name}, '\N{NO-BREAK SPACE}', ' '))"
