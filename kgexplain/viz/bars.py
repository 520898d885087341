"""Horizontal bars and intervals, one row for each name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.viz.figure import figure, label, rows_axis, signed, wrapped
from kgexplain.viz.markup import Bar, bar_rows
from kgexplain.viz.palette import FAINT, LOWERS, RAISES

_ROW, _TALL_ROW = 28, 38  # pixels, for names of one line and of two
_LINE = 40  # characters


def largest(table: pd.DataFrame, count: int, noun: str, column: str = "value") -> tuple[pd.DataFrame, str]:
    """name and value of the `count` largest rows by size, and a sentence on the sum of the others.

    As a bar, that sum would often dwarf the named ones.
    """
    table = pd.DataFrame({"name": table["name"], "value": table[column]}).dropna()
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
    names: Sequence[str], table: pd.DataFrame, colours: Sequence[str], axis_title: str, leads: bool = False
) -> go.Figure:
    """A dot at each row's `mean`, on a line from `low` to `high` if it has them. The axis includes zero."""
    number = "+.3f" if leads else ".3f"
    traces = [
        go.Scatter(
            x=np.nan_to_num([row.low, row.mean, row.high], nan=row.mean),
            y=[position] * 3,
            mode="lines+markers+text",
            line={"color": colour, "width": 3},
            marker={"size": [0, 11, 0], "opacity": 1, "line": {"width": 0}},
            text=["", "", f"  {row.mean:{number}}"],
            textposition="middle right",
            cliponaxis=False,
            hovertext=f"{label(name, 200)}: {row.mean:{number}}"
            + f" ({row.low:{number}} to {row.high:{number}})" * bool(pd.notna(row.low)),
            hoverinfo="text",
        )
        for position, (name, row, colour) in enumerate(zip(names, table.itertuples(), colours, strict=True))
    ]
    low, high = np.nanmin([0, *table["low"]]), np.nanmax([0, *table["high"], *table["mean"]])
    span = high - low or 1
    guides = {"showgrid": True, "zeroline": True, "zerolinecolor": FAINT, "zerolinewidth": 2}
    ticks = {
        "fixedrange": True,
        "nticks": 6,
        "tickangle": 0,
        "range": [low - 0.04 * span, high + 0.25 * span],
    }
    return figure(
        traces,
        70 + (_TALL_ROW if any(len(name) > _LINE for name in names) else _ROW) * len(names),
        showlegend=False,
        yaxis=rows_axis([wrapped(name, _LINE) for name in names]),
        xaxis={"title": {"text": axis_title}} | ticks | guides,
    )
