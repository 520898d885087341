"""Telling a catalogue from an export of orders, when either is given as the item table."""

from kgexplain.data.importing.ownership import Log
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.names import is_called, plain, rank
from kgexplain.data.sql import scalar


def find_owners(sheet: Raw, interactions: list[Raw]) -> None:
    """Set `sheet.log` if its rows are people's actions, and note the columns that say who acted and how."""
    logs = [each for each in interactions if "user" in each.roles]
    free = [n for n in sheet.copied if n != sheet.roles["item"]]
    user_names = {plain(each.columns["user"]) for each in logs if each.header.line or each.table.names}
    sheet.personal = {n for n in free if plain(sheet.names[n]) in user_names}
    people = [*sheet.personal, *_nominees(sheet, free, "user")]
    people += [n for n in free if is_called("personal anywhere", sheet.names[n])]
    orders = [n for n in free if is_called("order", sheet.names[n])]
    twin = next((each.roles for each in logs if each.header.names == sheet.header.names), {})
    owner = twin.get("user")
    if owner not in free:
        owner = next((n for n in people + orders if _differs(sheet, n) or _holds_pairs(sheet, n, logs)), None)
    if owner is None:
        return
    # A column `type` may be of events or of items; its values will tell.
    acted = {
        plain(name) for each in logs for role, name in each.columns.items() if role not in ("item", "event")
    }
    sheet.personal |= {owner, *people, *orders, *(n for n in free if plain(sheet.names[n]) in acted)}
    times = [twin["timestamp"]] if twin.get("timestamp") in free else _nominees(sheet, free, "timestamp")
    order = f"c{orders[0]}" if orders else f"c{owner} || c{times[0]}" if times else None
    times += [n for n in free if plain(sheet.names[n]) in ("day", "month", "year")]
    narrow = len(set(free) - sheet.personal - set(times)) <= 2
    sheet.log = Log(sheet.con, sheet.name, sheet.cell("item"), f"c{owner}", order, narrow)


def _nominees(sheet: Raw, positions: list[int], role: str) -> list[int]:
    ranks = {n: found for n in positions if (found := rank("interactions", role, sheet.names[n])) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def _differs(sheet: Raw, position: int) -> bool:
    """Whether an item's rows differ in the column, unlike those of a catalogue that names a seller."""
    item, filled = sheet.cell("item"), f"FILTER (c{position} NOT NULL)"
    pairs, items = f"count(DISTINCT ({item}, c{position})) {filled}", f"count(DISTINCT {item}) {filled}"
    return bool(sheet.ask(f"{pairs} > 1.05 * {items}"))


def _holds_pairs(sheet: Raw, position: int, logs: list[Raw]) -> bool:
    """Whether the column and the item are mostly pairs of the interactions."""
    if not logs:
        return False
    theirs = " UNION ALL ".join(
        f"SELECT ({log.cell('user')}, {log.cell('item')}) FROM {log.name}" for log in logs
    )
    pair = f"(c{position}, {sheet.cell('item')})"
    ours = f"SELECT DISTINCT {pair} AS pair FROM {sheet.name} WHERE c{position} NOT NULL"
    return bool(scalar(sheet.con, f"SELECT avg((pair IN ({theirs}))::INTEGER) > 0.8 FROM ({ours})"))
