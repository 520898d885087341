"""Which column plays which role. Headers nominate, and whole columns of values decide.

The key is what joins, the time is what parses, and the name is what reads as one name an item.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from kgexplain.data.importing.events import read_status
from kgexplain.data.importing.owners import find_owners
from kgexplain.data.importing.ownership import Verdict
from kgexplain.data.importing.raw import Raw
from kgexplain.data.importing.reading.header import Header, find_column
from kgexplain.data.importing.reading.names import (
    KINDS,
    date_parts,
    is_called,
    is_id,
    is_index,
    name_value_pairs,
    outcomes,
    plain,
    rank,
    roles_of,
)
from kgexplain.data.importing.reading.table import Table
from kgexplain.data.importing.reading.values import NO, SPELLED_DATE, YES
from kgexplain.data.importing.respelling import canonical
from kgexplain.data.sql import scalar

Entrant = TypeVar("Entrant")

_LONGEST_KEY = 150  # characters, on average; also of a name
_IS_DATE = f"regexp_matches({{}}, '{SPELLED_DATE}')"
_IS_NUMBER = "regexp_matches({}, '^[^0-9]{0,2}[0-9]')"
_UNNAMED = 100  # the rank of a header that does not suggest the role


class _Join(NamedTuple):
    ours: int  # a column of the interactions
    theirs: int  # of the other table
    share: float  # of our distinct values that they have
    distinctive: bool  # the shared values are not small numbers, which any two columns have in common


def worth_copying(table: Table, kind: str, header: Header, may_join: bool) -> list[int]:
    """The columns that could play a role. A review's text, for one, is not read."""
    if kind in ("items", "users"):
        return list(range(len(header.names)))
    if kind != "interactions":
        return sorted(header.roles.values())

    def could_play(position: int, name: str) -> bool:
        cells = [row[position] for line, row in table.sample if line > header.line and row[position:]]
        dated = any(re.search(r"\d[-./ 年]\w+[-./, 月]+\d|\d\d:\d\d|\d.* \d{4}", cell[:40]) for cell in cells)
        short = sum(map(len, cells)) <= _LONGEST_KEY * len(cells)
        named = any(rank(kind, role, name) is not None for role in roles_of(kind))
        return (
            position == 0
            or named
            or is_id(name)
            or any(is_called(what, name) for what in ("order", "web address", "taken back", "money", "fate"))
            or plain(name) in ("year", "month", "day")
            or (short and (dated or may_join))
        )

    return sorted(
        {*header.roles.values(), *(n for n, name in enumerate(header.names) if could_play(n, name))}
    )


def guess_interactions(raw: Raw, items: Raw | None) -> None:
    """Fill `raw.roles`, or `raw.problem`. With an item table, the item is the column that joins it."""
    _start(raw)
    _settle(raw, "user", _keys(raw, "user"))
    if _is_open(raw, "item") and items and items.header.names != raw.header.names:
        _start(items)  # the columns that its header suggests must be free to join
        _settle(raw, "item", [join.ours for join in _best_joins(raw, items, "item")])
    _settle(raw, "item", _keys(raw, "item"))
    _settle(raw, "timestamp", _times(raw)[:1])
    for role in KINDS[raw.kind][1]:
        fitting = _nominees(raw, role) if role != "timestamp" and _is_open(raw, role) else []
        if role == "rating":  # a `label` may be a record label
            fitting = [n for n in fitting if plain(raw.names[n]) != "label" or raw.share(n, _IS_NUMBER) > 0.5]
        if role == "event":  # `purchased` may be a date or a count
            fitting = [n for n in fitting if not outcomes(raw.names[n]) or _is_yes_or_no(raw, n)]
        if role == "status":
            fitting = _statuses(raw) if _is_open(raw, role) else []
        _settle(raw, role, fitting[:1])
    raw.statuses = [raw.roles["status"], *_statuses(raw)] if "status" in raw.roles else []
    # One of the two may go by an unusual word, as in `patron_no` or `wine_id`.
    if len(missing := [role for role in ("user", "item") if role not in raw.roles]) == 1 and not raw.problem:
        taken = [n for role in raw.roles for n in _nominees(raw, role)]
        ids = [n for n in _free(raw) if is_id(raw.names[n]) and n not in taken and not _is_unique(raw, n)]
        ids = [
            n for n in ids if not is_called("order", raw.names[n]) and not is_called("other id", raw.names[n])
        ]
        if not ids and missing == ["item"]:  # a diary gives a film's address
            ids = [n for n in _free(raw) if is_called("web address", raw.names[n]) and not _is_unique(raw, n)]
        _settle(raw, missing[0], ids if len(ids) == 1 else [])
    _finish(raw)


