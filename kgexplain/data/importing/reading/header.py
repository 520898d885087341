"""Finding a table's header, and which of its columns plays which role."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from kgexplain.data import limits
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.reading.names import KINDS, candidates, is_called, plain, roles_of
from kgexplain.data.importing.reading.table import Table
from kgexplain.errors import Hint, KgexplainError

Choices = Mapping[str, str | int | None]  # role -> a column's name, its number from 1, or nothing to skip it

_HEADER_WITHIN = 50  # rows
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_MOVIELENS = {"interactions": ("user", "item", "rating", "timestamp"), "items": ("item", "name")}


@dataclass(frozen=True)
class Header:
    line: int  # 0 if no row is the header
    names: list[str]
    roles: dict[str, int]  # role -> position
    chosen: dict[str, int | None]  # the roles that are no guess; None for one that is left out
    problem: str = ""  # why the roles do not suffice
    mistaken: bool = False  # the problem lies in the choices, so that no guess can mend it

    @property
    def columns(self) -> dict[str, str]:
        return {role: self.names[position] for role, position in self.roles.items()}


def refusal(table: Table, kind: str, header: Header) -> AmbiguousError:
    """The header's problem, with the columns to choose from."""
    missing = [role for role in KINDS[kind][0] if role not in header.roles] or ["ROLE"]
    if header.names[0] == "column 1" and header.names[-1].startswith("column ") and table.sample:
        line, cells = next((row for row in table.sample if row[0] > header.line), table.sample[0])
        cause = (
            header.problem
            if header.mistaken
            else f"it has no header (line {line} is {', '.join(cells)[:200]})"
        )
        message = f"{cause}. Add a first row that names the columns ({', '.join(KINDS[kind][0])})."
        if kind == "interactions" and len(cells) > 5 and all(_NUMBER.fullmatch(c) for c in cells[1:] if c):
            message = (
                f"{cause}. Add a first row: for a matrix, user and the items' ids; else the columns' names."
            )
            return AmbiguousError(f"{table.label}: {message}", option="columns", choices=header.names)
        purpose, blank = "name them by their numbers instead", "NUMBER"
    else:
        message = f"{header.problem}. Its columns are {', '.join(name[:60] for name in header.names[:40])}."
        purpose, blank = "choose", "COLUMN"
        if missing == ["user"] and any(is_called("order", name) for name in header.names):
            message += " If another table says whose each order is, give both as the interactions."
    if len(header.names) < len(KINDS[kind][0]):
        needs = f"it has too few columns for {kind}, which need {', '.join(KINDS[kind][0])}"
        message = f"{needs} (read as {table.format}). Its columns are {', '.join(header.names)[:200]}."
        return AmbiguousError(f"{table.label}: {message}", option="columns", choices=header.names)
    hint = Hint(purpose, "columns", ({f"{kind}.{role}": blank for role in missing},))
    return AmbiguousError(f"{table.label}: {message}", hint, choices=header.names)


def guess_header(table: Table, kind: str, choices: Choices, hints: Choices | None = None) -> Header:
    """By names alone. `choices` must be columns of this table; `hints` apply only where they are."""

    def assign(line: int, names: list[str]) -> Header:
        return _assign(kind, line, names, choices, hints or {})

    if table.names is not None:
        if not _counts_columns(table.names):
            return assign(0, [name.strip() for name in table.names])
        return _unnamed(table, kind, 0, table.names, choices, hints or {})
    if not table.sample:
        raise KgexplainError(f"{table.label} is empty.")
    limits.check(table.label, "columns", max(len(cells) for _, cells in table.sample), limits.COLUMNS)
    width = Counter(len(cells) for _, cells in table.sample).most_common(1)[0][0]
    rows = table.sample[:_HEADER_WITHIN]
    # Among numbers, 0, 1, 2 may be a row.
    if _counts_columns(rows[0][1]) and not all(cell.isdecimal() for _, cells in rows[1:] for cell in cells):
        return _unnamed(table, kind, *rows[0], choices, hints or {})
    if _counts_columns(rows[0][1]) and not choices:
        table.warn(
            f"{table.label}: line {rows[0][0]} was read as data. If it only numbers the columns, remove it."
        )
    filled = Counter(sum(map(bool, cells)) for _, cells in table.sample).most_common(1)[0][0]
    # The header is the first full row that names the roles. Titles and export details may stand above it.
    chosen = {**(hints or {}), **choices}
    named = [assign(line, cells) for line, cells in rows if _names_roles(kind, cells, chosen)]
    if kind == "triples":
        named = [_read_edges(header, table) for header in named]
    if complete := [header for header in named if not header.problem and not _recurs(header, table)]:
        return max(complete, key=lambda header: min(filled, sum(map(bool, dict(rows)[header.line]))))
    first = next(n for n, (_, cells) in enumerate(table.sample) if sum(map(bool, cells)) >= filled)
    line, cells = table.sample[first]
    if named and named[0].line <= line:
        return max((header for header in named if header.line <= line), key=lambda header: len(header.names))
    if not _is_data(cells, [row for _, row in table.sample[first + 1 :]], kind):
        if any(str(choice).isdecimal() for choice in chosen.values()):
            table.warn(
                f"{table.label}: line {line} was taken as the header. If it is data, add a header above it."
            )
        return assign(line, cells)
    return _unnamed(table, kind, 0, ["0"] * width, choices, hints or {})


