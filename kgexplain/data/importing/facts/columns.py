"""Which columns of an item table may become facts, and under which relation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kgexplain.data.importing.ownership import Verdict
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.names import is_called, is_index, name_value_pairs, plain, untyped
from kgexplain.data.importing.reading.values import Cells
from kgexplain.data.sql import column, literal, look_alike, scalar

MOST_KEYS = 50  # relations from one pair of name and value columns, or from one column of objects


@dataclass(frozen=True)
class Column:
    cells: Cells
    relation: str
    query: str = ""  # of item, value and line
    why_not: str = ""
    listed: bool = False  # its values come from a list, so they are whole


def columns_of(sheets: list[Raw]) -> Iterator[Column]:
    """Columns of one name, from several files or pairs of name and value, are judged and binned as one."""
    found: dict[tuple[str, str], list[Column]] = {}
    for sheet in sheets:
        for part in _sheet_columns(sheet):
            found.setdefault((part.cells.name.lower(), part.relation), []).append(part)
    for parts in found.values():
        usable = [part for part in parts if not part.why_not] or parts[:1]
        yield replace(usable[0], query=" UNION ALL ".join(f"({part.query})" for part in usable))


def _sheet_columns(sheet: Raw) -> Iterator[Column]:
    free = [position for position in range(len(sheet.names)) if position not in sheet.roles.values()]
    pairs = {key: value for key, value in name_value_pairs(sheet.names).items() if {key, value} <= set(free)}
    for position in free:
        cells = sheet.cells(position)
        if position not in {*pairs, *pairs.values()}:
            relation = _relation(cells.name, sheet.names)
            why_not = _is_no_attribute(sheet, position)
            yield Column(cells, relation, why_not=why_not) if why_not else _owned(sheet, cells, relation)
    yield from _named_values(sheet, pairs)


def relation_name(name: str) -> str:
    """`releaseYear` -> `release year`, and `brand.name` or `brandLabel` -> `brand`."""
    words = re.sub(
        r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})\.(?=[A-Za-z]{2})",
        " ",
        re.sub(r"^(line_?)?items\.(item_)?|^details\.|\.name$|(?<=[a-z])Label$", "", name),
    )
    return words.lower()


def _relation(name: str, names: list[str]) -> str:
    """`actor 1` and `actor 2` are one relation."""
    stems = [re.sub(r"[ _-]?\d{1,2}$", "", untyped(each)) for each in names]
    stem = stems[names.index(name)]
    return relation_name(stem if stems.count(stem) > 1 and stem not in ("", "column") else untyped(name))


def _is_no_attribute(sheet: Raw, position: int) -> str:
    name, cell = sheet.names[position], f"c{position}"
    if position in sheet.personal or is_called("personal anywhere", name):
        return Verdict.PERSON.value
    if is_index(name) and not sheet.cells(position).first(f"try_cast({cell} AS BIGINT) IS NULL"):
        return "it holds row numbers"
    if is_called("changed", name):
        return "it says when the row was written"
    if is_called("no attribute", name):
        return "it is about the listing, not the item"
    if (stem := re.sub("(id|no|code)$", "", plain(name))) not in ("", plain(name)):
        for other, spelled in enumerate(map(plain, sheet.names)):
            # Two departments may share a name.
            names = f"count(DISTINCT ({cell}, c{other})) = count(DISTINCT row({cell}))"
            beside = other != position and re.fullmatch(f"{stem}(name|code|value)?", spelled)
            if beside and sheet.ask(f"{names} AND count({cell}) = count(c{other})"):
                return f"it is the id of {sheet.names[other]}"
    return ""


def _owned(sheet: Raw, cells: Cells, relation: str, where: str = "true") -> Column:
    """The column's values by item. In a log, an item takes the value that most of its rows have."""
    rows = f"(FROM {sheet.name} WHERE {where})"
    query = f"SELECT {sheet.cell('item')} AS item, {cells.cell} AS value, line FROM {rows}"
    if sheet.log is None or not scalar(sheet.con, f"SELECT count(value) FROM ({query})"):
        return Column(cells, relation, query)
    log = replace(sheet.log, rows=rows)
    verdict = log.judge(cells.cell, cells.name)
    if verdict is Verdict.ITEM and not is_called("price", cells.name):
        query = log.values(cells.cell, cells.name)
    return Column(cells, relation, query, "" if verdict in (Verdict.ITEM, Verdict.TAGS) else verdict.value)


def _named_values(sheet: Raw, pairs: dict[int, int]) -> Iterator[Column]:
    """`Option1 Name` = Size beside `Option1 Value` = M is a column Size, whichever pair holds it."""
    for key, value in pairs.items():
        commonest = f"GROUP BY {look_alike(f'c{key}')} ORDER BY count(*) DESC, 1"
        names = column(
            sheet.con,
            f"SELECT mode(c{key} ORDER BY line) FROM {sheet.name} WHERE c{key} NOT NULL {commonest}",
        )
        for name in names[:MOST_KEYS]:
            where = f"{look_alike(f'c{key}')} = {look_alike(literal(name))} AND c{value} <> 'Default Title'"
            cells, relation = replace(sheet.cells(value), name=name), relation_name(name)
            if is_called("personal anywhere", name):
                yield Column(cells, relation, why_not=Verdict.PERSON.value)
            else:
                yield _owned(sheet, cells, relation, where)
        if rare := len(names[MOST_KEYS:]):
            yield Column(sheet.cells(key), "", why_not=f"for its {rare:,} rarest names")
