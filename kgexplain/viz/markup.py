"""Bars and short tables as plain HTML, styled by markup.css.

They are redrawn on every click, where a Plotly figure would take a third of the time allowed, and they go
into the offline report, where Plotly would add 5 MB. Long names wrap.
"""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from kgexplain.viz.figure import isolated

_BRIEF = 22  # characters; labels this short leave more room to the bars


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

    def row(tag: str, cells: Iterable[object]) -> str:
        texts = ("" if pd.isna(cell) else as_text(cell) for cell in cells)
        styles = (' class="kg-number"' * (column in numbers) for column in columns)
        return "".join(f"<{tag}{style}>{text}</{tag}>" for style, text in zip(styles, texts, strict=True))

    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in rows[list(columns)].astype(object).to_numpy())
    return f'<table class="kg-table"><tr>{row("th", columns.values())}</tr>{body}</table>'