def _read_edges(header: Header, table: Table) -> Header:
    """Gephi's `Type` only says "Directed", and Cypher's `type(r)` stands between its head and its tail."""
    names, roles = header.names, header.roles
    if len(names) == 3 and re.fullmatch(r"(?i)type\(\w+\)", names[1]) and not header.chosen:
        return replace(header, roles={"head": 0, "relation": 1, "tail": 2}, problem="")
    if "relation" in roles and "relation" not in header.chosen:
        at = roles["relation"]
        values = {plain(cells[at]) for line, cells in table.sample if line > header.line and cells[at:]}
        others = candidates(
            "triples", "relation", ["" if n in roles.values() else x for n, x in enumerate(names)]
        )
        if others and values <= {"directed", "undirected", "mixed"}:
            return replace(header, roles=roles | {"relation": others[0]})
    return header


def _counts_columns(cells: list[str]) -> bool:
    """`0,1,2` or `,0,1,2`: what pandas writes above columns without names."""
    numbers = cells[1:] if cells[:1] == [""] else cells
    return len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]


def _unnamed(
    table: Table, kind: str, line: int, cells: list[str], choices: Choices, hints: Choices
) -> Header:
    numbered = [f"column {n + 1}" for n in range(len(cells))]
    if (table.separator, kind, len(cells)) == ("::", "items", 3):
        numbered[2] = "genres"  # MovieLens's movies.dat
    usual = _usual_order(table, kind, len(cells), skip=int(not cells[0]))
    usual = {
        role: n
        for role, n in usual.items()
        if role not in hints or find_column(numbered, hints[role] or n) is None
    }
    return _assign(kind, line, numbered, usual | dict(choices), hints)


def guess_kind(table: Table) -> str | None:
    """The first kind of table whose columns are all there."""
    for kind in KINDS:
        header = guess_header(table, kind, {})
        named = bool(header.line or table.names)
        if kind == "entities" and plain(header.columns.get("entity", "")) in ("id", "item"):
            continue  # `id, name` is more often a table of items
        if (
            kind == "triples"
            and plain(header.columns.get("head", "")) == "item"
            and len(header.names) > 3
            and not table.companions
        ):
            continue  # and so is one with a `type` and a `value` among its columns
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
    fixed = {role: None for role in KINDS[kind][1] if role in chosen and not chosen[role]} | roles
    mistaken = bool(problems)
    for role in roles_of(kind):
        skipped = role in fixed
        free = ["" if n in roles.values() else name for n, name in enumerate(names)]
        found = [] if role in roles or skipped else candidates(kind, role, free)
        if role in required and len(found) > 1:
            problems.append(f"the {role} could be {' or '.join(repr(names[n]) for n in found)}")
        elif found:
            roles[role] = found[0]
        elif role in required and role not in roles and not choices.get(role):
            problems.append(f"no column is recognised as the {role}")
    roles = {role: roles[role] for role in roles_of(kind) if role in roles}
    return Header(line, names, roles, fixed, "; ".join(problems), mistaken)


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
    heads_numbers = any(
        cell and not _NUMBER.match(cell) and all(later[n:] and _NUMBER.match(later[n]) for later in below)
        for n, cell in enumerate(row if below else ())
    )
    return repeats or (not named and not heads_numbers and any(_NUMBER.search(cell) for cell in row[:3]))


def _usual_order(table: Table, kind: str, width: int, skip: int) -> dict[str, int]:
    """Column numbers for the headerless files whose order is a firm convention, after `skip` columns."""
    order: tuple[str, ...] = ()
    if table.separator == "::":
        order = _MOVIELENS.get(kind, KINDS[kind][0])
    elif kind == "triples" and width == 3 + skip:
        rows = [cells[skip:] for _, cells in table.sample[1:] or table.sample if len(cells) == width]
        heads, relations, tails = (len({cells[n] for cells in rows}) for n in range(3))
        order = KINDS[kind][0] if relations < min(heads, tails) or relations == 1 else ()
    return {role: skip + n + 1 for n, role in enumerate(order[:width])}


def _fits_unnamed(table: Table, kind: str) -> bool:
    """MovieLens ratings are all numbers, and its item lists are not."""
    numeric = all(_NUMBER.fullmatch(cell) for cell in table.sample[0][1])
    return table.separator != "::" or kind == ("interactions" if numeric else "items")
