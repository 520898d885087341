"""Loading one table into the scratch database. A row that cannot be used goes to the ledger."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kgexplain.data.importing.events import read_status
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.ratings import read_rating
from kgexplain.data.importing.reading.header import Choices, Header, find_column, read_header
from kgexplain.data.importing.reading.names import KINDS, roles_of
from kgexplain.data.importing.reading.sources import Opener, Source, reading
from kgexplain.data.importing.reading.table import Table
from kgexplain.data.importing.reading.values import Cells
from kgexplain.data.importing.stage import Sheet, Stage
from kgexplain.data.report import FileRead
from kgexplain.data.sql import literal, scalar
from kgexplain.errors import KgexplainError

_MOST_RAGGED = 0.2  # a larger share means that the file was not understood, rather than that rows are bad
_TRAILING = ("status", "quantity")  # often empty, so a row may end before them


@dataclass(frozen=True)
class Input:
    """A table to load, with what its layout knows about it."""

    kind: str
    source: Source
    columns: Choices | None = None  # fixed by the layout; None follows the names and the user's choices
    split: int | None = None  # of every row
    facts: bool = True  # whether an item table's further columns become facts


def load_inputs(stage: Stage, opener: Opener, inputs: list[Input], share: float) -> None:
    """Load interactions first, since the other tables may call the item column what they call it."""
    strict, loose = column_choices(stage.options.columns)
    unmatched = {role: choice for role, choice in loose.items() if choice}
    inputs = sorted(inputs, key=lambda given: list(KINDS).index(given.kind))
    for number, given in enumerate(inputs):
        table = opener.table(given.source, given.kind)

        def progress(done: float, number: int = number, label: str = table.label) -> None:
            stage.progress(share * (number + done) / len(inputs), f"Reading {label}")

        progress(0)
        with reading(table.label):
            if given.columns is None:
                hints = _id_columns(stage) | stage.column_hints.get(given.kind, {}) | loose
                header = read_header(table, given.kind, strict.get(given.kind, {}), hints)
            else:
                header = read_header(table, given.kind, given.columns)
        unmatched = {
            role: choice
            for role, choice in unmatched.items()
            if role not in header.roles or find_column(header.names, choice) != header.roles[role]
        }
        # A column's number holds for the first table with that role only.
        loose = {role: c for role, c in loose.items() if not (role in header.roles and str(c).isdecimal())}
        _load(stage, given, table, header, progress)
    for role, choice in unmatched.items():
        raise KgexplainError(f"No table has a column {choice!r} for the {role}.")


def column_choices(columns: Mapping[str, Any]) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Sort `{"items.item": …}`, `{"items": {"item": …}}` and `{"item": …}` into (by table, for any table)."""
    flat: dict[str, Any] = {}
    for key, choice in columns.items():
        flat |= (
            {f"{key}.{role}": c for role, c in choice.items()}
            if isinstance(choice, Mapping)
            else {key: choice}
        )
    strict, loose = dict[str, dict[str, Any]](), dict[str, Any]()
    for key, choice in flat.items():
        kind, _, role = key.rpartition(".")
        roles = dict.fromkeys(role for each in KINDS if kind in ("", each) for role in roles_of(each))
        if role not in roles:
            known = f"Roles are {', '.join(roles)}" if roles else f"Tables are {', '.join(KINDS)}"
            raise KgexplainError(f"A column cannot be mapped to {key!r}. {known}.")
        (strict.setdefault(kind, {}) if kind else loose)[role] = "" if choice is None else str(choice)
    return strict, loose


def _id_columns(stage: Stage) -> dict[str, Any]:
    first = next((file.columns for file in stage.report.files), {})
    return {role: name for role, name in first.items() if role in ("user", "item") and name[:7] != "column "}


def _load(
    stage: Stage, given: Input, table: Table, header: Header, progress: Callable[[float], None]
) -> None:
    file, kind = len(stage.report.files), given.kind
    others = [position for position in range(len(header.names)) if position not in header.roles.values()]
    as_facts = others if kind in ("items", "users") and given.facts else []
    raw = f"raw_{file}"
    rows = _copy_cells(stage, raw, file, table, header, [*header.roles.values(), *as_facts], progress)
    columns = header.columns | ({} if given.split is None else {"split": "the file's name"})
    unused = [] if as_facts else [header.names[position] for position in others]
    stage.report.files.append(FileRead(kind, table.label, table.format, rows, columns, unused))
    stage.report.warnings += table.warnings
    _set_bad_rows_aside(stage, raw, kind, table, header, rows)

    def cells(position: int) -> Cells:
        name = header.names[position]
        return Cells(stage.con, raw, f"c{position}", table.label, name, stage.options, table.separator == ";")

    values = {role: _read_role(stage, role, cells(position)) for role, position in header.roles.items()}
    if given.split is not None:
        values["split"] = str(given.split)
    selected = ", ".join(f"{value} AS {role}" for role, value in values.items())
    stage.con.execute(f"INSERT INTO in_{kind} BY NAME SELECT file, line, {selected} FROM {raw}")
    if as_facts:
        sheets, key = (stage.sheets, "item") if kind == "items" else (stage.user_sheets, "user")
        sheets.append(Sheet(f"c{header.roles[key]}", [cells(position) for position in as_facts]))
    else:
        stage.con.execute(f"DROP TABLE {raw}")


