"""From a column's cells to the values of facts: lists are split, numbers and dates binned.

Each step reads and rewrites the table `cells`, of item, value and line.
"""

import re
from functools import partial

from kgexplain.data.importing.reading.names import PLACEHOLDERS, is_called, untyped
from kgexplain.data.importing.reading.values import SPELLED_DATE, Cells, decode_entities
from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import column, literal, scalar

FREE_TEXT = "it is free text"

_MISSING = ", ".join(
    map(literal, sorted({"", "?", "[]", "{}", "(no genres listed)", *map(str.lower, PLACEHOLDERS)}))
)
_LEVELS = r"\s+(?:>+|\x{203a}|»|->)\s+|::"  # of a path such as Home > Tea
_CODE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|code|no|sku|ean|upc|gtin|isbn\d*|zip|key)|(?:bar|post|zip)code)$|[a-z]I[dD]$"
    r"|(?:category|group|brand|type|parent|genre|author|store|series)id$"
)
_DATE_NAME = re.compile(r"(?i)date|released|published|launched|created|added")
_BINS = 8
_MOSTLY = 0.8  # the share of cells that makes a column one of numbers, dates or addresses
_FEW_ITEMS = 10  # below this many, values that stand once say nothing about the column


def select(stage: Stage, query: str) -> None:
    stage.con.execute(f"""
        CREATE OR REPLACE TEMP TABLE cells AS
        SELECT item, value, min(line) AS line, count(*) AS uses FROM ({query})
        WHERE item IN (SELECT id FROM items) AND lower(value) NOT IN ({_MISSING}) GROUP BY ALL""")
    stage.con.execute(
        "UPDATE cells SET value = regexp_extract(value, '''(.*)''', 1) WHERE value SIMILAR TO 'u?''[^'']+'''"
    )
    decode_entities(stage.con, "cells", "value")


def _share(stage: Stage, condition: str) -> float:
    return (
        scalar(stage.con, f"SELECT avg((({condition}) IS TRUE)::INTEGER) FROM cells WHERE value <> 'NA'") or 0
    )


def group_measures(stage: Stage, cells: Cells, listed: bool) -> str:
    """Rewrite flags, dates and numbers, and say how. Other text is left as it is."""
    share = partial(_share, stage)
    if cells.name.endswith("_seq") or (listed and share("regexp_full_match(value, '[0-9]{3,}')") == 1):
        return ""  # a list of ids
    if share("lower(value) IN ('0', '1', 'true', 'false', 'yes', 'no')") == 1:
        stage.con.execute("""
            DELETE FROM cells WHERE lower(value) NOT IN ('1', 'true', 'yes');
            UPDATE cells SET value = 'yes'""")
        return "a flag, kept where it is set"
    if (date := _date(stage, cells)) and share(f"{date} IS NOT NULL") >= _MOSTLY:
        years = scalar(stage.con, f"SELECT count(DISTINCT year({date})) FROM cells")
        return "dates " + _bin(stage, f"strftime({date}, '{'%Y' if years >= 3 else '%Y-%m'}')", "{}")
    least = 0.5 if is_called("price", cells.name) else _MOSTLY  # beside "Free" and "On request"
    if _is_quantity(stage, cells, least) and share(f"{(number := cells.number())} IS NOT NULL") >= least:
        if (
            share(f"{number} = 0 OR {number} BETWEEN 1000 AND 2100") >= _MOSTLY
            and "year" in cells.name.lower()
        ):
            stage.con.execute(f"DELETE FROM cells WHERE {number} = 0")  # an unknown year
        unit = scalar(stage.con, r"SELECT coalesce(mode(regexp_extract(value, '\s\pL+$|%$')), '') FROM cells")
        label = f"printf('%.15g', {{}}) || {literal(unit)}"
        if not (is_called("price", cells.name) or is_called("measure", cells.name)) or not stage.count(
            "(SELECT 1 FROM cells GROUP BY item HAVING count(*) > 1)"
        ):
            return "numbers " + _bin(stage, number, label)
        stage.con.execute(f"""
            CREATE OR REPLACE TEMP TABLE cells AS
            SELECT item, round(median(number), 6) AS value, min(line) AS line
            FROM (SELECT item, line, {number} AS number, unnest(range(uses)) FROM cells) GROUP BY item""")
        return "each item's median, " + _bin(stage, "value", label)
    return ""


