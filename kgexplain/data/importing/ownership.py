"""Whose a column is, in an export whose rows are people's orders: the item's, or the order's or customer's.

A column is the item's if different customers' rows agree on it for one item, while one customer's or one
order's rows do not. Empty cells count for neither, since exports leave an order's later lines blank.
"""

from dataclasses import dataclass
from enum import Enum
from math import exp
from typing import NamedTuple

from kgexplain.data.importing.reading.names import is_called
from kgexplain.data.sql import Connection, look_alike, scalar

_AGREES, _VARIES = 0.7, 0.5  # on the scale of `Agreement.beyond_chance`
_ENOUGH = 3  # fewer groups may be an accident, as when one person moves, or orders again under a new id
_LUCK = 0.005  # an agreement that is likelier than this by chance shows nothing


class Verdict(Enum):
    ITEM = "one value an item"
    TAGS = "several values an item"
    PERSON = "it describes orders or customers, not items"
    UNKNOWN = "nothing shows that it describes items, rather than orders or customers"


class Agreement(NamedTuple):
    groups: int  # that have two rows to compare
    beyond_chance: float  # Cohen's kappa: 1 if a group's rows always agree, 0 if no more than any two rows
    luck: float  # how likely so many would agree by chance, which is high where most rows hold one value


@dataclass(frozen=True)
class Log:
    """An item table whose rows are people's actions. Its fields are SQL."""

    con: Connection
    rows: str
    item: str
    user: str
    order: str | None
    narrow: bool  # it holds little besides who, what and when

    def judge(self, cell: str, name: str) -> Verdict:
        if is_called("personal", name):
            return Verdict.PERSON
        by_item = self._agreement(cell, self.item, self.user)
        several = is_called("tag", name) or is_called("price", name)
        if by_item and by_item.beyond_chance < _AGREES and not several:
            return Verdict.PERSON
        by_user = self._agreement(cell, self.user, self.item)
        by_order = self._agreement(cell, self.order, self.item) if self.order else None
        by_owner = by_order or by_user
        varies = by_owner is not None and by_owner.beyond_chance < _VARIES
        of_goods = is_called("of goods", name) and not is_called("place", name)
        if by_item and by_item.beyond_chance >= _AGREES:
            # Neighbours buy alike, so it must also be seen to differ for one customer or within one order.
            follows_item = by_item.groups >= _ENOUGH and by_item.luck < _LUCK
            leaves_owner = any(
                each and each.groups >= _ENOUGH and each.beyond_chance < 0.8 * by_item.beyond_chance
                for each in (by_user, by_order)
            )
            follows_user = by_user and by_user.groups >= _ENOUGH and by_user.beyond_chance >= _AGREES
            shown = (follows_item or not follows_user) if of_goods else (follows_item and leaves_owner)
            return Verdict.ITEM if shown else Verdict.UNKNOWN
        if is_called("price", name) and (varies or by_order is None) and (by_item or varies):
            return Verdict.ITEM
        if is_called("tag", name) and varies and (by_order or self.narrow):
            return Verdict.TAGS
        if by_item or (by_owner and not varies):
            return Verdict.PERSON
        # No item has two customers, so the values cannot tell a material from the town that a gift went to.
        return Verdict.ITEM if varies and of_goods else Verdict.UNKNOWN

    def values(self, cell: str, name: str) -> str:
        """SQL for item, value and line: what most of an item's customers have, unless it is an engraving."""
        shared = "sharers > 1 OR NOT regexp_matches(value, '\\pL{3}')"
        trusted = is_called("of goods", name) and not is_called("customised", name)  # one sale's brand
        return f"""
            SELECT item, first(value ORDER BY uses DESC, value) AS value, min(line) AS line FROM (
                SELECT {self.item} AS item, {cell} AS value, min(line) AS line,
                    count(DISTINCT {self.user}) AS uses, max(uses) OVER (PARTITION BY value) AS sharers,
                    sum(uses) OVER (PARTITION BY {self.item}) AS customers
                FROM {self.rows} WHERE {cell} IS NOT NULL GROUP BY 1, 2)
            WHERE uses >= customers / 2 AND ({shared} OR ({trusted} AND uses = customers))
            GROUP BY item"""

    def clean_names(self, cell: str, personal: list[str]) -> None:
        """Drop `Mug for Jane`, where other customers have the item otherwise or the row names Jane again.

        An item that loses every name takes the words with which they all begin.
        """
        buyer = f"coalesce({self.user}, {self.order or 'NULL'}, line::VARCHAR)"  # guests count too
        repeats = [
            f"(contains({each}, ' ') AND {each} <> {cell} AND contains({cell}, {each}))" for each in personal
        ]
        self.con.execute(f"""
            UPDATE {self.rows} SET {cell} = NULL WHERE {" OR ".join(repeats) or "false"};
            UPDATE {self.rows} SET {cell} = nullif(stem, '') FROM (
                SELECT item, name, string_split(min(name) OVER same, ' ') AS first,
                    string_split(max(name) OVER same, ' ') AS last, customers,
                    list_position([(a[1] = a[2]) IS TRUE FOR a IN list_zip(first, last)], false) AS differs,
                    if(max(customers) OVER same < 2, array_to_string(first[:differs - 1], ' '), '') AS stem
                FROM (SELECT {self.item} AS item, {cell} AS name, count(DISTINCT {buyer}) AS customers
                    FROM {self.rows} WHERE {cell} NOT NULL GROUP BY ALL)
                WINDOW same AS (PARTITION BY item))
            WHERE {self.item} = item AND {cell} = name AND customers < 2 AND differs NOT NULL""")

    def _agreement(self, cell: str, within: str, across: str) -> Agreement | None:
        """How often two rows of one group `within`, which differ in `across`, hold the same value."""
        groups, observed, chance, surprise = scalar(
            self.con,
            f"""WITH seen AS MATERIALIZED (
                SELECT DISTINCT hash({within}) AS unit, hash({across}) AS other,
                    hash({look_alike(cell)}) AS value
                FROM {self.rows} WHERE {cell} IS NOT NULL AND {within} IS NOT NULL AND {across} IS NOT NULL
            ), counts AS (
                SELECT unit, value, count(*) AS n FROM seen
                SEMI JOIN (SELECT unit FROM seen GROUP BY unit HAVING min(other) < max(other)) USING (unit)
                GROUP BY ALL
            ), totals AS (SELECT value, count(*) AS m, m / sum(m) OVER () AS share FROM seen GROUP BY value)
            SELECT (count(*), avg(alike), (SELECT sum(m * (m - 1)) / (sum(m) * (sum(m) - 1)) FROM totals),
                sum(surprise))
            FROM (SELECT sum(n * (n - 1)) / (sum(n) * (sum(n) - 1)) AS alike,
                    max((1 - n) * ln(share)) AS surprise
                FROM counts JOIN totals USING (value) GROUP BY unit)""",
        )
        if not (groups and chance < 1):
            return None
        return Agreement(groups, (observed - chance) / (1 - chance), exp(-surprise))
