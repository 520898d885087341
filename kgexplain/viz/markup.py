"""Bars, short tables and heatmaps as plain HTML, styled by markup.css.

They are redrawn on every click, where a Plotly figure would take a third of the time allowed, and they go
into the offline report, where Plotly would add 5 MB. Long names wrap.
"""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from kgexplain.viz import palette
from kgexplain.viz.figure import isolated

_BRIEF = 22  # characters; labels this short leave more room to the bars
_LONG = 50  # characters; on a phone, a table with such a cell is a list of records


class Bar(NamedTuple):
    label: str
    start: float
    length: float  # a negative bar runs to the left, and is hatched
    colour: str
    amount: str
    dot: float | None = None  # makes the bar a thin interval around this mean
    is_member: bool = False  # of the bar above it


def as_text(value: object) -> str:
    """HTML that shows exactly this."""
    return escape(isolated(str(value)))


def bar_rows(bars: Sequence[Bar], reach: float = 0.0, totalled: bool = False, title: str = "") -> str:
    """Bars on one scale, which takes in 0 and `reach`. If `totalled`, the last is set off as a total."""
    ends = [0.0, reach, *(end for bar in bars for end in (bar.start, bar.start + bar.length))]
    low, span = min(ends), (max(ends) - min(ends)) or 1.0

    def marks(bar: Bar) -> str:
        kind = "kg-range" if bar.dot is not None else "kg-bar kg-lowers" if bar.length < 0 else "kg-bar"
        left, colour = (bar.start + min(bar.length, 0) - low) / span, f"background-color: {bar.colour}"
        place = f"margin-left: {left:.2%}; width: {abs(bar.length) / span:.2%}"
        drawn = f'<div class="{kind}" style="{colour}; {place}"></div>'
        if bar.dot is not None:
            drawn += f'<div class="kg-dot" style="{colour}; left: {(bar.dot - low) / span:.2%}"></div>'
        return drawn

    rows = "".join(
        ('<tr class="kg-member">' if bar.is_member else "<tr>")
        + f'<td>{as_text(bar.label)}</td><td class="kg-track">{marks(bar)}</td>'
        f'<td class="kg-number">{bar.amount}</td></tr>'
        for bar in bars
    )
    kind = " kg-totalled" if totalled else " kg-brief" * all(len(bar.label) < _BRIEF for bar in bars)
    kind += " kg-intervals" * any(bar.dot is not None for bar in bars)
    caption = f"<caption>{as_text(title)}</caption>" if title else ""
    return f'<table class="kg-bars{kind}" style="--zero: {-low / span:.2%}">{caption}{rows}</table>'


def text_table(rows: pd.DataFrame, columns: Mapping[str, str], numbers: Sequence[str] = ()) -> str:
    """These columns under these headings. The `numbers` columns align right."""
    head = "".join(f"<th{align(name in numbers)}>{as_text(title)}</th>" for name, title in columns.items())
    body = ""
    for row in rows[list(columns)].to_dict("records"):
        texts = {name: "" if pd.isna(value) else str(value) for name, value in row.items()}
        cells = (cell(as_text(text), text, columns[name], name in numbers) for name, text in texts.items())
        body += f"<tr>{''.join(cells)}</tr>"
    return f'<table class="kg-table"><tr>{head}</tr>{body}</table>'


def align(is_number: bool) -> str:
    return ' class="kg-number"' * is_number


def cell(html: str, value: object, title: str, is_number: bool) -> str:
    """A table's cell that shows `value` as `html`. On a phone, it may carry its column's title."""
    kind = align(is_number) or ' class="kg-long"' * (len(str(value)) > _LONG)
    return f'<td data-title="{as_text(title)}"{kind}>{html}</td>'


def heatmap(
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    style: str = ".2f",
    most: float | None = None,
    corner: str = "",
) -> str:
    """`style` formats each value, `most` is the darkest one, and `corner` says what the two sides are."""
    depths = 0.05 + 0.55 * np.clip(np.nan_to_num(values) / (most or values.max() or 1), 0, 1)
    head = "".join(f"<th><span>{as_text(name)}</span></th>" for name in columns)
    body = ""
    for name, line, shades in zip(rows, values, depths.round(3), strict=True):
        cells = (
            f'<td style="background: {palette.translucent(palette.BLUE, shade)}">{value:{style}}</td>'
            for value, shade in zip(line, shades, strict=True)
        )
        body += f"<tr><th>{as_text(name)}</th>{''.join(cells)}</tr>"
    kind = (" kg-upright" if len(columns) > 9 else " kg-worded") * (max(map(len, columns)) > 3)
    table = f"<table><thead><tr><td>{as_text(corner)}</td>{head}</tr></thead>{body}</table>"
    return f'<div class="kg-heat{kind}" style="--columns: {len(columns)}">{table}</div>'
