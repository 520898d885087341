"""What all Plotly figures share: the layout, and labels in which a name stays text."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import plotly.graph_objects as go

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
# A text that is one such name, or else each stretch of such words. An arrow or a Latin letter ends it.
_NAME_OR_STRETCH = re.compile(
    rf"^[{_RIGHT_TO_LEFT}][^A-Za-z←-⇿─]*$|[{_RIGHT_TO_LEFT}](?:[{_RIGHT_TO_LEFT}\s\d'\"’\u200c\u200d-]*[{_RIGHT_TO_LEFT}])?"
)
_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")


def isolated(text: str) -> str:
    """Text in which a right-to-left name cannot turn round the arrows and figures beside it."""
    return text if text.isascii() else _NAME_OR_STRETCH.sub("\u2067\\g<0>\u2069", _OVERRIDES.sub("", text))


def file_stem(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:80]


def label(text: object, longest: int | None = None) -> str:
    """A name for any Plotly text (ticks, legends, hover), which would otherwise interpret tags.

    Pass names to a hover as `customdata` or `hovertext`, never inside the template itself.
    """
    return html.escape(isolated(shorten(str(text), longest)), quote=False)


def wrapped(text: object, width: int = 30, lines: int = 2) -> str:
    """`label`, broken over a few lines."""
    return "<br>".join(map(label, textwrap.wrap(str(text), width, max_lines=lines, placeholder="…")))


def shorten(text: str, longest: int | None) -> str:
    return text if longest is None or len(text) <= longest else text[: longest - 1].rstrip() + "…"


def figure(traces: Sequence[Any] = (), height: int = 320, **layout: Any) -> go.Figure:
    """A figure with tight margins and its legend on top. It takes its background and text colour from
    the page, so give colours to marks only. `layout` takes Plotly's layout keys."""
    base = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0, "title": {"text": ""}},
        "hoverlabel": {"namelength": -1},
    }
    return go.Figure(list(traces), base | layout)


def rows_axis(labels: Sequence[str]) -> dict[str, Any]:
    """A y axis for marks at y = 0, 1, 2…, top down. Unlike a category axis, it keeps equal names apart."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(labels),
        "range": [len(labels) - 0.5, -0.5],
        "tickfont": {"size": 13},
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
    }


def signed(value: float, scale: float | None = None) -> str:
    """A contribution with its sign, and enough decimals for three digits of `scale` (by default, itself)."""
    return f"{value:+,.{decimals(value if scale is None else scale)}f}".replace("-", "−")


def amounts_scale(values: Iterable[float]) -> float:
    """The `scale` of a score's parts, the same in every figure: the largest gets up to four digits."""
    return max(map(abs, values), default=0.0) / 10


def decimals(scale: float) -> int:
    return min(max(2 - math.floor(math.log10(abs(scale))), 0), 7) if scale else 2
