"""Facts from an item table's further columns: lists are split, numbers and dates binned."""

import re
from collections.abc import Callable
from dataclasses import replace

from kgexplain.data.importing.reading.names import candidates, untyped
from kgexplain.data.importing.reading.values import Cells
from kgexplain.data.importing.stage import Sheet, Stage
from kgexplain.data.report import ItemColumn
from kgexplain.data.sql import literal, look_alike, scalar

_MISSING = ["n/a", "#n/a", "null", "nan", "-", "--", "?", "\\n", "[]", "#value!", "#ref!", "#div/0!"]
_CODE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|code|no|sku|ean|upc|gtin|isbn\d*|zip|key)|(?:bar|post|zip)code)$|[a-z]I[dD]$"
)
_DATE_NAME = re.compile(r"(?i)date|released|published|launched|created|added")
_FOLDED = look_alike("value")
_BINS = 8
_MOSTLY = 0.8  # the share of cells that makes a column one of numbers, dates or addresses
_FEW_ITEMS = 10  # below this many, values that stand once say nothing about the column

Share = Callable[[str], float]  # of the column's cells that meet a SQL condition


def collect_facts(stage: Stage) -> None:
    """Fill `item_facts` for the items that have interactions, and report on each column."""
    for sheet in stage.sheets:
        names = [cells.name for cells in sheet.columns]
        for cells in sheet.columns:
            _select_cells(stage, sheet, cells)
            why_not = _about_users(stage, cells.name, names)
            column = replace(cells, rows="cells", cell="value")
            treatment = "" if why_not else _make_values(stage, column)
            why_not = why_not or _explains_nothing(stage)
            facts = 0 if why_not else _add_facts(stage, _relation(cells.name, names))
            stage.report.item_columns.append(ItemColumn(cells.name, not why_not, why_not or treatment, facts))


def _select_cells(stage: Stage, sheet: Sheet, cells: Cells) -> None:
    stage.con.execute(f"""
        CREATE OR REPLACE TEMP TABLE cells AS
        SELECT {sheet.item} AS item, {cells.cell} AS value, min(line) AS line FROM {cells.rows}
        WHERE {sheet.item} IN (SELECT id FROM items)
            AND lower({cells.cell}) NOT IN ({", ".join(map(literal, _MISSING))}) GROUP BY ALL""")


def _about_users(stage: Stage, name: str, names: list[str]) -> str:
    """When the interactions double as the item table, their own columns must not reach the graph."""
    mapped = stage.report.files[0].columns
    users = [each for each in names if each == mapped.get("user")]
    if not users:
        return ""
    own = name in mapped.values() or any(
        candidates("interactions", role, [name]) for role in ("user", "split")
    )
    varies = scalar(stage.con, "SELECT count(*) > 1.05 * count(DISTINCT item) FROM cells")
    return "it describes interactions, not items" if own or varies else ""


def _make_values(stage: Stage, cells: Cells) -> str:
    """Rewrite `cells` as the values that become facts, and say how."""

    def share(condition: str) -> float:
        return (
            scalar(stage.con, f"SELECT avg((({condition}) IS TRUE)::INTEGER) FROM cells WHERE value <> 'NA'")
            or 0
        )

    if cells.name.endswith("_seq") and not share("contains(value, '|') OR contains(value, ',')"):
        return _split(stage, " ")
    if share("lower(value) IN ('0', '1', 'true', 'false', 'yes', 'no')") == 1:
        stage.con.execute("""
            DELETE FROM cells WHERE lower(value) NOT IN ('1', 'true', 'yes');
            UPDATE cells SET value = 'yes'""")
        return "a flag, kept where it is set"
    if (date := _date(cells, share)) and share(f"{date} IS NOT NULL") >= _MOSTLY:
        years = scalar(stage.con, f"SELECT count(DISTINCT year({date})) FROM cells")
        return "dates " + _bin(stage, f"strftime({date}, '{'%Y' if years >= 3 else '%Y-%m'}')", "{}")
    if _is_quantity(stage, cells, share) and share(f"{(number := cells.number())} IS NOT NULL") >= _MOSTLY:
        unit = scalar(stage.con, r"SELECT coalesce(mode(regexp_extract(value, '\s\pL+$|%$')), '') FROM cells")
        return "numbers " + _bin(
            stage, number, f"regexp_replace({{}}::VARCHAR, '\\.0$', '') || {literal(unit)}"
        )
    if share(r"regexp_full_match(value, '\[.*\]')") >= _MOSTLY:  # lists as Python and JSON write them
        bare = """trim(value, '[]''" ')"""
        stage.con.execute(f"""UPDATE cells SET value = regexp_replace({bare}, '[''"], *[''"]', '|', 'g')""")
        stage.con.execute(
            "UPDATE cells SET value = replace(value, ',', '|') WHERE value SIMILAR TO '[0-9, ]+'"
        )
        return _split(stage, "|")
    for separator in ("|", ";", " > "):
        if share(f"contains(value, '{separator}')") and not _is_prose(stage, separator):
            return _split(stage, separator)
    return _split(stage, ",") if _commas_make_lists(stage) else "taken as they are"


