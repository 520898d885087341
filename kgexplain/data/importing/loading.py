"""Loading tables into the scratch database: copy the cells, settle the columns, and keep the usable rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from kgexplain.data.importing import guessing, rows
from kgexplain.data.importing.joining import join_accounts, join_tables, share_keys
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.header import Choices, find_column, guess_header, refusal
from kgexplain.data.importing.reading.names import KINDS, roles_of
from kgexplain.data.importing.reading.shapes import reshaped
from kgexplain.data.importing.reading.sources import Opener, Source, reading
from kgexplain.data.importing.reading.table import Table
from kgexplain.data.importing.stage import Stage
from kgexplain.errors import KgexplainError

_WEIGHED = ("interactions", "items", "users")  # the kinds whose columns are guessed from their values too


@dataclass(frozen=True)
class Input:
    """A table to load, with what its layout knows about it."""

    kind: str
    source: Source
    columns: Choices | None = None  # fixed by the layout; None follows the names and the user's choices
    split: int | None = None  # of every row
    facts: bool = True  # whether an item table's further columns become facts


def load_inputs(stage: Stage, opener: Opener, inputs: list[Input], share: float) -> None:
    raws = read_inputs(stage, opener, inputs, share)
    for raw, _ in raws:
        if raw.problem:
            raise refusal(raw.table, raw.kind, replace(raw.header, roles=raw.roles, problem=raw.problem))
    catalogues = [raw for raw, _ in raws if raw.kind == "items" and not raw.joins]
    for raw, given in raws:
        rows.describe(stage, raw, given.split, given.facts, catalogues)
    for raw, given in sorted(raws, key=lambda pair: not pair[0].joins):  # before their partners are dropped
        rows.keep(stage, raw, given.split, given.facts)


def read_inputs(stage: Stage, opener: Opener, inputs: list[Input], share: float) -> list[tuple[Raw, Input]]:
    """Copy each table and guess its columns. What cannot be guessed is left as the table's `problem`."""
    opened = _open(opener, inputs, stage.options.columns)
    strict, loose = column_choices(stage.options.columns)
    unmatched = {role: choice for role, choice in loose.items() if choice}
    raws: list[tuple[Raw, Input]] = []
    for kind, group in groupby(opened, lambda pair: pair[0].kind):
        hints, numbered = stage.column_hints.get(kind, {}) | loose, set[str]()
        for given, table, choices in _with_choices(kind, list(group), strict.get(kind, {})):

            def progress(done: float, label: str = table.label) -> None:
                stage.progress(share * (len(raws) + done) / len(opened), f"Reading {label}")

            progress(0)
            with reading(table.label):
                table = reshaped(table, kind, (hints | choices).get("item"))
                header = guess_header(table, kind, choices, hints if given.columns is None else {})
            if header.mistaken or (header.problem and kind not in _WEIGHED):
                raise refusal(table, kind, header)
            for role, choice in loose.items():
                if role in header.roles and find_column(header.names, choice) == header.roles[role]:
                    unmatched.pop(role, None)
                    numbered |= {role} if choice.isdecimal() else set()
            partners = any(other.kind == "items" and other.source is not given.source for other, _ in opened)
            copied = guessing.worth_copying(table, kind, header, partners)
            raw = Raw(stage.con, stage.options, len(raws), kind, table, header, copied, roles=header.roles)
            raw.copy(progress)
            stage.set_aside(raw.name, f"line < {header.line}", "stands above the header")
            raws.append((raw, given))
        # A column's number holds for the first kind of table with that role only.
        loose = {role: choice for role, choice in loose.items() if role not in numbered}
    for role, choice in unmatched.items():
        raise KgexplainError(f"No table has a column {choice!r} for the {role}.")
    _guess(stage, [raw for raw, _ in raws])
    return raws


def column_choices(columns: Mapping[str, Any]) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Sort `{"items.item": …}`, `{"items": {"item": …}}` and `{"item": …}` into (by table, for any table).

    A list, with choices for each file of a kind, is left to `_open`.
    """
    flat: dict[str, Any] = {}
    for key, choice in columns.items():
        if isinstance(choice, Mapping):
            flat |= {f"{key}.{role}": each for role, each in choice.items()}
        elif not (key in KINDS and isinstance(choice, list)):
            flat[key] = choice
    strict, loose = dict[str, dict[str, Any]](), dict[str, Any]()
    for key, choice in flat.items():
        kind, _, role = key.rpartition(".")
        roles = dict.fromkeys(role for each in KINDS if kind in ("", each) for role in roles_of(each))
        if role not in roles:
            known = f"Roles are {', '.join(roles)}" if roles else f"Tables are {', '.join(KINDS)}"
            raise KgexplainError(f"A column cannot be mapped to {key!r}. {known}.")
        (strict.setdefault(kind, {}) if kind else loose)[role] = "" if choice is None else str(choice)
    return strict, loose


def _open(opener: Opener, inputs: list[Input], columns: Mapping[str, Any]) -> list[tuple[Input, Table]]:
    """The tables in the order of their kinds, with those that come in the same file as another."""
    opened: list[tuple[Input, Table]] = []
    for kind in KINDS:
        group = [given for given in inputs if given.kind == kind]
        if isinstance(each_file := columns.get(kind), list):
            if len(each_file) != len(group):
                raise KgexplainError(
                    f"There are {len(group)} {kind} tables, and columns for {len(each_file)}."
                )
            chosen = (column_choices({kind: own})[0].get(kind) for own in each_file)
            group = [replace(given, columns=own) for given, own in zip(group, chosen, strict=True)]
        companions = [table.companions[kind] for _, table in opened if kind in table.companions]
        if not (kind == "links" and group):
            with reading("the graph"):
                group += [Input(kind, table, {}) for table in companions if table.sample]
        opened += [(given, opener.table(given.source, kind)) for given in group]
    return opened


def _with_choices(
    kind: str, group: Sequence[tuple[Input, Table]], choices: dict[str, Any]
) -> Iterator[tuple[Input, Table, dict[str, Any]]]:
    """Of several files, a chosen column holds for those that have it. If none has, the first one says so."""

    def has(table: Table, role: str) -> bool:
        with reading(table.label):
            return not guess_header(table, kind, {role: choices[role]}).mistaken

    holders = {role: [table for _, table in group if len(group) > 1 and has(table, role)] for role in choices}
    for given, table in group:
        own = {role: c for role, c in choices.items() if not holders[role] or table in holders[role]}
        yield given, table, own if given.columns is None else dict(given.columns)


def _guess(stage: Stage, raws: list[Raw]) -> None:
    for kind in ("interactions", "items"):
        join_tables([raw for raw in raws if raw.kind == kind])
    logs, items, users = ([raw for raw in raws if raw.kind == kind and not raw.joins] for kind in _WEIGHED)
    for raw in logs:
        guessing.guess_interactions(raw, items[0] if items else None)
    guessing.guess_sequence(logs)
    for raw in items + users:
        guessing.guess_keyed(raw, logs)
    share_keys(items)
    stage.report.findings += filter(None, (join_accounts(raw, logs) for raw in users))