def guess_sequence(logs: list[Raw]) -> None:
    """Without times, a column that numbers each user's orders from 1 puts them in sequence."""
    if not logs or not all("user" in raw.roles and _is_open(raw, "timestamp") for raw in logs):
        return
    free = [{raw.names[n]: n for n in _free(raw) if is_called("order", raw.names[n])} for raw in logs]
    for name in (name for name in free[0] if all(name in each for each in free)):
        rows = " UNION ALL ".join(
            f"SELECT {raw.cell('user')} AS user, try_cast(c{each[name]} AS INTEGER) AS n FROM {raw.name}"
            for raw, each in zip(logs, free, strict=True)
        )
        users = f"SELECT min(n) AS low, max(n) AS high FROM ({rows}) GROUP BY user"
        counts = "count(*) FILTER (low = 1) > greatest(1, 0.8 * count(*)) AND max(high) > 1"
        if scalar(logs[0].con, f"SELECT {counts} FROM ({users})"):
            for raw, each in zip(logs, free, strict=True):
                raw.roles["timestamp"] = each[name]
            return


def guess_keyed(raw: Raw, interactions: list[Raw]) -> None:
    """The same for a table of items or of users, whose key is the column that the interactions join."""
    _start(raw)
    role = KINDS[raw.kind][0][0]
    known = [each for each in interactions if role in each.roles]
    for other in known:
        if other.header.names == raw.header.names and other.roles[role] in _free(raw):
            _settle(raw, role, [other.roles[role]])
        elif _is_open(raw, role):
            _settle(raw, role, [join.theirs for join in _best_joins(other, raw, role)][:1])
    alike = [
        find_column(raw.names, other.columns[role])
        for other in known
        if other.header.line or other.table.names
    ]
    _settle(raw, role, [n for n in alike if n is not None and n in _free(raw)][:1] or _keys(raw, role))
    if role == "item" and role in raw.roles:
        find_owners(raw, known)
        _settle(raw, "name", _names(raw)[:1] if _is_open(raw, "name") else [])
    _finish(raw)


def _start(raw: Raw) -> None:
    raw.roles = {role: position for role, position in raw.header.chosen.items() if position is not None}
    raw.problem = ""


def _finish(raw: Raw) -> None:
    raw.roles = {role: raw.roles[role] for role in roles_of(raw.kind) if role in raw.roles}
    if missing := [role for role in KINDS[raw.kind][0] if role not in raw.roles]:
        raw.problem = raw.problem or f"no column is recognised as the {' or the '.join(missing)}"
    else:
        raw.problem = ""


def _is_open(raw: Raw, role: str) -> bool:
    return role not in raw.roles and role not in raw.header.chosen


def _settle(raw: Raw, role: str, best: list[int]) -> None:
    """Take the one best column. Several that are equally good are a question, unless they say the same."""
    if not (best := list(dict.fromkeys(best))) or not _is_open(raw, role):
        return
    pairs = f"count(DISTINCT ({', '.join(f'c{n}' for n in best)}))"
    alike = " AND ".join(f"count(DISTINCT c{n}) = {pairs}" for n in best)
    if len(best) == 1 or raw.ask(f"{alike} AND {pairs} BETWEEN 10 AND count(*) - 1"):
        raw.roles[role] = best[0]
    else:
        raw.problem = f"the {role} could be {' or '.join(repr(raw.names[n]) for n in best)}"


