"""From a copied table's cells to rows of `in_<kind>`. A row that cannot be used goes to the ledger."""

import re

from kgexplain.data.importing.events import read_status
from kgexplain.data.importing.facts.variants import inherit
from kgexplain.data.importing.item_lists import split_item_lists
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.ownership import Verdict
from kgexplain.data.importing.ratings import read_rating
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.names import KINDS, date_parts, is_called, outcomes, plain, rank
from kgexplain.data.importing.reading.values import NO, SPELLED_DATE, YES
from kgexplain.data.importing.respelling import canonical
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import FileRead, spell_rows
from kgexplain.data.schema import RETURN
from kgexplain.data.sql import literal, scalar
from kgexplain.errors import Hint, KgexplainError

_MOST_RAGGED = 0.2  # a larger share means that the file was not understood, rather than that rows are bad
_TRAILING = ("status", "quantity")  # often empty, so a row may end before them
_CLOCK_NAME = re.compile("(order|sale|purchase|event|invoice|trans.*)?time")
_GUESTS = "('0', '0.0', '-1', 'guest', 'anonymous')"
_FEWEST_UNCODED = 3
_SIDE_KINDS = {"interactions": "orders", "items": "lookups"}  # in the ledger, of a table joined to another


def describe(stage: Stage, raw: Raw, split: int | None, facts: bool, catalogues: list[Raw]) -> None:
    """Settle what a row is, and put the file into the report."""
    kind, columns, used = raw.kind, raw.columns, {*raw.roles.values(), *raw.statuses}
    form = raw.table.format
    if raw.joins:
        join = raw.joins[0]
        kind, columns = _SIDE_KINDS[kind], {"key": raw.names[join.key]}
        used = {
            join.key,
            *(n for n, there in join.taken.items() if kind != "orders" or there in join.main.roles.values()),
        }
        form += f"; joined to {', '.join(each.main.table.label for each in raw.joins)}"
    elif kind == "interactions" and (mark := split_item_lists(raw, catalogues)):
        form += f"; a row for each item of the lists, {mark}"
    elif kind in ("items", "users") and facts:
        used = set(raw.copied)
        if raw.log and split_item_lists(raw, []):  # the same export again; a basket's name is no item's
            raw.roles = {"item": raw.roles["item"]}
            columns = raw.columns
    if kind == "interactions" and (calendar := _add_month_and_year(raw)):
        used.update(calendar)
        form += f"; the date also from {' and '.join(raw.names[n] for n in calendar)}"
    if kind == "interactions" and (clock := _add_clock(raw)) is not None:
        used.add(clock)
        form += f"; the time of day from {raw.names[clock]}"
    if less := _taken_back(raw):
        used.update(less)
        form += f"; the quantity less {' and '.join(raw.names[n] for n in less)}"
    if more := raw.statuses[1:]:
        form += f"; the status also from {', '.join(raw.names[n] for n in more)}"
    columns |= {} if split is None else {"split": "the file's name"}
    unused = [name for n, name in enumerate(raw.header.names) if n not in used]
    stage.report.files.append(FileRead(kind, raw.table.label, form, raw.rows, columns, unused))
    for text, hints in raw.table.warnings.items():
        stage.report.warn(text, *hints)


def keep(stage: Stage, raw: Raw, split: int | None, facts: bool) -> None:
    if raw.joins:
        return _account_for_joined(stage, raw)
    _set_misfits_aside(stage, raw)
    if raw.kind == "interactions":
        _continue_orders(stage, raw)
        _tell_guests_apart(stage, raw)
        _name_uncoded_items(stage, raw)
    elif raw.kind == "items":
        _complete_items(stage, raw)
    _set_incomplete_aside(stage, raw)
    values = {role: _read_role(stage, raw, role) for role in raw.roles}
    if raw.kind == "triples" and not raw.cells(raw.roles["relation"]).first(
        f"{values['relation']} NOT LIKE '\"%\"'"
    ):
        # Neo4j's browser puts quotes around each text, inside those of the CSV.
        values = {role: f"regexp_replace({cell}, '^\"(.+)\"$', '\\1')" for role, cell in values.items()}
    if raw.kind == "interactions" and raw.lists_returns and not {"status", "event"} & raw.roles.keys():
        values["status"] = str(RETURN)
    if split is not None:
        values["split"] = str(split)
    selected = ", ".join(f"{value} AS {role}" for role, value in values.items())
    stage.con.execute(f"INSERT INTO in_{raw.kind} BY NAME SELECT file, line, {selected} FROM {raw.name}")
    if raw.kind in ("items", "users") and facts:
        (stage.sheets if raw.kind == "items" else stage.user_sheets).append(raw)
    else:
        stage.con.execute(f"DROP TABLE {raw.name}")


