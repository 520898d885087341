"""From interaction rows to distinct pairs: the rating threshold, minimum counts and the split."""

from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import EXAMPLES
from kgexplain.data.schema import SPLIT_NAME
from kgexplain.data.sql import id_order, scalar
from kgexplain.errors import KgexplainError

_PRIME = 2**31 - 1
_HELD_OUT = 0.1  # the share of a user's rows for validation, and again for test


def filter_interactions(stage: Stage) -> None:
    """Set aside what the options exclude, and settle how the rest is split."""
    options = stage.options
    method = stage.report.split_method = _split_method(stage)
    if method == "given":
        stage.set_aside("in_interactions", "split IS NULL", "the split is not train, valid or test")
    elif method != "random":
        stage.set_aside("in_interactions", "timestamp IS NULL", "no readable time to split by")
    if options.min_rating is not None:
        if not stage.has("interactions", "rating"):
            raise KgexplainError(
                "A rating threshold needs a rating column, and the interactions have none. "
                "Name it with --column rating=COLUMN."
            )
        stage.set_aside("in_interactions", "rating IS NULL", "no readable rating")
        threshold = float(options.min_rating)
        stage.set_aside("in_interactions", f"rating < {threshold!r}::DOUBLE", f"rated below {threshold:g}")
    elif dislikes := stage.count("in_interactions WHERE rating <= 0"):
        stage.report.warnings.append(
            f"{dislikes:,} rows have a rating of zero or less and count as positives. "
            "If they are dislikes, set a rating threshold (--min-rating)."
        )
    while _drop_rare(stage, "user", "item", options.min_user_count) + _drop_rare(
        stage, "item", "user", options.min_item_count
    ):
        pass  # dropping an item can leave a user short, and the reverse
    _require_training_rows(stage)


def store_interactions(stage: Stage) -> None:
    """Fill `users`, `items` (as yet without names) and `interaction_idx`."""
    con, report = stage.con, stage.report
    for role in ("user", "item"):
        con.execute(f"""
            INSERT INTO {role}s (idx, id) SELECT row_number() OVER (ORDER BY {id_order("id")}) - 1 AS idx, id
            FROM (SELECT DISTINCT {role} AS id FROM in_interactions) ORDER BY idx""")
    con.execute("""
        CREATE TEMP TABLE indexed AS SELECT u.idx AS user, i.idx AS item, split, rating, timestamp
        FROM in_interactions x JOIN users u ON u.id = x.user JOIN items i ON i.id = x.item;
        DROP TABLE in_interactions;
        CREATE TEMP TABLE pairs AS
        SELECT user, item, min(split) AS split, max(split) AS last_split, max(rating) AS rating,
            min(timestamp) AS timestamp
        FROM indexed GROUP BY user, item;
        DROP TABLE indexed""")
    stage.progress(0.7, "Splitting")
    if report.split_method == "given":
        _report_overlaps(stage)
    rows = "pairs" if report.split_method == "given" else _split_pairs(stage)
    ordered = f"SELECT user, item, split, rating, timestamp FROM {rows} ORDER BY user, item"
    stage.kept["interactions"] = scalar(con, f"INSERT INTO interaction_idx {ordered}")
    con.execute("DROP TABLE pairs")
    sizes = con.execute(f"SELECT {SPLIT_NAME.format('split')}, count(*) FROM interaction_idx GROUP BY split")
    report.splits = {"train": 0, "valid": 0, "test": 0} | dict(sizes.fetchall())


def _split_method(stage: Stage) -> str:
    given = stage.has("interactions", "split")
    method = stage.options.split or ("given" if given else "random")
    needed = {"given": "split", "random": "user"}.get(method, "timestamp")
    if not stage.has("interactions", needed):
        raise KgexplainError(
            f"The {method} split needs a {needed} column, and the interactions have none. "
            f"Name it with --column {needed}=COLUMN, or choose the random split."
        )
    if given and method != "given":
        stage.report.warnings.append(f"The data's own split was replaced by a {method} one, as asked.")
    return method


