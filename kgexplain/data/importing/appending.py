"""Carrying a dataset's current version into an import, as one more set of input tables."""

import re
from typing import Any

from kgexplain.data.importing.loading import column_choices
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.reading.names import KINDS, candidates, plain, rank, roles_of
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import FileRead
from kgexplain.data.schema import KEPT_INPUT, RETURNED
from kgexplain.data.sql import Connection, scalar
from kgexplain.data.store import DatasetInfo, check_unchanged, open_file
from kgexplain.errors import Hint, KgexplainError

EARLIER = "the earlier version"
_MANY_ITEMS = 20  # if none of this many is known, the new file probably spells its ids differently
_EVENTS = f"""
    SELECT * REPLACE (nullif(status, {RETURNED}) AS status) FROM (
        SELECT u.id AS user, i.id AS item, split, rating, timestamp, quantity, t.id AS event, undone AS status
        FROM event_idx x JOIN users u ON u.idx = x.user JOIN items i ON i.idx = x.item
        LEFT JOIN event_types t ON t.idx = x.kind
        UNION ALL BY NAME FROM rare_events)"""
_TABLES = {
    "triples": "FROM triples",
    "links": "FROM links",
    "items": "SELECT id AS item, nullif(name, id) AS name FROM items",
    "relations": "SELECT id AS relation, name FROM relations WHERE name <> id",
    "users": "SELECT id AS user FROM users WHERE idx IN (SELECT user FROM attribute_idx) "
    "OR idx NOT IN (SELECT user FROM event_idx)",
}
# Format 1 kept no options, but its report names the thresholds that removed a row.
_THRESHOLDS = {
    "min_rating": (r"rated below (\S+)", float),
    "min_user_count": (r"the user has fewer than (\d+) items", int),
    "min_item_count": (r"the item has fewer than (\d+) users", int),
}


def carried_options(earlier: DatasetInfo, given: dict[str, Any]) -> dict[str, Any]:
    """The earlier version's options, overruled by those given now. Columns carry over as hints instead."""
    report = earlier.report
    options = {name: value for name, value in report.options.items() if name != "columns"}
    if earlier.format == 1:
        for name, (reason, number) in _THRESHOLDS.items():
            for rows in report.set_aside:
                if match := re.fullmatch(reason, rows.reason):
                    options[name] = number(match[1])
        if report.split_method in ("time", "leave-last-out"):
            options["split"] = report.split_method
    if given.keys() & {"split", "cutoff"}:
        options |= {"split": None, "cutoff": None}
    weights = {**options.get("event_weights", {}), **given.get("event_weights", {})}
    return options | given | {"event_weights": weights}


def carried_columns(earlier: DatasetInfo) -> dict[str, dict[str, Any]]:
    """By kind of table, the column that had each role, or nothing where one was left out."""
    strict, loose = column_choices(earlier.report.options.get("columns", {}))
    loose = {role: choice for role, choice in loose.items() if not choice.isdecimal()}
    hints: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
    for file in earlier.report.files:
        if earlier.format == 1 and file.table == "interactions":
            left_out = [role for role in ("rating", "timestamp") if candidates(file.table, role, file.unused)]
            hints[file.table] |= {role: "" for role in left_out if role not in file.columns}
        if file.file != EARLIER and file.table in hints:
            hints[file.table] |= file.columns
    for kind, columns in hints.items():
        columns |= {role: loose[role] for role in roles_of(kind) if role in loose} | strict.get(kind, {})
    return hints


def carry_over(stage: Stage, earlier: DatasetInfo) -> None:
    """Add the earlier version's rows to the loaded ones."""
    files, stage.first_carried = earlier.report.files, len(stage.report.files)
    stage.report.options["columns"] = {
        kind: hints | next((f.columns for f in stage.report.files if f.table == kind), {})
        for kind, hints in stage.column_hints.items()
    }
    if earlier.report.layout != "tables" or any(file.table == "entities" for file in files):
        stage.shared_ids = True
        stage.report.options.setdefault("numeric_tails", "items")
    columns = {role: name for f in files if f.table == "interactions" for role, name in f.columns.items()}
    if earlier.report.split_method != "given":
        columns.pop("split", None)
    has_links = stage.has("links") or any(file.table == "links" for file in files)
    check_unchanged(earlier)
    with open_file(earlier.path, earlier.name) as con:
        _carry_table(stage, con, "interactions", _EVENTS, columns)
        for kind, query in _TABLES.items():
            if kind == "links" and not has_links:  # they follow from the ids again
                continue
            _carry_table(stage, con, kind, query, {})
        _copy(stage, con, "made_names", "SELECT id AS entity, name FROM entities WHERE name <> id")
        attributes = "SELECT id AS user, attribute, value FROM attribute_idx JOIN users ON idx = user"
        _copy(stage, con, "in_attributes", attributes)
        _copy(stage, con, "item_cells", f"SELECT {', '.join(KEPT_INPUT['item_cells'])} FROM item_cells")
    _check_fit(stage, earlier, "timestamp" in columns)
    if "split" in columns:
        _extend_given_split(stage)