def _taken_back(raw: Raw) -> list[int]:
    """Columns such as `qty_refunded`, by which the quantity is less."""
    free = set(raw.copied) - set(raw.roles.values()) if "quantity" in raw.roles else ()
    return sorted(n for n in free if is_called("taken back", raw.names[n]))


def _tell_guests_apart(stage: Stage, raw: Raw) -> None:
    """Guests have no id, or share one such as 0. Each goes by their email address or their browser's id."""
    user = raw.cell("user")
    for n in raw.copied:
        is_stand_in = is_called("stand-in", raw.names[n]) and rank(raw.kind, "user", raw.names[n]) is not None
        if is_stand_in and n not in raw.roles.values():
            shared = f"""SELECT {user} FROM {raw.name} WHERE lower({user}) IN {_GUESTS}
                GROUP BY 1 HAVING count(DISTINCT lower(c{n})) > 1"""
            stage.con.execute(f"UPDATE {raw.name} SET {user} = NULL WHERE {user} IN ({shared})")
            _fill_ids(stage, raw, "user", n)


def _name_uncoded_items(stage: Stage, raw: Raw) -> None:
    """Where several products have no code, they go by their names. A lone "Tip" or "Shipping" is no item."""
    item, user = raw.cell("item"), raw.cell("user")
    for n in raw.copied if raw.ask(f"count({item}) < count(*)") else ():
        if all(rank(raw.kind, role, raw.names[n]) is not None for role in ("item", "name")):
            # One customer's line may read "Repair for Jane Doe".
            names = f"""SELECT c{n} FROM {raw.name} WHERE {item} IS NULL AND regexp_matches(c{n}, '\\pL')
                GROUP BY 1 HAVING min({user}) < max({user})"""
            if stage.count(f"({names})") >= _FEWEST_UNCODED:
                _fill_ids(stage, raw, "item", n, f"key IN ({names})")


def _fill_ids(stage: Stage, raw: Raw, role: str, stand_in: int, where: str = "true") -> None:
    """A row without an id takes the one id that other rows with its stand-in have, or else the stand-in."""
    cell, other = raw.cell(role), f"c{stand_in}"
    ids = f"""SELECT {other} AS key, coalesce(if(min({cell}) = max({cell}), min({cell}), NULL), key) AS id
        FROM {raw.name} GROUP BY key HAVING {where}"""
    fill = f"UPDATE {raw.name} SET {cell} = id FROM ({ids}) WHERE {cell} IS NULL AND {other} = key"
    if raw.ask(f"count({cell}) < count(*)") and (rows := scalar(stage.con, fill)):
        stage.report.findings.append(
            f"{raw.table.label}: {role}s without an id of their own go by {raw.names[stand_in]!r} "
            f"({spell_rows(rows)})."
        )


def _add_month_and_year(raw: Raw) -> list[int]:
    """Make a date of a column of days, and return the positions of its year and month."""
    if not (parts := date_parts(raw.names)) or raw.roles.get("timestamp") != parts[2]:
        return []
    year, month, day = (f"c{n}" for n in parts)
    raw.con.execute(f"UPDATE {raw.name} SET {day} = {year} || '-' || {month} || '-' || {day}")
    return parts[:2]