def split_lists(stage: Stage, name: str, listed: bool) -> str:
    """Split at one separator after another, as in `Home > Tea, Gifts | Sale`, and say at which."""
    share, used = partial(_share, stage), []
    if name.endswith("_seq") and not share("contains(value, '|') OR contains(value, ',')"):
        return f"split at {_split(stage, ' ', ' ')}"
    if not listed and share(r"contains(value, '\,')"):  # who escapes some commas means the others to part
        stage.con.execute(r"UPDATE cells SET value = replace(replace(value, ',', '|'), '\|', ',')")
    for mark in () if listed else ("|", ";", "\n"):
        if share(f"contains(value, '{mark}')") and not _is_prose(stage, mark):
            used.append(_split(stage, re.escape(mark), mark))
    levels = _LEVELS + (r"|>" if share(r"regexp_matches(value, '^[^<]*\pL>\pL')") >= 0.2 else "")
    if re.search("(?i)categor", name) and share(r"regexp_matches(value, '^[^>:]*\pL/\pL')") >= _MOSTLY:
        levels += "|/"  # unlike a few such as Audio/Video
    if share(f"regexp_matches(value, '{levels}')") and not _is_prose(stage, ">"):
        mark = scalar(
            stage.con, f"SELECT mode(nullif(trim(regexp_extract(value, '{levels}')), '')) FROM cells"
        )
        # A comma before the start of another path parts two paths; the one in `Pens, Ink & Paper` does not.
        starts = f"SELECT DISTINCT regexp_split_to_array(value, '{levels}')[1] AS start FROM cells"
        follows = "contains(replace(value, ', ', ','), ',' || start)"
        for start in column(stage.con, f"FROM ({starts}) SEMI JOIN cells ON {follows} ORDER BY 1 LIMIT 100"):
            between = f"', ?(' || regexp_escape({literal(start)}) || ')', ' > \\1'"
            stage.con.execute(f"UPDATE cells SET value = regexp_replace(value, {between}, 'g')")
        used.append(_split(stage, levels, mark))
    if not listed and _commas_make_lists(stage):
        used.append(_split(stage, ",", ","))
    return f"split at {' and '.join(used)}" if used else "read as lists" if listed else "taken as they are"


def _date(stage: Stage, cells: Cells) -> str | None:
    """SQL for the column as dates, if it looks like one of dates."""
    share = partial(_share, stage)
    if share(f"regexp_matches(value, '{SPELLED_DATE}')") >= _MOSTLY:
        return cells.date()
    counted = r"regexp_full_match(value, '[2-7][0-9]{4}(\.[0-9]+)?|(19|20)[0-9]{6}|[0-9]{9,13}')"
    if _DATE_NAME.search(cells.name) and share(counted) >= _MOSTLY:  # serial days, 20240131, Unix time
        return f"make_timestamp(try_cast(({cells.seconds()}) * 1e6 AS BIGINT))"
    return None


def _is_quantity(stage: Stage, cells: Cells, least: float) -> bool:
    """Digits in one unit, which are not codes such as 007, a barcode or a row number."""
    share = partial(_share, stage)
    units, codes = scalar(
        stage.con,
        r"""SELECT (count(DISTINCT nullif(regexp_extract(value, '[0-9]\s(\pL+)$', 1), '')),
            count(DISTINCT value) = count(*) AND bool_and(regexp_full_match(value, '[0-9]+'))
                AND (max(try_cast(value AS BIGINT)) <= count(*) OR min(length(value)) = max(length(value))
                    AND min(length(value)) >= 6))
        FROM cells""",
    )
    return (
        share(r"regexp_matches(value, '^[^\pL]*\pN[^\pL]*(\s\pL+|[eE][-+]?[0-9]+)?$')") >= least
        and units <= 1
        and not (codes or _CODE_NAME.search(untyped(cells.name)))
        and not share("regexp_full_match(value, '0[0-9]+')")
        and share("regexp_full_match(value, '[0-9]{11,}')") < _MOSTLY
    )


