"""Cells that hold lists or objects, as JSON, Python, NumPy, R or PostgreSQL write them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from kgexplain.data.importing.facts.columns import MOST_KEYS, Column, relation_name
from kgexplain.data.importing.ownership import Verdict
from kgexplain.data.importing.reading.names import is_called, plain
from kgexplain.data.importing.reading.records import parse
from kgexplain.data.importing.reading.table import cell_text
from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import column as values_of
from kgexplain.data.sql import literal, scalar

NESTED = r"""(?s)\[.*\]|\{.*\}|c?\(["'].*\)"""  # understood alike by Python and DuckDB
_PAIRS = r"[a-z]\w+=.*"  # color=Red,size=M
_NAMES = (
    "name",
    "title",
    "label",
    "displayname",
    "text",
    "key",
    "traittype",
    "attribute",
    "tag",
    "description",
)
_VALUES = ("value", "values", "options", "option")


def unpack(stage: Stage, column: Column) -> list[Column]:
    """The columns inside the table `cells`: one for a list, one a key for attributes, none for plain text."""
    con, is_nested = stage.con, f"regexp_full_match(value, {literal(f'{NESTED}|{_PAIRS}')})"
    quoted = """regexp_matches(value, '["'']')"""  # R writes a list of one without its brackets
    if not scalar(
        con,
        f"SELECT avg(({is_nested})::INT) >= 0.8 OR avg(({is_nested} AND {quoted})::INT) >= 0.2 FROM cells",
    ):
        return []
    found = [
        (text, key, value)
        for text in values_of(con, "SELECT DISTINCT value FROM cells")
        for key, value in _leaves(read_list(text))
    ]
    texts, keys, values = (pa.array([row[n] for row in found], pa.string()) for n in range(3))
    con.register("leaves", pa.table({"text": texts, "key": keys, "leaf": values}))
    con.execute("""
        CREATE OR REPLACE TEMP TABLE unpacked AS
        SELECT item, key, trim(leaf) AS value, line FROM cells JOIN leaves ON text = value""")
    con.unregister("leaves")
    commonest = values_of(con, "SELECT key FROM unpacked GROUP BY key ORDER BY count(*) DESC, key") or [""]
    # In a catalogue of some size, a key that a single item has joins nothing.
    lone = values_of(
        con, "SELECT key FROM unpacked WHERE key <> '' GROUP BY key HAVING min(item) = max(item)"
    )
    left_out = {*commonest[MOST_KEYS:], *(lone if stage.count("items") >= 10 else ())}
    parts = [
        Column(
            replace(column.cells, name=f"{column.cells.name}: {key}" if key else column.cells.name),
            relation_name(key) or column.relation,
            f"SELECT item, value, line FROM unpacked WHERE key = {literal(key)}",
            Verdict.PERSON.value if is_called("personal anywhere", key) else "",
            listed=not key,
        )
        for key in commonest
        if key not in left_out
    ]
    rare = len(left_out)
    return parts + [replace(column, why_not=f"for its {rare:,} rarest keys")] * bool(rare)


def read_list(text: str) -> Any:
    if re.match(_PAIRS, text):
        pairs = re.findall(r"(?s)(\w{1,60})=([^=]*)(?:[,;|] ?(?=\w+=)|$)", text)
        return [{"name": name, "value": value} for name, value in pairs if value]
    if not re.fullmatch(NESTED, text):
        return text.strip('"')
    text = text.removeprefix("c")
    quoted = r"""(?:'[^']*'|"[^"]*")"""
    is_numpy = re.fullmatch(rf"\[{quoted}(?:\s+{quoted})+\]", text)
    commas = f"[{','.join(re.findall(quoted, text))}]" if is_numpy else text
    if (value := parse(commas)) is not None:
        return value
    inside = " ".join(text[1:-1].split())
    return [
        part.strip("'[] ")
        for part in next(csv.reader([inside[: csv.field_size_limit()]], skipinitialspace=True), [])
    ]


def _leaves(value: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each value with its key. An object that has a name stands for that name."""
    if depth > 8:
        return
    if isinstance(value, list | tuple | set):
        for each in value:
            yield from _leaves(each, key, depth + 1)
    elif isinstance(value, dict):
        fields = {plain(str(name)): each for name, each in value.items()}
        name, held = (next((fields[n] for n in names if fields.get(n)), None) for names in (_NAMES, _VALUES))
        if name and held:
            yield from _leaves(held, cell_text(name), depth + 1)
        elif name or held or list(fields) == ["id"]:
            yield from _leaves(name or held or fields["id"], key, depth + 1)
        else:
            for field, each in value.items():  # keys such as `18` and `/m/02l7c8` are ids of their values
                is_id = re.fullmatch(r"\d+|/\S+", str(field))
                yield from _leaves(each, key if is_id else cell_text(field), depth + 1)
    else:
        yield key, cell_text(value)