def _free(raw: Raw) -> list[int]:
    return [position for position in raw.copied if position not in raw.roles.values()]


def _rank(raw: Raw, role: str, position: int) -> int:
    return _UNNAMED if (found := rank(raw.kind, role, raw.names[position])) is None else found


def _nominees(raw: Raw, role: str) -> list[int]:
    """The free columns whose headers suggest the role, surest first."""
    return sorted(
        (n for n in _free(raw) if _rank(raw, role, n) < _UNNAMED), key=lambda n: _rank(raw, role, n)
    )


def _is_unique(raw: Raw, position: int) -> bool:
    return bool(raw.ask(f"count(DISTINCT c{position}) = count(c{position})"))


def _statuses(raw: Raw) -> list[int]:
    """The nominees, then columns such as `state`, `Refund date` or `Amount` if they void a few rows."""

    def voids_some(n: int) -> bool:
        return bool(raw.ask(f"count({read_status(raw.cells(n))}) BETWEEN 1 AND count(*) / 3"))

    # Beside a quantity, which says what went back, a negative amount is a discount.
    meanings = ("fate",) if "quantity" in raw.roles else ("fate", "money")
    nominees = _nominees(raw, "status")
    vague = [n for n in _free(raw) if n not in nominees and any(is_called(m, raw.names[n]) for m in meanings)]
    return nominees + list(filter(voids_some, vague))


def _is_yes_or_no(raw: Raw, position: int) -> bool:
    yes, no = (raw.share(position, f"lower({{}}) IN {words}") for words in (YES, NO))
    return 0 < yes < 1 and yes + no > 0.999


def _is_title(raw: Raw, position: int) -> bool:
    name = raw.names[position]
    return not is_id(name) and (
        is_called("title", name) or raw.share(position, r"regexp_matches({}, '\pL{2} ')") > 0.5
    )


def _keys(raw: Raw, role: str) -> list[int]:
    """The nominees in first place. One that is mostly empty or constant gives way, as a title does."""
    if len(nominees := _nominees(raw, role) if _is_open(raw, role) else []) < 2:
        return nominees
    weakness = _weaknesses(raw, role, nominees)
    return _first_place({n: (weakness[n], _rank(raw, role, n)) for n in nominees})


def _weaknesses(raw: Raw, role: str, rivals: list[int]) -> dict[int, tuple[bool, ...]]:
    filled = {n: raw.ask(f"count(c{n})") for n in rivals}
    variety = {n: raw.ask(f"approx_count_distinct(c{n})") for n in rivals}
    codes = [n for n in rivals if role != "item" or not _is_title(raw, n)]
    wholes = [n for n in rivals if is_called("whole", raw.names[n])]

    def weakness(n: int) -> tuple[bool, ...]:
        # Items without a code are few; guests without a customer number may be many.
        sparse = filled[n] < max(filled.values()) / 2
        # `Item #` may count an order's lines, and `item_id` all the lines.
        counts_lines = variety[n] < max(variety.values()) / 2 and raw.share(n, "{} = '1'") > 0.2
        recurring = [m for m in codes if 2 < variety[m] < 0.7 * filled[m] and m not in wholes]
        counts_rows = raw.kind == "interactions" and role == "item" and recurring and _is_unique(raw, n)
        is_count = counts_lines or (filled[n] > 20 and (variety[n] == 1 or bool(counts_rows)))
        return sparse, is_count, n not in codes or n in wholes

    return {n: weakness(n) for n in rivals}


def _first_place(scores: Mapping[Entrant, Any]) -> list[Entrant]:
    return [entrant for entrant, score in scores.items() if score == min(scores.values())]


