"""Which events are held out: those from a date on, each user's latest, or a random share."""

from dataclasses import dataclass
from datetime import UTC, datetime

from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import scalar
from kgexplain.errors import Hint, KgexplainError

DAY = 86_400  # seconds
CLOCK_FROM = 1e8  # smaller times are counters, such as week or order numbers
_PRIME = 2**31 - 1
_HELD_OUT = 0.1  # the share of rows for validation, and again for test
# Held-out rows stand for what comes next, so they reach no further than this.
_LONGEST_WINDOW, _MOST_LATEST = 28 * DAY, 3
_ENOUGH_SHARE, _FEWEST_USERS, _PLENTY_OF_USERS = 0.25, 50, 2000  # on both sides of a cutoff
_ASKED = {
    "given": "The data's own split is kept.",
    "random": "A random tenth of each user's rows is held out for test, and another for validation.",
    "time": "The latest tenth of each user's rows is held out for test, and the one before for validation.",
    "latest": f"Each user's latest rows (a tenth, at most {_MOST_LATEST}) are held out for test, and as many "
    "before them for validation.",
    "leave-last-out": "Each user's last row is held out for test, and the one before it for validation.",
}


@dataclass(frozen=True)
class _Cutoff:
    valid_from: float
    test_from: float
    active: int  # users with rows before a window and inside it, for the emptier window

    @property
    def sql(self) -> str:
        past = (
            f"(timestamp >= {time!r}::DOUBLE IS TRUE)::TINYINT" for time in (self.valid_from, self.test_from)
        )
        return " + ".join(past)


def asked_method(stage: Stage) -> str | None:
    """The method that the options or the data's own split settle. None leaves it to the times."""
    options, given = stage.options, stage.has("interactions", "split")
    method = options.split or ("cutoff" if options.cutoff is not None else "given" if given else None)
    needed = {"given": "split", "random": "user", None: "user"}.get(method, "timestamp")
    if not stage.has("interactions", needed):
        raise KgexplainError(
            f"The {method} split needs a {needed} column, and the interactions have none.",
            Hint(f"name the {needed} column", "columns"),
            Hint("do without it", "split", ("random",)),
        )
    if given and method != "given":
        stage.report.warnings.append(f"The data's own split was replaced by a {method} one, as asked.")
    return method


def split_events(stage: Stage, method: str | None) -> str:
    """Report the method and its reason, and return SQL for the table `log` with each row's split."""
    report, why = stage.report, ""
    rows, dated, varied = scalar(
        stage.con,
        "SELECT (count(*), count(timestamp), min(timestamp) < max(timestamp)) FROM log WHERE weight <> 0",
    )
    if method is None and not (varied and dated >= rows / 2):
        method, why = (
            "random",
            "Too few rows have times to order them by. " if dated else "There are no times. ",
        )
    if method in (None, "cutoff"):
        cutoff, users = _find_cutoff(stage), scalar(stage.con, "SELECT count(DISTINCT user) FROM log")
        active = f"{cutoff.active:,} of {users:,} users are active on both sides"
        if method or cutoff.active >= min(max(_ENOUGH_SHARE * users, _FEWEST_USERS), _PLENTY_OF_USERS):
            report.split_method = "cutoff"
            report.split_reason = (
                f"Rows from {spell_time(cutoff.test_from)} on are held out for test, and those from "
                f"{spell_time(cutoff.valid_from)} for validation: {active}."
            )
            return f"(SELECT * REPLACE ({cutoff.sql} AS split) FROM log)"
        method, why = "latest", f"One date for everybody would not do: only {active} of a late one. "
    assert method is not None
    report.split_method, report.split_reason = method, why + _ASKED[method]
    return "log" if method == "given" else _split_each_user(stage, method)


def spell_time(seconds: float) -> str:
    if not CLOCK_FROM <= seconds < 1e11:
        return f"time {seconds:.10g}"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")


def _find_cutoff(stage: Stage) -> _Cutoff:
    asked = stage.options.cutoff_time
    first, last = scalar(stage.con, "SELECT (min(timestamp), max(timestamp)) FROM log WHERE weight <> 0")
    if first is None or first == last:
        raise KgexplainError(
            "A cutoff needs rows at several times.", Hint("do without times", "split", ("random",))
        )
    if asked is not None and not first < asked <= last:
        raise KgexplainError(
            f"The cutoff {spell_time(asked)} leaves one side empty: the rows run from {spell_time(first)} "
            f"to {spell_time(last)}."
        )
    test_from = _window_before(stage, float("inf")) if asked is None else asked
    valid_from = _window_before(stage, test_from)
    active = scalar(
        stage.con,
        f"""SELECT least(count(*) FILTER (first < {valid_from!r} AND in_valid),
            count(*) FILTER (first < {test_from!r} AND last >= {test_from!r}))
        FROM (SELECT min(timestamp) AS first, max(timestamp) AS last,
                bool_or(timestamp >= {valid_from!r} AND timestamp < {test_from!r}) AS in_valid
            FROM log WHERE weight > 0 GROUP BY user)""",
    )
    return _Cutoff(valid_from, test_from, active)


