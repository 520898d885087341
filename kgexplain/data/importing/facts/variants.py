"""Variants of a product, whose rows leave blank what the product's row says."""

from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.names import is_called
from kgexplain.data.sql import scalar


def inherit(sheet: Raw) -> str:
    """Fill each variant's blanks from its product. Returns the column that joins them, if there is one."""
    if sheet.log is not None:
        return ""
    for position, name in enumerate(sheet.names):
        if position in sheet.copied and (_from_parent(sheet, position) or _from_first_row(sheet, position)):
            return name
    return ""


def _from_parent(sheet: Raw, position: int) -> bool:
    """A column such as `Parent` holds the product's code, or `id:` and its id."""
    if not is_called("parent", sheet.names[position]):
        return False
    parent = f"regexp_replace({sheet.name}.c{position}, '^id:', '')"
    keys = {sheet.roles["item"], *(n for n in sheet.copied if is_called("id", sheet.names[n]))} - {position}
    blanks = [n for n in sheet.copied if n not in {*keys, position}]
    return sum(_fill(sheet, blanks, parent, f"c{key}", "true") for key in sorted(keys)) > 0


def _from_first_row(sheet: Raw, position: int) -> bool:
    """A column such as `Handle` groups rows, of which the first alone has the name."""
    if sheet.roles.get("name") in (None, position):
        return False
    group, name = f"c{position}", sheet.cell("name")
    if not sheet.ask(f"count({name}) < count(*)"):
        return False
    groups = f"""SELECT {group} AS id, count({name}) = 1 AND arg_min({name} IS NOT NULL, line) AS led
        FROM {sheet.name} WHERE {group} NOT NULL GROUP BY {group} HAVING count(*) > 1"""
    if not scalar(sheet.con, f"SELECT avg(led::INTEGER) >= 0.8 FROM ({groups})"):
        return False
    grouped = f"{group} IN (SELECT id FROM ({groups}) WHERE led)"
    # What some variant has for itself, such as a barcode, is not the product's.
    counts = ", ".join(f"count(c{n})" for n in sheet.copied)
    own = scalar(sheet.con, f"SELECT [{counts}] FROM {sheet.name} WHERE {name} IS NULL AND {grouped}")
    blanks = [n for n, count in zip(sheet.copied, own, strict=True) if not count]
    blanks = [n for n in blanks if n != sheet.roles["item"]]
    if len(blanks) < 2 and not is_called("product group", sheet.names[position]):
        return False
    return _fill(sheet, blanks, f"{sheet.name}.{group}", group, f"{name} NOT NULL AND {grouped}") > 0


def _fill(sheet: Raw, blanks: list[int], reference: str, key: str, where: str) -> int:
    if not blanks:
        return 0
    taken = ", ".join(f"c{n} = coalesce({sheet.name}.c{n}, product.c{n})" for n in blanks)
    products = f"SELECT DISTINCT ON ({key}) * FROM {sheet.name} WHERE {where} ORDER BY line"
    return scalar(
        sheet.con,
        f"UPDATE {sheet.name} SET {taken} FROM ({products}) product WHERE product.{key} = {reference}",
    )