def _best_joins(ours: Raw, theirs: Raw, role: str) -> list[_Join]:
    """The pairs of columns that share first place as the key between two tables."""
    left = [ours.roles[role]] if role in ours.roles else _key_like(ours, role)
    fixed = theirs.header.chosen.get(role)
    right = _key_like(theirs, role) if fixed is None else [fixed]

    def ranks(a: int, b: int) -> tuple[int, int]:
        mine = 0 if role in ours.roles else _rank(ours, role, a)
        same = plain(ours.names[a]) == plain(theirs.names[b]) and not is_index(theirs.names[b])
        return mine, -1 if b == fixed or (same and mine < _UNNAMED) else _rank(theirs, role, b)

    named = [any(ranks(a, b)[side] < _UNNAMED for a in left for b in right) for side in (0, 1)]

    def is_credible(join: _Join) -> bool:
        unnamed = [each == _UNNAMED for each in ranks(join.ours, join.theirs)]
        if unnamed[1] and theirs.ask(f"count(DISTINCT c{join.theirs}) < count(c{join.theirs}) / 2"):
            return False  # a category that both tables have
        if join.distinctive or not any(unnamed):
            return join.share >= (0.5 if unnamed[0] else 0.05)
        # A stock count or a row number matches small ids by chance.
        passed_over = any(un and has for un, has in zip(unnamed, named, strict=True))
        counts_rows = unnamed[0] and _is_unique(ours, join.ours)
        return join.share >= 0.9 and not passed_over and not counts_rows and _is_unique(theirs, join.theirs)

    joins = list(filter(is_credible, _joins(ours, left, theirs, right)))
    joins = [join for join in joins if join.share >= max(each.share for each in joins) / 2]
    if len(joins) < 2:
        return joins
    weakness = _weaknesses(ours, role, sorted({join.ours for join in joins}))

    def score(join: _Join) -> tuple[object, ...]:
        # A variant's code often is its product's too, but the product's code always is.
        outdone = any(j.theirs == join.theirs and j.distinctive and j.share > join.share for j in joins)
        doubts = weakness[join.ours][:2], _is_title(theirs, join.theirs), outdone
        return *doubts, ranks(join.ours, join.theirs), -round(join.share, 1)

    return _first_place({join: score(join) for join in joins})


def _key_like(raw: Raw, role: str) -> list[int]:
    """The free columns that are nominated, or at least are no measure, time or prose."""
    others = [each for each in roles_of(raw.kind) if each not in (role, "name")]
    return [
        n
        for n in _free(raw)
        if _rank(raw, role, n) < _UNNAMED
        or not (
            is_called("measure", raw.names[n])
            or is_called("order", raw.names[n])
            or any(_rank(raw, other, n) < _UNNAMED for other in others)
            or (raw.ask(f"avg(strlen(c{n}))") or 0) > _LONGEST_KEY
        )
    ]


def _joins(ours: Raw, left: list[int], theirs: Raw, right: list[int]) -> list[_Join]:
    def values(raw: Raw, positions: Iterable[int]) -> str:
        each = (
            f"SELECT DISTINCT {n} AS n, c{n} AS id FROM {raw.name} WHERE c{n} NOT NULL" for n in positions
        )
        return (
            f"SELECT DISTINCT n, {canonical('id')} AS id FROM ({' UNION ALL '.join(f'({q})' for q in each)})"
        )

    if not (left and right):
        return []
    found = ours.con.execute(f"""
        SELECT a.n, b.n, count(*) / any_value(size),
            avg(regexp_full_match(id, '-?[0-9]{{1,5}}([.,][0-9]+)?')::INT) < 0.5
        FROM (SELECT *, count(*) OVER (PARTITION BY n) AS size FROM ({values(ours, left)})) a
        JOIN ({values(theirs, right)}) b USING (id) GROUP BY a.n, b.n ORDER BY ALL""")
    return [_Join(*row) for row in found.fetchall()]


