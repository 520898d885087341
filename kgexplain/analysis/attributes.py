"""Groups of users by a stored attribute, and the users that a filter keeps."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.data.dataset import Dataset
from kgexplain.errors import KgexplainError, NotFoundError

UNKNOWN, OTHER = "Not known", "Other values"
MOST_GROUPS = 12
_RANGES = 5

Among = Mapping[str, Any] | Iterable[str] | str  # {attribute: value or values}, or texts such as "age=65+"


def groups(data: Dataset, attribute: str) -> pd.Categorical:
    """[users] each user's group. Many numbers or dates fall into ranges, and rare texts into one group."""
    values = _values(data, attribute)
    counts = values.value_counts()
    names = sorted(counts.index, key=_in_natural_order)
    if len(names) > MOST_GROUPS:
        numbers = pd.to_numeric(
            values.str.replace(r"^(\d{4})-\d\d-\d\d.*", r"\1", regex=True), errors="coerce"
        )
        if numbers.count() >= 0.8 * values.count():
            ranges = numbers.groupby((numbers.rank(method="min") - 1) * _RANGES // numbers.count())
            named = {key: _range_name(part) for key, part in ranges}
            grouped, names = ranges.ngroup().map(dict(enumerate(named.values()))), list(named.values())
        else:
            common = sorted(names, key=counts.get, reverse=True)[: MOST_GROUPS - 1]
            grouped, names = values.where(values.isin(common)), [name for name in names if name in common]
        values = grouped.astype(object).fillna(OTHER).where(values.notna())
    categories = list(dict.fromkeys([*names, OTHER, UNKNOWN]))
    return pd.Categorical(values.fillna(UNKNOWN), categories).remove_unused_categories()


def choices(data: Dataset) -> dict[str, list[str]]:
    """The groups of each attribute."""
    return {attribute: list(groups(data, attribute).categories) for attribute in data.attributes}


def users_among(data: Dataset, among: Among | None) -> np.ndarray:
    """[users] whether the user has one of the values, or is in one of the groups, of every attribute."""
    kept = np.ones(len(data.users), bool)
    for attribute, wanted in _conditions(among or {}).items():
        values, grouped = _values(data, attribute), groups(data, attribute)
        if unknown := [value for value in wanted if value not in grouped and not (values == value).any()]:
            known = ", ".join(map(repr, grouped.categories))
            raise NotFoundError(f"No user has {unknown[0]!r} as {attribute}. The groups are {known}.")
        kept &= values.isin(wanted).to_numpy() | grouped.isin(wanted)
    if not kept.any():
        raise KgexplainError("No user has all of these attributes.")
    return kept


def _conditions(among: Among) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    if isinstance(among, Mapping):
        for attribute, wanted in among.items():
            conditions[attribute] = list(map(str, wanted if pd.api.types.is_list_like(wanted) else [wanted]))
        return {attribute: wanted for attribute, wanted in conditions.items() if wanted}
    for text in [among] if isinstance(among, str) else among:
        attribute, equals, value = text.partition("=")
        if not equals:
            raise KgexplainError(f"A filter on users is written ATTRIBUTE=VALUE, not {text!r}.")
        conditions.setdefault(attribute.strip(), []).append(value.strip())
    return conditions


def _values(data: Dataset, attribute: str) -> pd.Series:
    if attribute not in data.attributes:
        known = ", ".join(data.attributes) or "none: import a table of users to give them some"
        raise NotFoundError(f"The users have no attribute {attribute!r}. They have {known}.")
    return data.attributes[attribute]


def _range_name(numbers: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:.10g}" for end in (numbers.min(), numbers.max())))


def _in_natural_order(name: str) -> tuple[bool, list[Any]]:
    """`Under 15K`, `15-24K`, `100-124K`."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    below = parts[0].strip() in ("under", "below", "less than", "<")
    return not below, [int(part) if number % 2 else part for number, part in enumerate(parts)]
