"""Finding a table's header, and which of its columns plays which role."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from kgexplain.data import limits
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.reading.names import KINDS, candidates, plain, roles_of
from kgexplain.data.importing.reading.table import Table
from kgexplain.errors import KgexplainError

Choices = Mapping[str, str | int | None]  # role -> a column's name, its number from 1, or nothing to skip it

_HEADER_WITHIN = 50  # rows
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_MOVIELENS = {"interactions": ("user", "item", "rating", "timestamp"), "items": ("item", "name")}


@dataclass(frozen=True)
class Header:
    line: int  # 0 if no row is the header
    names: list[str]
    roles: dict[str, int]  # role -> position
    problem: str = ""  # why the roles do not suffice

    @property
    def columns(self) -> dict[str, str]:
        return {role: self.names[position] for role, position in self.roles.items()}


def read_header(table: Table, kind: str, choices: Choices, hints: Choices | None = None) -> Header:
    """`choices` must be columns of this table; `hints` apply only where they are."""
    header = guess_header(table, kind, choices, hints)
    if header.problem:
        raise AmbiguousError(f"{table.label}: {header.problem}", "columns", header.names)
    return header


def guess_header(table: Table, kind: str, choices: Choices, hints: Choices | None = None) -> Header:
    def assign(line: int, names: list[str]) -> Header:
        return _assign(kind, line, names, choices, hints or {})

    if table.names is not None:
        return assign(0, [name.strip() for name in table.names])
    if not table.sample:
        raise KgexplainError(f"{table.label} is empty.")
    limits.check(table.label, "columns", max(len(cells) for _, cells in table.sample), limits.COLUMNS)
    width = Counter(len(cells) for _, cells in table.sample).most_common(1)[0][0]
    rows = table.sample[:_HEADER_WITHIN]
    filled = Counter(sum(map(bool, cells)) for _, cells in table.sample).most_common(1)[0][0]
    # The header is the first full row that names the roles. Titles and export details may stand above it.
    chosen = {**(hints or {}), **choices}
    named = [assign(line, cells) for line, cells in rows if _names_roles(kind, cells, chosen)]
    if complete := [header for header in named if not header.problem and not _recurs(header, table)]:
        return max(complete, key=lambda header: min(filled, sum(map(bool, dict(rows)[header.line]))))
    first = next(n for n, (_, cells) in enumerate(table.sample) if sum(map(bool, cells)) >= filled)
    line, cells = table.sample[first]
    if named and named[0].line <= line:
        return max((header for header in named if header.line <= line), key=lambda header: len(header.names))
    if not _is_data(cells, [row for _, row in table.sample[first + 1 :]], kind):
        if any(str(choice).isdecimal() for choice in chosen.values()):
            table.warnings.append(
                f"{table.label}: line {line} was taken as the header. If it is data, add a header above it."
            )
        return assign(line, cells)
    numbered = [f"column {n + 1}" for n in range(width)]
    if (table.separator, kind, width) == ("::", "items", 3):
        numbered[2] = "genres"  # MovieLens's movies.dat
    header = _assign(kind, 0, numbered, _usual_order(table, kind, width) | dict(choices), hints or {})
    if header.problem:
        flags = " ".join(f"--column {kind}.{role}={n + 1}" for n, role in enumerate(KINDS[kind][0]))
        problem = (
            f"it has no header (line {line} is {', '.join(cells)[:200]}). Add a first row that names the "
            f"columns ({', '.join(roles_of(kind))}), or give their numbers, as in {flags}."
        )
        return Header(0, numbered, header.roles, problem)
    return header


def guess_kind(table: Table) -> str | None:
    """The first kind of table whose columns are all there."""
    for kind in KINDS:
        header = guess_header(table, kind, {})
        named = bool(header.line or table.names)
        if kind == "entities" and plain(header.columns.get("entity", "")) == "id":
            continue  # `id, name` is more often a table of items
        if not header.problem and (named or _fits_unnamed(table, kind)):
            return kind
    return None


def find_column(names: list[str], choice: str | int) -> int | None:
    """The position of the column that the user means by a name or a number."""
    wanted = str(choice).strip()
    if wanted in names:
        return names.index(wanted)
    if plain(wanted) and plain(wanted) in (spelled := [plain(name) for name in names]):
        return spelled.index(plain(wanted))
    return int(wanted) - 1 if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def _assign(kind: str, line: int, names: list[str], choices: Choices, hints: Choices) -> Header:
    names = [name or f"column {n + 1}" for n, name in enumerate(names)]
    required, roles, problems = KINDS[kind][0], dict[str, int](), []
    chosen = {**hints, **choices}
    for role in roles_of(kind):
        if choice := chosen.get(role):
            if (position := find_column(names, choice)) is None:
                problems += [f"there is no column {choice!r} for the {role}"] if role in choices else []
            elif position in roles.values():
                problems.append(f"{names[position]!r} is chosen for two roles")
            else:
                roles[role] = position
    for role in roles_of(kind):
        skipped = role in chosen and not chosen[role]
        free = ["" if n in roles.values() else name for n, name in enumerate(names)]
        found = [] if role in roles or skipped else candidates(kind, role, free)
        if role in required and len(found) > 1:
            problems.append(f"the {role} could be {' or '.join(repr(names[n]) for n in found)}")
        elif found:
            roles[role] = found[0]
        elif role in required and role not in roles and not choices.get(role):
            problems.append(f"no column is recognised as the {role}")
    roles = {role: roles[role] for role in roles_of(kind) if role in roles}
    if not problems:
        return Header(line, names, roles)
    missing = next((role for role in required if role not in roles), "ROLE")
    columns = ", ".join(name[:60] for name in names[:40])
    advice = f"Its columns are {columns}. Choose with --column {kind}.{missing}=COLUMN."
    return Header(line, names, roles, f"{'; '.join(problems)}. {advice}")


def _names_roles(kind: str, cells: list[str], chosen: Choices) -> bool:
    """Whether a row names a required column. Column numbers say nothing about a row."""
    words = {plain(str(choice)) for choice in chosen.values() if choice and not str(choice).isdecimal()}
    return any(plain(cell) in words for cell in cells) or any(
        candidates(kind, role, cells) for role in KINDS[kind][0] if not str(chosen.get(role)).isdecimal()
    )


def _recurs(header: Header, table: Table) -> bool:
    """Whether the supposed names are values of their columns, as `Book` is in a column of product types."""
    row = dict(table.sample)[header.line]
    others = [cells for _, cells in table.sample if cells != row and len(cells) == len(row)]
    return all(any(cells[n] == row[n] for cells in others) for n in header.roles.values())


def _is_data(row: list[str], below: list[list[str]], kind: str) -> bool:
    """Unlike a header, a row of data holds numbers, or values that come again in their columns."""
    repeats = any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False))
    named = any(candidates(kind, role, row) for role in KINDS[kind][0])
    return repeats or (not named and any(_NUMBER.search(cell) for cell in row[:3]))


def _usual_order(table: Table, kind: str, width: int) -> dict[str, str | int | None]:
    """Column numbers for the headerless files whose order is a firm convention."""
    order: tuple[str, ...] = ()
    if table.separator == "::":
        order = _MOVIELENS.get(kind, KINDS[kind][0])
    elif kind == "triples" and width == 3:
        variety = [len({cells[n] for _, cells in table.sample if len(cells) == 3}) for n in range(3)]
        order = KINDS[kind][0] if variety[1] < min(variety[0], variety[2]) else ()
    return {role: n + 1 for n, role in enumerate(order[:width])}


def _fits_unnamed(table: Table, kind: str) -> bool:
    """MovieLens ratings are all numbers, and its item lists are not."""
    numeric = all(_NUMBER.fullmatch(cell) for cell in table.sample[0][1])
    return table.separator != "::" or kind == ("interactions" if numeric else "items")
