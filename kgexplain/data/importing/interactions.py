"""From interaction rows to the log of events: overlaps, thresholds, weights, repeats and the split."""

from kgexplain.data.importing.catalogue import store_vocabularies
from kgexplain.data.importing.events import settle_types, undo_purchases
from kgexplain.data.importing.ratings import settle_ratings
from kgexplain.data.importing.splitting import CLOCK_FROM, DAY, asked_method, split_events
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import EXAMPLES, spell_rows
from kgexplain.data.schema import KEPT_INPUT, RETURN, SPLIT_NAME, TABLES
from kgexplain.data.sql import scalar
from kgexplain.errors import Hint, KgexplainError

# Repeats are recommended where this share of events, and this many, are a return to an item on a later day.
_REPEAT_SHARE, _FEWEST_REPEATS = 0.1, 3


def store_events(stage: Stage) -> None:
    """Fill `users`, `items` (as yet without names), `event_types`, `event_idx` and `traits`."""
    con, report = stage.con, stage.report
    method = asked_method(stage)
    con.execute("INSERT INTO traits (repeats) VALUES (false)")
    if method == "given":
        stage.set_aside("in_interactions", "split IS NULL", "the split is not train, valid or test")
    elif method in ("time", "leave-last-out"):
        stage.set_aside("in_interactions", "timestamp IS NULL", "no readable time to split by")
    weight = _weigh(stage, method)
    _filter(stage, weight)
    _require_training_rows(stage, f"{weight} > 0" + " AND split = 0" * (method == "given"))
    store_vocabularies(stage)
    filled = _index_rows(stage, weight)
    report.events = stage.count("log WHERE weight <> 0")
    report.counts["interactions"] = stage.count("(SELECT DISTINCT user, item FROM log WHERE weight <> 0)")
    _settle_repeats(stage)
    stage.progress(0.7, "Splitting")
    # Where times do not say, a dislike comes last.
    keys = [
        "user",
        "timestamp NULLS FIRST",
        "item",
        "split",
        "weight DESC",
        "rating",
        "quantity",
        "kind",
        "undone",
    ]
    order = ", ".join(key for key in keys if key.split()[0] in filled)
    rows = f"SELECT {', '.join(filled)} FROM {split_events(stage, method)} ORDER BY {order}"
    stage.kept["interactions"] = scalar(con, f"INSERT INTO event_idx BY NAME {rows}")
    con.execute("DROP VIEW log; DROP TABLE indexed")
    _report_splits(stage)


def _index_rows(stage: Stage, weight: str) -> list[str]:
    """Make the view `log`, shaped like `event_idx`, and return its filled columns. Only they take memory."""
    sources = {"kind": "event", "undone": "status"} | {
        name: name for name in ("rating", "timestamp", "quantity")
    }
    rows = """in_interactions x JOIN users u ON u.id = x.user JOIN items i ON i.id = x.item
        LEFT JOIN event_types t ON t.id = x.event"""
    cells = {"user": "u.idx", "item": "i.idx", "split": "split", "weight": weight}
    for name, source in sources.items():
        if scalar(stage.con, f"SELECT count({source}) FROM in_interactions"):
            cells[name] = "t.idx" if name == "kind" else source
    types = TABLES["event_idx"]
    stage.con.execute(f"""
        CREATE TEMP TABLE indexed AS
        SELECT {", ".join(f"({cell})::{types[name]} AS {name}" for name, cell in cells.items())} FROM {rows};
        DROP TABLE in_interactions;
        CREATE TEMP VIEW log AS
        SELECT {", ".join(name if name in cells else f"NULL::{types[name]} AS {name}" for name in types)}
        FROM indexed""")
    return list(cells)


def _weigh(stage: Stage, method: str | None) -> str:
    """Settle what the rows mean, and return SQL for a row's weight."""
    by_type = settle_types(stage)
    _merge_overlaps(stage, method)
    is_dislike = settle_ratings(stage)
    undo_purchases(stage)
    # A low rating holds even if the item went back.
    return f"""(CASE WHEN {by_type} = 0 THEN 0 WHEN {is_dislike} THEN -1
        WHEN status IS NULL THEN {by_type} ELSE 0 END)"""


def _merge_overlaps(stage: Stage, method: str | None) -> None:
    """An event that stands in several files counts once, as the newest of them has it.

    Equal rows within one file are several events: a pair stays as often as the fullest file has it.
    """
    files = [file for file in stage.report.files if file.table == "interactions"]
    part = "split" if method == "given" else "NULL"
    shared = f"(SELECT 1 FROM in_interactions GROUP BY {part}::TINYINT HAVING min(file) < max(file))"
    if len(files) == 1 or not stage.count(shared):
        return
    typed = all("event" in file.columns for file in files)
    key = f"user, item, timestamp, {part}::TINYINT, status IS DISTINCT FROM {RETURN}" + ", event" * typed
    newest_first = f"{stage.is_carried}, file DESC"
    merged = scalar(
        stage.con,
        f"""DELETE FROM in_interactions WHERE rowid IN (
            SELECT row FROM (
                SELECT *, rowid AS row, row_number() OVER (PARTITION BY file, {key} ORDER BY line) AS nth
                FROM in_interactions)
            QUALIFY row_number() OVER (PARTITION BY {key}, nth ORDER BY {newest_first}) > 1)""",
    )
    if merged:
        stage.report.findings.append(
            f"What stands in several files or versions counts once ({spell_rows(merged)})."
        )
        tally = "SELECT event, count(*) FROM in_interactions GROUP BY event"
        rows = dict(stage.con.execute(tally).fetchall())
        for kind in stage.report.event_types:
            kind.rows = rows.get(kind.name, 0)