def _drop_rare(stage: Stage, role: str, other: str, least: int) -> int:
    if least <= 1:
        return 0
    rare = f"SELECT {role} FROM in_interactions GROUP BY {role} HAVING count(DISTINCT {other}) < {int(least)}"
    return stage.set_aside(
        "in_interactions", f"{role} IN ({rare})", f"the {role} has fewer than {least} {other}s"
    )


def _require_training_rows(stage: Stage) -> None:
    given = stage.report.split_method == "given"
    if stage.count("in_interactions WHERE split = 0" if given else "in_interactions"):
        return
    causes = "".join(
        f" {rows.file}: {rows.count:,} set aside from line {rows.lines[0]} on, {rows.reason}."
        for rows in stage.rows_set_aside()
        if rows.table == "interactions"
    )
    files = ", ".join(file.file for file in stage.report.files if file.table == "interactions")
    raise KgexplainError(f"No rows of {files} are left to train on.{causes}")


def _report_overlaps(stage: Stage) -> None:
    overlaps = (
        "pairs p JOIN users u ON u.idx = p.user JOIN items i ON i.idx = p.item WHERE split < last_split"
    )
    stage.con.execute(f"""
        INSERT INTO split_overlaps
        SELECT u.id AS user, i.id AS item, {SPLIT_NAME.format("split")} AS kept_in,
            {SPLIT_NAME.format("last_split")} AS also_in
        FROM {overlaps} ORDER BY p.user, p.item""")
    stage.report.overlap_count = stage.count("split_overlaps")
    stage.report.overlaps = (
        stage.con.sql(f"FROM split_overlaps LIMIT {EXAMPLES}").to_arrow_table().to_pylist()
    )


def _split_pairs(stage: Stage) -> str:
    """SQL for the pairs with each user's latest or randomly drawn rows held out, and one always left.

    Chance comes from hashes of the seed and the ids, so the order of the input does not matter.
    """
    method = stage.report.split_method

    def draw(salt: str) -> str:
        # The digest modulo `_PRIME - 1`, by halves, since 128-bit division is slow.
        digest, modulus = f"md5_number('{int(stage.options.seed)}:{salt}:' || id)", _PRIME - 1
        high, low = (
            f"(({half})::UBIGINT % {modulus})::BIGINT"
            for half in (f"{digest} >> 64", f"{digest} & {2**64 - 1}::UHUGEINT")
        )
        return f"(({high} * {2**64 % modulus} + {low}) % {modulus} + 1)"

    def share(salt: str) -> str:
        # Rounded up or down by chance, so that users with few rows are held out in proportion too.
        return "1" if method == "leave-last-out" else f"floor(n * {_HELD_OUT} + {draw(salt)} / {_PRIME})"

    order = f"{'' if method == 'random' else 'timestamp DESC, '}u.draw * i.draw % {_PRIME}, item"
    # One sort and the row's number in it; a window for each user takes twice as long.
    stage.con.execute(f"""
        CREATE TEMP TABLE quotas AS
        SELECT idx, {draw("user")} AS draw, (sum(n) OVER (ORDER BY idx) - n)::BIGINT AS start,
            least({share("test")}, n - 1)::INTEGER AS tests,
            least(tests + {share("valid")}, n - 1)::INTEGER AS held_out
        FROM users JOIN (SELECT user AS idx, count(*) AS n FROM pairs GROUP BY user) USING (idx);
        CREATE TEMP TABLE item_draws AS SELECT idx, {draw("item")} AS draw FROM items;
        CREATE OR REPLACE TEMP TABLE pairs AS SELECT user, item, rating, timestamp
        FROM pairs JOIN quotas u ON u.idx = user JOIN item_draws i ON i.idx = item ORDER BY user, {order}""")
    return """(
        SELECT pairs.*,
            (pairs.rowid < start + tests)::TINYINT + (pairs.rowid < start + held_out)::TINYINT AS split
        FROM pairs JOIN quotas ON idx = user)"""
