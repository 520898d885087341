"""What each of several tables holds, for a folder of exports and for the Data page's uploads."""

import re
from collections.abc import Mapping
from typing import TypeVar

from kgexplain.data.importing.joining import join_key
from kgexplain.data.importing.reading.header import guess_header, guess_kind
from kgexplain.data.importing.reading.names import GOODS, KINDS, PEOPLE, candidates, is_called, plain
from kgexplain.data.importing.reading.shapes import reshaped
from kgexplain.data.importing.reading.sources import stem
from kgexplain.data.importing.reading.table import Table

Key = TypeVar("Key")


def kind_of(table: Table) -> str | None:
    """By the table's name and header alone."""
    if (name := _name(table)) in KINDS:
        return name
    kind = guess_kind(reshaped(table, "items"))
    names = guess_header(table, kind or "items", {}).names
    if kind in ("items", "entities", "users", None) and not candidates("interactions", "item", names):
        # `id, name` alone does not say whose.
        if re.search(f"(user|{PEOPLE})s?$", name):
            return "users"
        if re.search(f"(item|catalog|catalogue|{GOODS})s?$", name):
            return "items"
        if any(
            is_called("personal anywhere", each) or plain(each) in ("email", "firstname") for each in names
        ):
            return "users"
    return kind


def guess_kinds(tables: Mapping[Key, Table]) -> dict[Key, str]:
    """The kind of each table that has a use. Item tables that do not clearly belong are left out."""
    # A competition's specimen answer has the columns of real data.
    tables = {key: table for key, table in tables.items() if plain(_name(table)) != "samplesubmission"}
    kinds = {key: kind_of(table) for key, table in tables.items()}
    names = {key: guess_header(table, kinds[key] or "items", {}).names for key, table in tables.items()}

    def completes(kind: str, main: Key, side: Key) -> bool:
        return main != side and bool(join_key(kind, names[main], names[side], tables[side].label))

    logs = [key for key, kind in kinds.items() if kind == "interactions"]
    if len(counted := [key for key in logs if _counts_people(tables[key])]) < len(logs):
        kinds |= dict.fromkeys(counted, "items")
    if people := [key for key in tables if re.search(f"(user|{PEOPLE})s?$", _name(tables[key]))]:
        # Staff and suppliers have names and addresses too.
        for key in [key for key, kind in kinds.items() if kind == "users" and key not in people]:
            if not any(re.match(f"user|{PEOPLE}", plain(name)) for name in names[key]):
                kinds[key] = None
    for lines in tables:
        for orders in (side for side in tables if completes("interactions", lines, side)):
            kinds[lines] = kinds[orders] = "interactions"
    if "interactions" not in kinds.values():  # beside a log, a table of numbers is a sheet and no matrix
        unfolded = (key for key, table in tables.items() if reshaped(table, "interactions") is not table)
        kinds |= dict.fromkeys(sorted(unfolded, key=lambda key: -len(names[key]))[:1], "interactions")
    sheets = [key for key, kind in kinds.items() if kind == "items"]
    sure = [
        key
        for key in sheets
        if candidates("interactions", "item", names[key])
        or re.search(f"item|catalog|{GOODS}", _name(tables[key]))
    ]
    main = max(
        sure or sheets,
        key=lambda key: (
            bool(candidates("items", "name", names[key])),
            len(tables[key].sample),
            len(names[key]),
        ),
        default=None,
    )
    like_main = None if main is None else names[main]
    kept = [
        key
        for key in sheets
        if key == main
        or (key in sure and (names[key] == like_main or any(is_called("tag", n) for n in names[key])))
    ]
    for key, kind in kinds.items():
        if kind in ("items", "entities", None):
            belongs = key in kept or any(completes("items", sheet, key) for sheet in kept)
            kinds[key] = "items" if belongs else None if kind == "items" else kind
    return {key: kind for key, kind in kinds.items() if kind}


def _counts_people(table: Table) -> bool:
    """A catalogue's `members` or `players` says how many."""
    columns = guess_header(table, "interactions", {}).columns
    return bool(re.fullmatch(f"(user|{PEOPLE})s", plain(columns.get("user", ""))))


def _name(table: Table) -> str:
    return stem(table.label.rpartition("#")[2])