def _filter(stage: Stage, weight: str) -> None:
    """Set aside what the rating threshold and the minimum counts exclude."""
    options = stage.options
    for name in ("min_rating", "dislike_below"):
        if getattr(options, name) is not None and not stage.has("interactions", "rating"):
            raise KgexplainError(
                "A rating threshold needs a rating column, and the interactions have none.",
                Hint("name the rating column", "columns"),
            )
    if options.min_rating is not None:
        threshold = float(options.min_rating)
        _drop(stage, "rating IS NULL", "no readable rating")
        _drop(stage, f"rating < {threshold!r}::DOUBLE", f"rated below {threshold:g}")
    while _drop_rare(stage, "user", "item", options.min_user_count, weight) + _drop_rare(
        stage, "item", "user", options.min_item_count, weight
    ):
        pass  # dropping an item can leave a user short, and the reverse


def _drop_rare(stage: Stage, role: str, other: str, least: int, weight: str) -> int:
    if least <= 1:
        return 0
    few = f"count(DISTINCT {other}) FILTER ({weight} <> 0) < {int(least)}"
    rare = f"{role} IN (SELECT {role} FROM in_interactions GROUP BY {role} HAVING {few})"
    columns = ", ".join(KEPT_INPUT["rare_events"])
    stage.con.execute(f"INSERT INTO rare_events SELECT {columns} FROM in_interactions WHERE {rare}")
    return _drop(stage, rare, f"the {role} has fewer than {least} {other}s")


def _drop(stage: Stage, condition: str, reason: str) -> int:
    stage.con.execute(f"INSERT INTO filtered SELECT DISTINCT item FROM in_interactions WHERE {condition}")
    return stage.set_aside("in_interactions", condition, reason)


def _require_training_rows(stage: Stage, condition: str) -> None:
    if stage.count(f"in_interactions WHERE {condition}"):
        return
    causes = "".join(
        f" {rows.file}: {rows.count:,} set aside from line {rows.lines[0]} on, {rows.reason}."
        for rows in stage.rows_set_aside()
        if rows.table == "interactions"
    )
    weights = [f"{kind}." for kind in stage.report.event_types]
    files = ", ".join(file.file for file in stage.report.files if file.table == "interactions")
    raise KgexplainError(
        " ".join([f"No rows of {files} are left to train on.{causes}", *stage.report.findings, *weights])
    )


def _settle_repeats(stage: Stage) -> None:
    report, again, share = stage.report, 0, 0.0
    extra = report.events - report.counts["interactions"]
    strongest = "log WHERE timestamp IS NOT NULL AND weight = (SELECT max(weight) FROM log)"
    if extra and extra >= _REPEAT_SHARE * stage.count(strongest):
        # Only the strongest events tell: looking at a fridge twice is no sign of wanting a second.
        day = f"if(timestamp < {CLOCK_FROM}, timestamp, floor(timestamp / {DAY}))"
        visits, pairs = scalar(
            stage.con,
            f"""SELECT (coalesce(sum(days), 0), count(*)) FROM (
                SELECT count(DISTINCT {day}) AS days
                FROM {strongest}
                GROUP BY user, item, kind)""",
        )
        again, share = visits - pairs, (visits - pairs) / max(visits, 1)
    if stage.options.repeats is not None:
        report.repeats, why = stage.options.repeats, "as asked"
    else:
        report.repeats = share >= _REPEAT_SHARE and again >= _FEWEST_REPEATS
        why = (
            f"since {f'{share:.0%} of' if report.repeats else 'few'} events return to an item on a later day"
        )
        if not extra:
            why = "since no user has an item twice"
        elif not stage.has("interactions", "timestamp"):
            why = f"since without times a repeated pair may be a copy ({spell_rows(extra)})"
    stage.con.execute(f"UPDATE traits SET repeats = {report.repeats}")
    report.findings.append(
        f"Items that a user has are {'' if report.repeats else 'not '}recommended again, {why}."
    )


def _report_splits(stage: Stage) -> None:
    """Count events where repeats are recommended. Else a pair counts once, in its earliest split."""
    con, report = stage.con, stage.report
    merges = not report.repeats and report.events > report.counts["interactions"]
    rows = "event_idx WHERE weight <> 0"
    if merges:  # only pairs with a held-out row are grouped; the others are for training
        rows = f"""(SELECT min(split) AS split FROM (FROM {rows})
            SEMI JOIN (FROM {rows} AND split > 0) USING (user, item) GROUP BY user, item)"""
    sizes = con.execute(f"SELECT {SPLIT_NAME.format('split')}, count(*) FROM {rows} GROUP BY split")
    report.splits = {"train": 0, "valid": 0, "test": 0} | dict(sizes.fetchall())
    if merges:
        report.splits["train"] = (
            report.counts["interactions"] - report.splits["valid"] - report.splits["test"]
        )
    if not (merges and report.split_method == "given"):
        return
    con.execute(f"""
        INSERT INTO split_overlaps
        SELECT u.id AS user, i.id AS item, {SPLIT_NAME.format("earliest")}, {SPLIT_NAME.format("latest")}
        FROM (SELECT user, item, min(split) AS earliest, max(split) AS latest FROM event_idx WHERE weight <> 0
            GROUP BY user, item HAVING earliest < latest) p
        JOIN users u ON u.idx = p.user JOIN items i ON i.idx = p.item ORDER BY p.user, p.item""")
    report.overlap_count = stage.count("split_overlaps")
    report.overlaps = con.sql(f"FROM split_overlaps LIMIT {EXAMPLES}").to_arrow_table().to_pylist()
