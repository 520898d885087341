"""A look at tables before they are imported, with the guesses that an import would make."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from kgexplain.data.importing import kinds, layouts
from kgexplain.data.importing.kinds import Key
from kgexplain.data.importing.loading import Input, read_inputs
from kgexplain.data.importing.options import Options
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.header import guess_header
from kgexplain.data.importing.reading.names import KINDS, roles_of
from kgexplain.data.importing.reading.shapes import reshaped
from kgexplain.data.importing.reading.sources import Opener, Source, reading
from kgexplain.data.importing.reading.table import Table
from kgexplain.data.importing.stage import Stage
from kgexplain.data.scratch import scratch_database
from kgexplain.errors import KgexplainError


@dataclass(frozen=True)
class Preview:
    rows: pd.DataFrame  # the first rows, as text
    kind: str | None  # a key of KINDS, or None if the header does not say
    format: str


@dataclass(frozen=True)
class Guess:
    names: list[str]
    roles: dict[str, int]  # role -> position in `names`
    offered: tuple[str, ...]  # the roles that this table could fill
    has_spare_columns: bool
    note: str = ""  # on a table that is joined to another


def preview(source: Source, kind: str | None = None, rows: int = 20, encoding: str | None = None) -> Preview:
    """The first rows (up to 200), as a table of the given or the guessed kind."""
    if kind not in (None, *KINDS):
        raise KgexplainError(f"There is no kind of table {kind!r}. The kinds are {', '.join(KINDS)}.")
    with tempfile.TemporaryDirectory() as scratch:
        table = Opener(Path(scratch), encoding).table(source, kind or "")
        with reading(table.label):
            kind = kind or kinds.kind_of(table)
            table = reshaped(table, kind or "")
            header = guess_header(table, kind or "interactions", {})
            width = len(header.names)
            cells = [(row + [""] * width)[:width] for line, row in table.sample if line > header.line]
    return Preview(pd.DataFrame(cells[:rows], columns=header.names, dtype="str"), kind, table.format)


def guess_kinds(sources: Mapping[Key, Source], encoding: str | None = None) -> dict[Key, str]:
    """What each table holds. Where no header says who chose what, the longest table is taken to."""
    with tempfile.TemporaryDirectory() as scratch:
        opener, tables = Opener(Path(scratch), encoding), dict[Key, Table]()
        for key, source in sources.items():
            with suppress(KgexplainError), reading(""):
                table = opener.table(source)
                tables |= {key: table} if table.sample else {}
        found = kinds.guess_kinds(tables)
    wide = [key for key, table in tables.items() if max(len(cells) for _, cells in table.sample) > 1]
    # Purchases whose user column has an unusual name look like an item sheet.
    unsure = sorted(
        (key for key in wide if found.get(key, "items") == "items"), key=lambda key: -len(tables[key].sample)
    )
    if unsure and "interactions" not in found.values():
        found[unsure.pop(0)] = "interactions"
    if unsure and not {"items", "triples"} & set(found.values()):
        found[unsure[0]] = "items"
    return found


def guess_columns(inputs: Sequence[Input], encoding: str | None = None) -> list[Guess]:
    """The roles that an import of these tables would give their columns. It reads them whole."""
    with scratch_database() as (con, scratch):
        stage = Stage(con, scratch, Options(), lambda *_: None)
        read = {
            id(given): raw for raw, given in read_inputs(stage, Opener(scratch, encoding), list(inputs), 1)
        }
        return [_guess(read[id(given)]) for given in inputs]


def layout_of(path: str | PathLike[str]) -> str | None:
    """If the names in a folder, archive, workbook or database show a layout, its name."""
    with tempfile.TemporaryDirectory() as scratch:
        layout = layouts.recognise(layouts.by_name(Opener(Path(scratch)).parts(Path(path))))
    return layout.name if layout else None


def _guess(raw: Raw) -> Guess:
    """A column that comes from a joined table is chosen at that table."""
    names, offered = raw.header.names, roles_of(raw.kind)
    if not raw.joins:
        own = {role: position for role, position in raw.roles.items() if position < len(names)}
        offered = tuple(role for role in offered if role in own or role not in raw.roles)
        return Guess(names, own, offered, len(names) > len(own))
    join = raw.joins[0]
    lent = {there: here for here, there in join.taken.items()}
    roles = {role: lent[position] for role, position in join.main.roles.items() if position in lent}
    note = f"Joined to {', '.join(each.main.table.label for each in raw.joins)} by {names[join.key]}."
    offered = tuple(role for role in offered if role in roles or role == "timestamp") * (
        raw.kind == "interactions"
    )
    return Guess(names, roles, offered, False, note)
