"""Interactions whose item cell lists several items, such as a basket or a history."""

import re

import pyarrow as pa

from kgexplain.data.importing.facts.nested import NESTED, read_list
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.names import PLACEHOLDERS
from kgexplain.data.importing.reading.table import cell_text
from kgexplain.data.sql import column, literal, scalar

_MARKS = "|;, "
_LOOKED_AT = 20_000  # distinct cells


def split_item_lists(raw: Raw, catalogues: list[Raw]) -> str:
    """Give each listed item a row of its own, and say how; nothing if the cells are no lists."""
    con, cell = raw.con, raw.cell("item")
    distinct = f"SELECT DISTINCT {cell} AS text FROM {raw.name} WHERE {cell} NOT NULL"
    texts = column(con, f"FROM ({distinct}) ORDER BY hash(text) LIMIT {_LOOKED_AT}")
    sheets = [
        f"SELECT {each.cell('item')} FROM {each.name}"
        for each in catalogues
        if each.header.names != raw.header.names
    ]
    known = (
        set(column(con, " UNION ".join(sheets)))
        if sheets and any(re.search(f"[{_MARKS}[]", text) for text in texts)
        else set()
    )
    if not texts or sum(text in known for text in texts) > 0.8 * len(texts):
        return ""
    if sum(bool(re.fullmatch(NESTED, text)) for text in texts) > len(texts) / 2:
        texts = column(con, distinct)
        lists = pa.array([_listed(text) for text in texts], pa.list_(pa.string()))
        con.register("lists", pa.table({"text": texts, "parts": lists}))
        parts, how = f"(SELECT parts FROM lists WHERE text = {cell})", "in brackets"
    elif mark := next((mark for mark in _MARKS if _parts_items(texts, mark, known)), ""):
        parts, how = (
            f"list_filter(string_split({cell}, '{mark}'), lambda part: trim(part) <> '')",
            f"split at {mark!r}",
        )
    else:
        return ""
    before, missing = raw.ask("count(*)"), ", ".join(map(literal, PLACEHOLDERS))
    con.execute(f"""
        CREATE OR REPLACE TABLE {raw.name} AS
        SELECT * EXCLUDE (parts, part)
            REPLACE (CASE WHEN trim(part) NOT IN ({missing}) THEN trim(part) END AS {cell})
        FROM (SELECT *, unnest(CASE WHEN len(parts) > 0 THEN parts ELSE [NULL] END) AS part
            FROM (SELECT *, {parts} AS parts FROM {raw.name}))""")
    raw.rows += scalar(con, f"SELECT count(*) FROM {raw.name}") - before
    return how


def _listed(text: str) -> list[str]:
    value = read_list(text)
    if re.fullmatch(r"\[[\d\s]+\]", text):  # NumPy's numbers
        value = text[1:-1].split()
    parts = map(cell_text, value if isinstance(value, list | tuple | set) else [value])
    return [part for part in parts if part]


def _parts_items(texts: list[str], mark: str, known: set[str]) -> bool:
    """In a list, parts come again at other places. In `Matrix, The` or `Tea | 1 kg` they do not."""
    if not any(mark in text for text in texts):
        return False
    lists = [[part.strip() for part in text.split(mark) if part.strip()] for text in texts]
    if not (several := [parts for parts in lists if len(parts) > 1]):
        return False
    listed = [part for parts in several for part in parts]
    if known:
        return sum(part in known for part in listed) > 0.8 * len(listed)
    if len(several) < 0.3 * len(lists) or (
        mark == " " and not all(re.search(r"\d", part) for part in listed)
    ):
        return False
    places: dict[str, set[int]] = {}
    for parts in lists:
        for place, part in enumerate(parts):
            places.setdefault(part, set()).add(place)
    varied = len({len(parts) for parts in lists}) > 2 and all(
        re.fullmatch(r"\S*\d\S*", part) for part in listed
    )
    return varied or sum(len(places[part]) > 1 for part in listed) > 0.6 * len(listed)