def _window_before(stage: Stage, end: float) -> float:
    """When the last tenth of the rows before `end` begins, or their last four weeks if that is later."""
    rows = f"log WHERE weight <> 0 AND timestamp < '{end!r}'::DOUBLE"
    # A stray date far in the future must not decide where the log ends.
    first, (start, last) = scalar(
        stage.con, f"SELECT (min(timestamp), quantile_disc(timestamp, [{1 - _HELD_OUT}, 0.999])) FROM {rows}"
    )
    if start >= CLOCK_FROM and last - start >= 2 * DAY:
        start = max(start // DAY * DAY, last // DAY * DAY + DAY - _LONGEST_WINDOW)
    if start > first:
        return start
    second = scalar(stage.con, f"SELECT min(timestamp) FROM {rows} AND timestamp > {first!r}::DOUBLE")
    return min(end, first + 1) if second is None else second


def _split_each_user(stage: Stage, method: str) -> str:
    """Hold out each user's latest or randomly drawn turns, and always leave one.

    A turn is a pair's first event, or with repeats each of its times. Chance comes from hashes of the seed
    and the ids, so neither the order of the input nor that of the ids decides, even within one second.
    """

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
        tenth = f"floor(n * {_HELD_OUT} + {draw(salt)} / {_PRIME})"
        return {"leave-last-out": "1", "latest": f"least({tenth}, {_MOST_LATEST})"}.get(method, tenth)

    # Rows are held out in the order of (`early`, `chance`, item).
    events = "(SELECT *, coalesce(-timestamp, 'inf'::DOUBLE) AS early, 1 AS salt FROM log)"
    if method == "random":
        turn = "PARTITION BY user, item ORDER BY timestamp, weight, rating, quantity, kind, undone"
        salt = f"row_number() OVER ({turn}) * 48271 % {_PRIME}" if stage.report.repeats else "1"
        events = f"(SELECT *, 0 AS early, {salt} AS salt FROM log)"
    turns = f"(FROM {events} WHERE weight <> 0)"
    if stage.report.events > stage.report.counts["interactions"]:
        group = "user, item, salt" + ", early" * stage.report.repeats
        turns = f"(SELECT user, item, salt, max(early) AS early FROM {turns} GROUP BY {group})"
    chance = f"u.draw * i.draw % {_PRIME} * salt % {_PRIME}"
    drawn = "JOIN user_draws u ON u.idx = x.user JOIN item_draws i ON i.idx = x.item"
    # One sort and the row's number in it; a window for each user takes twice as long.
    stage.con.execute(f"""
        CREATE TEMP TABLE user_draws AS SELECT idx, {draw("user")} AS draw FROM users;
        CREATE TEMP TABLE item_draws AS SELECT idx, {draw("item")} AS draw FROM items;
        CREATE TEMP TABLE turns AS SELECT user, early, ({chance})::INTEGER AS chance, item
        FROM {turns} x {drawn} ORDER BY ALL;
        CREATE TEMP TABLE quotas AS
        SELECT start, least({share("test")}, n - 1)::INTEGER AS tests,
            least(tests + {share("valid")}, n - 1)::INTEGER AS held_out
        FROM users JOIN (SELECT user AS idx, min(rowid) AS start, count(*) AS n FROM turns GROUP BY user)
            USING (idx);
        CREATE TEMP TABLE test_ends AS
        SELECT turns.* FROM turns JOIN quotas ON turns.rowid = start + tests - 1 AND tests > 0;
        CREATE TEMP TABLE valid_ends AS
        SELECT turns.* FROM turns JOIN quotas ON turns.rowid = start + held_out - 1 AND held_out > 0;
        DROP TABLE turns""")

    def within(end: str) -> str:
        tie = f"{chance} < {end}.chance OR {chance} = {end}.chance AND x.item <= {end}.item"
        return f"((x.early < {end}.early OR x.early = {end}.early AND ({tie})) IS TRUE)::TINYINT"

    return f"""(
        SELECT x.* REPLACE ({within("t")} + {within("v")} AS split)
        FROM {events} x {drawn}
        LEFT JOIN test_ends t ON t.user = x.user LEFT JOIN valid_ends v ON v.user = x.user)"""