def _copy_cells(
    stage: Stage,
    raw: str,
    file: int,
    table: Table,
    header: Header,
    positions: list[int],
    progress: Callable[[float], None],
) -> int:
    """Make the table `raw` of the wanted cells as `c<position>`, and count the rows."""
    con, width, rows = stage.con, len(header.names), 0
    typed = ", ".join(f"c{position} VARCHAR" for position in positions)
    con.execute(
        f"CREATE TABLE {raw} (file SMALLINT, line INTEGER, cells SMALLINT, overflows BOOLEAN, {typed})"
    )
    blocks = table.blocks()
    while True:
        with reading(table.label):
            if (block := next(blocks, None)) is None:
                return rows
        block = block.trimmed()
        cells = pc.list_value_length(block.cells)
        overflows = pc.greater(cells, width)
        if pc.any(overflows).as_py():  # separators at the end of a row are harmless
            overflows = pc.not_equal(pc.binary_join(pc.list_slice(block.cells, width), ""), "")
        wanted = {f"c{position}": block.column(position) for position in positions}
        cleaned = ", ".join(_cleaned(name, text) for name, text in wanted.items())
        con.register(
            "block", pa.table({"line": block.lines, "cells": cells, "overflows": overflows, **wanted})
        )
        rows += scalar(
            con,
            f"INSERT INTO {raw} SELECT {file}, line, least(cells, {width}), overflows, {cleaned} "
            f"FROM block WHERE line <> {header.line}",
        )
        con.unregister("block")
        progress(block.done)


def _cleaned(name: str, text: pa.Array) -> str:
    """SQL for a column in which text that looks the same is the same, and an empty cell is null."""
    if pc.all(pc.string_is_ascii(text)).as_py():
        return f"nullif({name}, '')"
    return f"nfc_normalize(replace(nullif({name}, ''), '\N{NO-BREAK SPACE}', ' '))"


def _set_bad_rows_aside(stage: Stage, raw: str, kind: str, table: Table, header: Header, rows: int) -> None:
    required = {role: f"c{header.roles[role]}" for role in KINDS[kind][0] if role != "name"}
    stage.set_aside(raw, f"line < {header.line}", "stands above the header")
    # An item's row may end early. Elsewhere a missing cell may have shifted the others.
    needed = (
        header.roles["item"]
        if kind == "items"
        else max(n for role, n in header.roles.items() if role not in _TRAILING)
    )
    too_long = "is not a JSON object" if table.format == "JSON Lines" else "has more cells than the header"
    ragged = stage.set_aside(raw, "overflows", too_long)
    ragged += stage.set_aside(raw, f"cells <= {needed}", "has too few cells")
    if ragged > max(_MOST_RAGGED * rows, 5) or 0 < ragged == rows:
        below = f"file = {len(stage.report.files) - 1} AND line > {header.line}"
        line = scalar(stage.con, f"SELECT min(line) FROM aside WHERE {below}")
        raise KgexplainError(
            f"{table.label}: {ragged:,} of {rows:,} rows, first line {line}, do not have the "
            f"{len(header.names)} cells of the header (read as {table.format}). A cell that holds the "
            "separator, as a decimal comma does, must be in quotes."
        )
    if header.line:
        same = " AND ".join(f"c{n} = {literal(header.names[n])}" for n in header.roles.values())
        stage.set_aside(raw, same, "repeats the header")
    for role, cell in required.items():
        if stage.set_aside(raw, f"{cell} IS NULL", f"has no {role}") and not stage.count(raw):
            name = header.names[header.roles[role]]
            raise KgexplainError(f"{table.label}: the column {name!r} is empty, so no row has a {role}.")
    if kind == "interactions":
        ids = " OR ".join(f"contains({cell}, chr(10))" for cell in required.values())
        stage.set_aside(raw, ids, "an id runs over several lines: a quote may be unclosed")
    first = f"c{min(header.roles[role] for role in required)}"
    last = stage.con.execute(f"SELECT line, {first} FROM {raw} ORDER BY line DESC LIMIT 1").fetchone()
    is_total = last and last[1].lower().rstrip(":") in ("total", "totals", "grand total", "sum")
    if last and is_total and stage.count(f"{raw} WHERE {first} = {literal(last[1])}") == 1:
        stage.set_aside(raw, f"line = {last[0]}", "is a row of totals")


def _read_role(stage: Stage, role: str, cells: Cells) -> str:
    """SQL for a column's values. A rating or time that cannot be read is unknown, and the row stays."""
    if role == "status":
        return read_status(cells)
    if role == "event":
        return f"lower({cells.cell})"
    readers = {"timestamp": cells.seconds, "split": cells.split, "quantity": cells.number}
    readers["rating"] = lambda: read_rating(cells)
    if role not in readers:
        return cells.cell
    if role == "split" and (stage.options.split not in (None, "given") or stage.options.cutoff is not None):
        return "NULL"
    value = readers[role]()
    if first := cells.first(f"{value} IS NULL"):
        count = stage.count(f"{cells.rows} WHERE {cells.cell} IS NOT NULL AND {value} IS NULL")
        found = f"{cells.quote(first)} cannot be read as a {role} ({count:,} such in all)."
        if role == "split" and count > max(5, stage.count(cells.rows) / 100):
            advice = "Write train, valid or test, or ask for a new split with --split random."
            raise AmbiguousError(f"{found} {advice}", "split", ("random",))
        stage.report.warnings.append(found if role == "split" else f"{found} It counts as unknown.")
    return value
