"""One user's two top lists as HTML, with a line joining each item's two ranks."""

from urllib.parse import quote

import numpy as np
import pandas as pd

from kgexplain.viz.markup import as_text
from kgexplain.viz.palette import GREY

_BELOW = 2.5  # rows of room for the ranks past k


def rank_lines(
    ranks: pd.DataFrame, names: tuple[str, str], colours: tuple[str, str], k: int, chosen: str | None = None
) -> str:
    """`ranks` is the result of `Comparison.ranks`. The `chosen` item stands out."""
    ranks = ranks.astype({"rank_first": float, "rank_second": float})  # an imported list may lack an item
    first = _side(ranks, "rank_first", "rank_second", names[0], k, chosen)
    second = _side(ranks, "rank_second", "rank_first", names[1], k, chosen)
    lines = f'<img alt="" src="data:image/svg+xml,{quote(_lines(ranks, colours, k, chosen))}">'
    return f'<div class="kg-ranks" style="--rows: {k + _BELOW}">{first}{lines}{second}</div>'


def _side(ranks: pd.DataFrame, own: str, other: str, title: str, k: int, chosen: str | None) -> str:
    rows = []
    for row in ranks[ranks[own] <= k].sort_values(own).to_dict("records"):
        name, mark = as_text(row["name"]), ' class="kg-chosen"' * (row["item"] == chosen)
        elsewhere = "not listed" if np.isnan(row[other]) else f"{row[other]:,.0f}"
        notes = " ✓" * row["hit"] + f" <small>other: {elsewhere}</small>" * (not row[other] <= k)
        rows.append(f'<div{mark} title="{name}"><span>{row[own]:.0f}. {name}</span>{notes}</div>')
    return f'<div><div class="kg-chosen"><span>{as_text(title)}</span></div>{"".join(rows)}</div>'


def _lines(ranks: pd.DataFrame, colours: tuple[str, str], k: int, chosen: str | None) -> str:
    """SVG with a row as its unit of height. Ranks past k are squeezed in below a dotted line."""
    places = ranks[["rank_first", "rank_second"]].to_numpy(float)
    places = np.nan_to_num(places, nan=np.nanmax(places, initial=k) + 1)
    depth = np.log(np.maximum(places / k, 1))
    heights = np.where(places <= k, places - 0.5, k + 0.4 + 1.7 * depth / max(depth.max(initial=0), 1e-9))
    marks = [f'<path d="M0 {k}H100" stroke="{GREY}" stroke-dasharray="1 4"/>']
    for item, inside, (left, right) in zip(ranks["item"], places <= k, heights.round(2), strict=True):
        colour = GREY if inside.all() else colours[int(inside.argmax())]
        width, opacity = (4, 1) if item == chosen else (1.5, 0.8)
        dots = (  # a stroke of no length stays round when the picture is stretched
            f'<path d="M{x} {y}h0" stroke-width="{9 if listed else 4}"/>'
            for x, y, listed in zip((3, 97), (left, right), inside, strict=True)
        )
        line = f'<path d="M3 {left}L97 {right}" stroke-width="{width}"/>'
        marks.append(f'<g stroke="{colour}" opacity="{opacity}">{line}{"".join(dots)}</g>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 {k + _BELOW}" preserveAspectRatio="none">'
        "<style>path { stroke-linecap: round; vector-effect: non-scaling-stroke }</style>"
        f"{''.join(marks)}</svg>"
    )