def _bin(stage: Stage, key: str, label: str) -> str:
    """Group items into ranges of about equal size. Equal values stay together, and few stay apart."""
    con = stage.con
    con.execute(f"CREATE OR REPLACE TEMP TABLE keys AS SELECT item, {key} AS key, line FROM cells")
    rows, distinct, unread = scalar(
        con, "SELECT (count(key), count(DISTINCT key), count(*) - count(key)) FROM keys"
    )
    bins = max(2, min(_BINS, rows // 3))
    apart = distinct <= min(_BINS, max(2, rows // 2))
    group = "key" if apart else f"(rank() OVER (ORDER BY key) - 1) * {bins} // {rows}"
    low, high = (label.replace("{}", f"{end}(key) OVER (PARTITION BY bin)", 1) for end in ("min", "max"))
    con.execute(f"""
        CREATE OR REPLACE TEMP TABLE cells AS
        SELECT item, CASE WHEN low = high THEN low ELSE low || ' to ' || high END AS value, line FROM (
            SELECT item, line, {low} AS low, {high} AS high
            FROM (SELECT *, {group} AS bin FROM keys WHERE key IS NOT NULL))""")
    groups = scalar(con, "SELECT count(DISTINCT value) FROM cells")
    skipped = scalar(con, "SELECT min(line) FROM keys WHERE key IS NULL")
    return f"in {groups} groups" + (
        f"; {unread:,} other cells skipped, from line {skipped}" if unread else ""
    )


def _split(stage: Stage, pattern: str, mark: str) -> str:
    stage.con.execute(f"""
        CREATE OR REPLACE TEMP TABLE cells AS
        FROM (SELECT item, trim(unnest(regexp_split_to_array(value, '{pattern}'))) AS value, line FROM cells)
        WHERE lower(value) NOT IN ({_MISSING})""")
    return repr(mark)


def _commas_make_lists(stage: Stage) -> bool:
    """In `Drama, Crime` a part also comes in other places. In `Smith, Jane` and `Acme, Inc.` none does."""
    moving = """
        WITH parts AS (
            SELECT value, trim(unnest(string_split(value, ','))) AS part,
                generate_subscripts(string_split(value, ','), 1) AS place
            FROM (SELECT DISTINCT value FROM cells))
        SELECT avg(moves::INTEGER) FROM (
            SELECT bool_or(places > 1) OR max(place) > 3
                OR (bool_and(contains(part, ' ')) AND bool_or(alone)) AS moves  -- two full names
            FROM (SELECT *, count(DISTINCT place) OVER (PARTITION BY part) AS places,
                bool_or(part = value) OVER (PARTITION BY part) AS alone FROM parts)
            WHERE contains(value, ',') GROUP BY value)"""
    return (scalar(stage.con, moving) or 0) >= 0.2 and not _is_prose(stage, ",")


def _is_prose(stage: Stage, separator: str = "|") -> bool:
    """Whether cells mostly hold a stretch of many words, and are sentences or an item's own."""
    longest = f"list_max([len(string_split(part, ' ')) FOR part IN string_split(value, '{separator}')])"
    own = "count(DISTINCT value) > count(*) / 2"
    sentences = r"avg(regexp_matches(value, '\w[.!](<.*>)?$')::INT) > 0.5"  # which variants may share
    return bool(scalar(stage.con, f"SELECT avg({longest}) > 6 AND ({own} OR {sentences}) FROM cells"))


def explains_nothing(stage: Stage) -> str:
    facts, items, values, addresses, codes, shared = scalar(
        stage.con,
        r"""SELECT (count(*), count(DISTINCT item), count(DISTINCT lower(value)),
            avg(regexp_matches(value, '(?i)^(https?://|www\.)|\.(jpe?g|png|gif|webp|html?)$')::INTEGER),
            avg(regexp_full_match(value, '\S*[0-9]\S*')::INTEGER), avg((sharers > 1)::INTEGER))
        FROM (SELECT *, count(DISTINCT item) OVER (PARTITION BY lower(value)) AS sharers FROM cells)""",
    )
    if not facts:
        return "it is empty"
    if addresses >= _MOSTLY:
        return "it holds web addresses or file names"
    if _is_prose(stage):
        return FREE_TEXT
    if shared < 0.05 and facts > 1 and (items >= _FEW_ITEMS or codes >= _MOSTLY):
        return "nearly every item has a value of its own, as with a unique code"
    listed = " SEMI JOIN in_items ON id = item" * (items >= _FEW_ITEMS)  # the log may know a few more
    if values == 1 and 1 < items >= stage.count(f"items{listed}"):
        return "every item has the same value"
    return ""