def _add_clock(raw: Raw) -> int | None:
    """Join a column of clock times to a column of bare dates, and return its position."""
    clocks = [
        n for n in raw.copied if _CLOCK_NAME.fullmatch(plain(raw.names[n])) and n not in raw.roles.values()
    ]
    if "timestamp" not in raw.roles or not clocks:
        return None
    date = raw.cell("timestamp")
    is_date = f"regexp_matches({date}, '{SPELLED_DATE}') AND NOT contains({date}, ':')"
    for n in clocks:
        is_clock = f"regexp_full_match(c{n}, '(?i)[0-9]{{1,2}}:[0-9:.]+( ?[ap]m)?')"
        if raw.ask(f"avg(({is_date} AND {is_clock})::INTEGER) > 0.9"):
            raw.con.execute(
                f"UPDATE {raw.name} SET {date} = {date} || ' ' || c{n} WHERE {is_date} AND {is_clock}"
            )
            return n
    return None


def _account_for_joined(stage: Stage, raw: Raw) -> None:
    kind, key = _SIDE_KINDS[raw.kind], canonical(f"c{raw.joins[0].key}")
    wanted = " UNION ".join(
        f"SELECT {canonical(f'c{join.reference}')} FROM {join.main.name}" for join in raw.joins
    )
    stage.set_aside(
        raw.name,
        f"({key} IN ({wanted})) IS NOT TRUE",
        f"no row of {raw.joins[0].main.table.label} refers to it",
    )
    stage.kept[kind] = stage.kept.get(kind, 0) + raw.ask(f"count(DISTINCT {key})")
    stage.con.execute(f"DROP TABLE {raw.name}")


def _set_misfits_aside(stage: Stage, raw: Raw) -> None:
    table, header = raw.table, raw.header
    own = {role: n for role, n in raw.roles.items() if n < len(header.names)}
    # An item's row may end early. Elsewhere a missing cell may have shifted the others.
    needed = (
        own["item"] if raw.kind == "items" else max(n for role, n in own.items() if role not in _TRAILING)
    )
    ragged = stage.set_aside(raw.name, "overflows", table.unreadable)
    ragged += stage.set_aside(raw.name, f"cells <= {needed}", "has too few cells")
    if ragged > max(_MOST_RAGGED * raw.rows, 5) or 0 < ragged == raw.rows:
        line = scalar(
            stage.con, f"SELECT min(line) FROM aside WHERE file = {raw.file} AND line > {header.line}"
        )
        fault = (
            f"do not have the {len(header.names)} cells of the header (read as {table.format}). A cell that "
            "holds the separator, as a decimal comma does, must be in quotes."
            if table.names is None
            else f"cannot be read as {table.format}: each {table.unreadable}."
        )
        raise KgexplainError(f"{table.label}: {ragged:,} of {raw.rows:,} rows, first line {line}, {fault}")
    if header.line:
        same = " AND ".join(f"c{n} = {literal(header.names[n])}" for n in own.values())
        stage.set_aside(raw.name, same, "repeats the header")


def _continue_orders(stage: Stage, raw: Raw) -> None:
    """Some exports say who ordered, when, and what became of it on an order's first line only."""
    orders = [n for n in raw.copied if is_called("order", raw.names[n]) and n not in raw.roles.values()]
    if not orders and raw.names[0] == "Name" and 0 in raw.copied and raw.share(0, "{} LIKE '#%'") > 0.8:
        orders = [0]  # Shopify's order number
    blank = [raw.cell(role) for role in ("user", "timestamp") if role in raw.roles]
    blank += [f"c{n}" for n in raw.statuses]
    if not orders or not (blank := [cell for cell in blank if raw.ask(f"count({cell}) < count(*)")]):
        return
    for cell in blank:
        # A value that some order has on a later line belongs to the line, as a return does.
        heads = f"""SELECT c{orders[0]} AS key, any_value({cell}) AS value,
                count({cell}) = 1 AND arg_min({cell} NOT NULL, line) AS leads
            FROM {raw.name} WHERE c{orders[0]} NOT NULL GROUP BY key
            HAVING count({cell}) > 0 AND count(*) > 1 AND count(DISTINCT {raw.cell("user")}) <= 1"""
        if scalar(stage.con, f"SELECT avg(leads::INTEGER) > 0.9 FROM ({heads})"):
            stage.con.execute(
                f"UPDATE {raw.name} SET {cell} = value FROM ({heads}) WHERE leads AND key = c{orders[0]}"
            )