def _times(raw: Raw) -> list[int]:
    """Nominees that hold dates or large counts, then other columns of dates, then nominees of any numbers."""
    if not _is_open(raw, "timestamp"):
        return []
    nominees = _nominees(raw, "timestamp")
    if raw.lists_returns:
        nominees = [
            n for n in _free(raw) if is_called("fate", raw.names[n]) and raw.share(n, _IS_DATE)
        ] + nominees
    others = [n for n in _free(raw) if n not in nominees and not is_called("other time", raw.names[n])]
    filled = {n: raw.ask(f"count(c{n}) / count(*)") or 0 for n in nominees + others}
    if len(nominees) == 1 and plain(raw.names[nominees[0]]) == "timestamp" and filled[nominees[0]] > 0.5:
        return nominees

    def belongs_to(role: str, n: int) -> bool:
        """As a release date does to an item, or a birthday to a user."""
        pairs = f"count(DISTINCT ({raw.cell(role)}, c{n}))"
        return bool(raw.ask(f"{pairs} = count(DISTINCT {raw.cell(role)}) AND {pairs} < count(*) / 2"))

    is_time = f"{_IS_DATE} OR try_cast(replace({{}}, ',', '.') AS DOUBLE) >= 20000"
    dated = [n for n in nominees if raw.share(n, is_time) > 0.5]
    dated += [
        n
        for n in others
        if raw.share(n, _IS_DATE) > 0.8 and not ("item" in raw.roles and belongs_to("item", n))
    ]
    full = [n for n in dated if filled[n] >= max(filled[each] for each in dated) / 2]
    counted = [n for n in others if plain(raw.names[n]) == "day" and raw.share(n, "try_cast({} AS INT) > 31")]
    return full or date_parts(raw.names)[2:] or [n for n in nominees if filled[n]] + counted


def _names(raw: Raw) -> list[int]:
    """The first nominee that reads as one name an item, else a column that does so beyond doubt."""
    item, paired = raw.cell("item"), name_value_pairs(raw.names)
    free = [n for n in _free(raw) if n not in {*raw.personal, *paired, *paired.values()}]
    key = re.sub("(id|uri)$", "", plain(raw.names[raw.roles["item"]]))
    nominees = [n for n in _nominees(raw, "name") if n in free]
    nominees += [n for n in free if plain(raw.names[n]) in (f"{key}label", f"{key}name", f"{key}title")]
    if raw.log:  # a bare `Name` is as often the customer's or the order's
        nominees.sort(key=lambda n: plain(raw.names[n]) == "name")

    def reads_as_name(n: int, variety: float, length: int) -> bool:
        if not raw.ask(
            f"count(DISTINCT c{n}) >= {variety} * count(DISTINCT {item}) FILTER (c{n} NOT NULL) "
            f"AND avg(length(c{n})) <= {length}"
        ):
            return False
        verdict = raw.log.judge(f"c{n}", raw.names[n]) if raw.log else Verdict.ITEM
        says_so = n in nominees and (is_called("of goods", raw.names[n]) or plain(raw.names[n]) == "title")
        if verdict is Verdict.UNKNOWN and says_so:  # unlike Mr, Ms and Dr, names tell items apart
            return bool(raw.ask(f"count(DISTINCT c{n}) > count(DISTINCT {item}) FILTER (c{n} NOT NULL) / 4"))
        return verdict is Verdict.ITEM

    for n in nominees:
        sure = is_called("title", raw.names[n])
        is_prose = not sure and raw.share(n, r"regexp_matches({}, '\pL[.!] |\pL[.!]$|(\S+ ){12}')") > 0.5
        if not is_prose and reads_as_name(n, 0 if sure else 0.6, 10 * _LONGEST_KEY if sure else _LONGEST_KEY):
            return [n]
    wordy = r"regexp_matches({}, '^[^|;\[{]*\pL{2} [^|;]*$') AND NOT regexp_matches({}, '[.!]$|(\S+ ){8}')"
    return [
        n
        for n in (free if raw.ask(f"count(DISTINCT {item})") >= 10 else ())
        if not any(is_called(what, raw.names[n]) for what in ("attribute", "personal", "tag"))
        and raw.share(n, wordy) > 0.6
        and raw.ask(
            f"count(DISTINCT c{n}) BETWEEN 0.95 * count(DISTINCT {item}) AND 1.05 * count(DISTINCT {item})"
        )
        and reads_as_name(n, 0, _LONGEST_KEY)
    ]