def drop_outdated_facts(stage: Stage) -> None:
    """What an item table now says of an item replaces what an earlier one said under the same relation."""
    if stage.first_carried is None or not stage.sheets:
        return
    stage.con.execute(f"""
        DELETE FROM in_triples WHERE {stage.is_carried} AND starts_with(tail, relation || ':')
            AND (head, relation) IN (
                SELECT (coalesce(entity, item), relation) FROM (
                    SELECT item, relation FROM item_facts
                    UNION SELECT item, relation FROM in_items, (SELECT DISTINCT relation FROM item_facts)
                    WHERE NOT {stage.is_carried}) LEFT JOIN in_links USING (item))""")
    # An item that lost its only facts gets its entity anew, under the same id.
    stage.con.execute(f"""
        DELETE FROM in_links WHERE {stage.is_carried}
            AND entity NOT IN (SELECT unnest([head, tail]) FROM in_triples)""")


def _carry_table(stage: Stage, con: Connection, kind: str, query: str, columns: dict[str, str]) -> None:
    numbered = f"SELECT {len(stage.report.files)} AS file, row_number() OVER () AS line, * FROM ({query})"
    if rows := _copy(stage, con, f"in_{kind}", numbered):
        stage.report.files.append(FileRead(kind, EARLIER, "dataset", rows, columns, []))


def _copy(stage: Stage, con: Connection, table: str, query: str) -> int:
    stage.con.register("carried", con.sql(query).to_arrow_reader())
    rows = scalar(stage.con, f"INSERT INTO {table} BY NAME FROM carried")
    stage.con.unregister("carried")
    return rows


def _extend_given_split(stage: Stage) -> None:
    """New rows that name no split are for training, unless they repeat an earlier row."""
    for number, file in enumerate(stage.report.files):
        if file.table == "interactions" and "split" not in file.columns:
            stage.con.execute(f"""
                UPDATE in_interactions x SET split = coalesce((
                    SELECT min(split) FROM in_interactions y WHERE y.file >= {stage.first_carried}
                        AND y.user = x.user AND y.item = x.item
                        AND y.timestamp IS NOT DISTINCT FROM x.timestamp
                ), 0) WHERE file = {number}""")
            if stage.options.split in (None, "given") and stage.options.cutoff is None:
                stage.report.warn(
                    f"{file.file} names no split, so its rows are for training, and the held-out rows stay "
                    "the earlier ones.",
                    Hint("hold out new rows", "split", ("latest", "random")),
                )


def _require_lasting_ids(stage: Stage, number: int) -> None:
    """Where a user table said whose each order's customer id is, new ids alone would all be new users."""
    file, lasting = stage.report.files[number], stage.column_hints["users"].get("user") or ""
    if rank("users", "user", lasting) != 0 or plain(lasting) == plain(file.columns["user"]):
        return
    if not stage.count(f"in_interactions SEMI JOIN in_users USING (user) WHERE file = {number}"):
        raise KgexplainError(
            f"The dataset's users go by {lasting!r}, and {file.file} has only {file.columns['user']!r}. "
            "Its rows would count as new people's.",
            Hint("give the table that has both", "users"),
        )


def _check_fit(stage: Stage, earlier: DatasetInfo, dated: bool) -> None:
    """Refuse or name what would join the earlier rows wrongly."""
    for number, file in enumerate(stage.report.files[: stage.first_carried]):
        if file.table != "interactions":
            continue
        if dated and "timestamp" not in file.columns:
            stage.report.warn(
                f"{file.file} has no times, unlike the earlier version. Its rows count as the oldest, and "
                "those that overlap with earlier rows cannot be recognised.",
                Hint("name the timestamp column", "columns"),
            )
        _require_lasting_ids(stage, number)
        new = f"SELECT DISTINCT item FROM in_interactions WHERE file = {number}"
        if stage.count(f"({new})") >= _MANY_ITEMS and not stage.count(
            f"({new} INTERSECT SELECT item FROM in_items)"
        ):
            old = f"SELECT item FROM in_items WHERE {stage.is_carried}"
            found = (
                f"No item of {file.file} is in the dataset. Its items look like "
                f"{stage.examples(f'{new} ORDER BY 1')}, and the dataset's like {stage.examples(old)}."
            )
            if not stage.options.allow_unlinked:
                raise AmbiguousError(found, Hint("append it as it is", "allow_unlinked", (True,)))
            stage.report.warn(found)
    if earlier.format == 1:
        stage.report.findings.append(
            "The earlier version held each pair once, without its repeats, returns or event types. To have "
            "those, import the whole log again."
        )
