"""Whose a column is, in an export whose rows are people's orders: the item's, or the order's or customer's.

A column is the item's if different customers' rows agree on it for one item, while one customer's or one
order's rows do not. Empty cells count for neither, since exports leave an order's later lines blank.
"""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from kgexplain.data.importing.reading.names import is_called
from kgexplain.data.sql import Connection, look_alike, scalar

_AGREES, _VARIES = 0.7, 0.5  # on the scale of `Agreement.beyond_chance`
_ENOUGH_ITEMS = 5  # fewer may agree by accident, as when one person orders again under a new id


class Verdict(Enum):
    ITEM = "one value an item"
    TAGS = "several values an item"
    PERSON = "it describes orders or customers, not items"
    UNKNOWN = "nothing shows that it describes items, rather than orders or customers"


class Agreement(NamedTuple):
    groups: int  # that have two rows to compare
    beyond_chance: float  # Cohen's kappa: 1 if a group's rows always agree, 0 if no more than any two rows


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
        of_goods = is_called("of goods", name)
        if by_item and by_item.beyond_chance >= _AGREES:
            owners = min((each.beyond_chance for each in (by_user, by_order) if each), default=0)
            sure = by_item.groups >= _ENOUGH_ITEMS and owners < by_item.beyond_chance - 0.05
            if by_owner is None and is_called("place", name):  # neighbours buy alike, and nobody bought twice
                sure = False
            return Verdict.ITEM if varies or sure or of_goods else Verdict.UNKNOWN
        if is_called("price", name) and (varies or by_order is None) and (by_item or varies):
            return Verdict.ITEM
        if is_called("tag", name) and varies and (by_order or self.narrow):
            return Verdict.TAGS
        if by_item or (by_owner and not varies):
            return Verdict.PERSON
        # No item has two customers, as in a shop of single pieces.
        if varies and (of_goods or (by_order and not is_called("place", name) and self._is_a_category(cell))):
            return Verdict.ITEM
        return Verdict.UNKNOWN

    def without_personal(self, cell: str, name: str) -> str:
        """SQL for an item's column without the words that one customer alone has, such as an engraving."""
        shared = f"SELECT {cell} FROM {self.rows} GROUP BY 1 HAVING min({self.user}) < max({self.user})"
        kept = f"{cell} IN ({shared}) OR NOT regexp_matches({cell}, '\\pL{{3}}')"
        if is_called("of goods", name) and not is_called("customised", name):  # the brand of a single sale
            alike = f"SELECT {self.item} FROM {self.rows} GROUP BY 1 HAVING min({cell}) = max({cell})"
            kept += f" OR {self.item} IN ({alike})"
        return f"CASE WHEN {kept} THEN {cell} END"

    def _is_a_category(self, cell: str) -> bool:
        """Words that most rows have and that several customers share, unlike an amount or an engraving."""
        shared = f"SELECT {cell} FROM {self.rows} GROUP BY 1 HAVING count(DISTINCT {self.user}) > 2"
        is_word = f"regexp_matches({cell}, '\\pL')"
        share = f"avg((({cell} IN ({shared}) AND {is_word}) IS TRUE)::INTEGER)"
        return bool(scalar(self.con, f"SELECT {share} >= 0.8 FROM {self.rows}"))

    def _agreement(self, cell: str, within: str, across: str) -> Agreement | None:
        """How often two rows of one group `within`, which differ in `across`, hold the same value."""
        groups, observed, chance = scalar(
            self.con,
            f"""WITH seen AS MATERIALIZED (
                SELECT DISTINCT hash({within}) AS unit, hash({across}) AS other,
                    hash({look_alike(cell)}) AS value
                FROM {self.rows} WHERE {cell} IS NOT NULL AND {within} IS NOT NULL AND {across} IS NOT NULL
            ), counts AS (
                SELECT unit, value, count(*) AS n FROM seen
                SEMI JOIN (SELECT unit FROM seen GROUP BY unit HAVING min(other) < max(other)) USING (unit)
                GROUP BY ALL)
            SELECT (count(*), avg(alike), (
                SELECT sum(n * (n - 1)) / (sum(n) * (sum(n) - 1))
                FROM (SELECT count(*) AS n FROM seen GROUP BY value)))
            FROM (SELECT sum(n * (n - 1)) / (sum(n) * (sum(n) - 1)) AS alike FROM counts GROUP BY unit)""",
        )
        return Agreement(groups, (observed - chance) / (1 - chance)) if groups and chance < 1 else None