def _complete_items(stage: Stage, raw: Raw) -> None:
    label = raw.table.label
    if "name" in raw.roles and raw.ask(f"count({raw.cell('item')}) < count(*)"):
        stage.con.execute(f"""
            UPDATE {raw.name} SET {raw.cell("item")} = {raw.cell("name")}
            WHERE {raw.cell("item")} IS NULL AND {raw.cell("name")} IN (SELECT item FROM in_interactions)""")
    if group := inherit(raw):
        stage.report.findings.append(
            f"{label}: variants take their blank cells from their product, by {group!r}."
        )
    if not raw.log or (name := raw.roles.get("name")) is None:
        return
    if "name" in raw.header.chosen and raw.log.judge(f"c{name}", raw.names[name]) is Verdict.PERSON:
        stage.report.warn(
            f"{label}: the items are named by {raw.names[name]!r}, as chosen, but {Verdict.PERSON.value}. "
            "These names will show in explanations and exports."
        )
    else:
        personal = [n for n in raw.copied if n in raw.personal or is_called("personal", raw.names[n])]
        raw.log.clean_names(f"c{name}", [f"c{n}" for n in personal])


def _set_incomplete_aside(stage: Stage, raw: Raw) -> None:
    required = [role for role in KINDS[raw.kind][0] if role != "name"]
    for role in required:
        if stage.set_aside(raw.name, f"{raw.cell(role)} IS NULL", f"has no {role}") and not stage.count(
            raw.name
        ):
            raise KgexplainError(
                f"{raw.table.label}: the column {raw.columns[role]!r} is empty, so no row has a {role}."
            )
    if raw.kind == "interactions":
        ids = " OR ".join(f"contains({raw.cell(role)}, chr(10))" for role in required)
        stage.set_aside(raw.name, ids, "an id runs over several lines: a quote may be unclosed")
    first = f"c{min(raw.roles[role] for role in required)}"
    last = scalar(
        stage.con, f"SELECT (line, {first}) FROM {raw.name} WHERE line = (SELECT max(line) FROM {raw.name})"
    )
    is_total = last and last[1].lower().rstrip(":") in ("total", "totals", "grand total", "sum")
    if is_total and raw.ask(f"bool_and(line = {last[0]}) FILTER ({first} = {literal(last[1])})"):
        stage.set_aside(raw.name, f"line = {last[0]}", "is a row of totals")


def _read_role(stage: Stage, raw: Raw, role: str) -> str:
    """SQL for a column's values. A rating or time that cannot be read is unknown, and the row stays."""
    cells = raw.cells(raw.roles[role])
    if role == "status":
        return f"coalesce({', '.join(read_status(raw.cells(n)) for n in raw.statuses)})"
    if role == "event" and (types := outcomes(cells.name)):
        low = f"lower({cells.cell})"
        return (
            f"CASE WHEN {low} IN {YES} THEN '{types[0]}' WHEN {low} IN {NO} THEN '{types[1]}' ELSE {low} END"
        )
    if role == "event":
        return f"lower({cells.cell})"
    readers = {"timestamp": cells.seconds, "split": cells.split, "quantity": cells.number}
    readers["rating"] = lambda: read_rating(cells)
    if role not in readers:
        return cells.cell
    if role == "split" and (stage.options.split not in (None, "given") or stage.options.cutoff is not None):
        return "NULL"
    value = readers[role]()
    if first := cells.first(f"{value} IS NULL"):
        unread = f"{cells.rows} WHERE {cells.cell} IS NOT NULL AND {value} IS NULL"
        count = stage.count(unread)
        found = f"{cells.quote(first)} cannot be read as a {role} ({count:,} such in all)."
        if role == "split" and count > max(5, stage.count(cells.rows) / 100):
            anew = Hint("split the rows anew", "split", ("random",))
            raise AmbiguousError(f"{found} Write train, valid or test.", anew)
        stage.report.warn(found if role == "split" else f"{found} It counts as unknown.")
        stage.report.unread_cells += count
        listed = f"file, line, 'its {role} cannot be read', left({cells.cell}, 80)"
        stage.con.execute(f"INSERT INTO unread SELECT {listed} FROM {unread}")
    for n in _taken_back(raw) if role == "quantity" else ():
        value = f"if({value} > 0, greatest({value} - coalesce(abs({raw.cells(n).number()}), 0), 0), {value})"
    return value