def _date(cells: Cells, share: Share) -> str | None:
    """SQL for the column as dates, if it looks like one of dates."""
    spelled = r"^([0-9]{1,4}[-./ ]+\w+|\pL{3,9} [0-9]{1,2})[-./, ]+[0-9]{2,4}($|[ T,])"
    if share(f"regexp_matches(value, '{spelled}')") >= _MOSTLY:
        return cells.date()
    counted = r"regexp_full_match(value, '[2-7][0-9]{4}(\.[0-9]+)?|(19|20)[0-9]{6}|[0-9]{9,13}')"
    if _DATE_NAME.search(cells.name) and share(counted) >= _MOSTLY:  # serial days, 20240131, Unix time
        return f"make_timestamp(try_cast(({cells.seconds()}) * 1e6 AS BIGINT))"
    return None


def _is_quantity(stage: Stage, cells: Cells, share: Share) -> bool:
    """Digits in one unit, which are not codes such as 007, a barcode or a row number."""
    units, codes = scalar(
        stage.con,
        r"""SELECT (count(DISTINCT nullif(regexp_extract(value, '[0-9]\s(\pL+)$', 1), '')),
            count(DISTINCT value) = count(*) AND bool_and(regexp_full_match(value, '[0-9]+'))
                AND (max(try_cast(value AS BIGINT)) <= count(*) OR min(length(value)) = max(length(value))
                    AND min(length(value)) >= 6))
        FROM cells""",
    )
    return (
        share(r"regexp_matches(value, '^[^\pL]*\pN[^\pL]*(\s\pL+|[eE][-+]?[0-9]+)?$')") >= _MOSTLY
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


def _split(stage: Stage, separator: str) -> str:
    stage.con.execute(f"""
        CREATE OR REPLACE TEMP TABLE cells AS
        FROM (SELECT item, trim(unnest(string_split(value, '{separator}'))) AS value, line FROM cells)
        WHERE lower(value) NOT IN ('', {", ".join(map(literal, _MISSING))})""")
    return f"split at {separator.strip() or ' '!r}"


def _commas_make_lists(stage: Stage) -> bool:
    """In `Drama, Crime` a part also comes in other places. In `Smith, Jane` and `Acme, Inc.` none does."""
    moving = """
        WITH parts AS (
            SELECT value, trim(unnest(string_split(value, ','))) AS part,
                generate_subscripts(string_split(value, ','), 1) AS place
            FROM (SELECT DISTINCT value FROM cells))
        SELECT avg(moves::INTEGER) FROM (
            SELECT bool_or(places > 1) OR max(place) > 3 AS moves
            FROM (SELECT *, count(DISTINCT place) OVER (PARTITION BY part) AS places FROM parts)
            WHERE contains(value, ',') GROUP BY value)"""
    return (scalar(stage.con, moving) or 0) >= 0.2 and not _is_prose(stage, ",")


def _is_prose(stage: Stage, separator: str = "|") -> bool:
    """Whether cells mostly hold a stretch of many words, and are mostly an item's own."""
    longest = f"list_max([len(string_split(part, ' ')) FOR part IN string_split(value, '{separator}')])"
    return bool(
        scalar(stage.con, f"SELECT avg({longest}) > 6 AND count(DISTINCT value) > count(*) / 2 FROM cells")
    )


def _explains_nothing(stage: Stage) -> str:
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
        return "it is free text"
    if shared < 0.05 and facts > 1 and (items >= _FEW_ITEMS or codes >= _MOSTLY):
        return "nearly every item has a value of its own, as with a unique code"
    if values == 1 and 1 < items == stage.count("items"):
        return "every item has the same value"
    return ""


def _relation(name: str, names: list[str]) -> str:
    """The column's name in lower case; `actor 1` and `actor 2` are one relation."""
    stems = [re.sub(r"[ _-]?\d{1,2}$", "", untyped(each)) for each in names]
    stem = stems[names.index(name)]
    relation = stem if stems.count(stem) > 1 and stem not in ("", "column") else untyped(name)
    return re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", relation).lower()


def _add_facts(stage: Stage, relation: str) -> int:
    """Values that differ only in letter case, width or a final point take their commonest spelling."""
    return scalar(
        stage.con,
        f"""INSERT INTO item_facts SELECT DISTINCT item, {literal(relation)}, spelling FROM cells JOIN (
            SELECT {_FOLDED} AS folded, first(value ORDER BY uses DESC, value) AS spelling
            FROM (SELECT value, count(*) AS uses FROM cells GROUP BY value) GROUP BY folded
        ) ON folded = {_FOLDED}""",
    )
