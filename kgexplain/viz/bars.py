"""Horizontal bars and intervals, one row for each name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kgexplain.viz.figure import signed
from kgexplain.viz.markup import Bar, bar_rows
from kgexplain.viz.palette import LOWERS, RAISES


def largest(table: pd.DataFrame, count: int, noun: str) -> tuple[pd.DataFrame, str]:
    """name and value of the `count` largest rows by size, and a sentence on the sum of the others.

    As a bar, that sum would often dwarf the named ones.
    """
    table = table[["name", "value"]].dropna()
    if len(table) <= count + 1:
        return table, ""
    shown = table.loc[table["value"].abs().nlargest(count).index].sort_values("value", ascending=False)
    rest = table["value"].drop(shown.index)
    return shown, f" The other {len(rest):,} {noun} add {signed(rest.sum())} in all."


def signed_bars(table: pd.DataFrame, title: str, colours: Sequence[str] | None = None) -> str:
    """The `value` of each `name` as HTML: by default blue where it raises a score, red where it lowers it."""
    values = table["value"].to_numpy(float)
    scale = np.abs(values).max(initial=0)
    rows = zip(table["name"], values, colours or np.where(values < 0, LOWERS, RAISES), strict=True)
    return bar_rows(
        [Bar(name, 0.0, value, colour, signed(value, scale)) for name, value, colour in rows], title=title
    )


def interval_rows(
    names: Sequence[str],
    table: pd.DataFrame,
    colours: Sequence[str],
    title: str,
    style: str = ".3f",
    reach: float = 0.0,
) -> str:
    """HTML with a dot at each row's `mean`, on a line from `low` to `high` if it has them."""

    def number(value: float) -> str:
        return format(value, style).replace("-", "−")

    bars = []
    for name, row, colour in zip(names, table.itertuples(), colours, strict=True):
        low, high = np.nan_to_num([row.low, row.high], nan=row.mean)
        spread = f" <small>{number(low)} to {number(high)}</small>" if pd.notna(row.low) else ""
        bars.append(Bar(name, low, high - low, colour, number(row.mean) + spread, row.mean))
    return bar_rows(bars, reach, title=title)
