"""Signed parts that add up to a score or a gap."""

from collections.abc import Sequence
from itertools import accumulate

import pandas as pd
import plotly.graph_objects as go

from kgexplain.explain.result import Explanation, Part
from kgexplain.viz import palette
from kgexplain.viz.figure import figure, label, rows_axis, signed

SHOWN = 8
_ROUNDING = 1e-7  # of the largest part
_ROW_HEIGHT = 27


def splits(explanation: Explanation) -> dict[str, list[Part]]:
    """Each way of splitting this score that the model has, by title."""
    tables = {
        "By history item": (explanation.by_history, "history", "history items"),
        "By intent": (explanation.by_intent, "intent", "intents"),
        "By fact": (explanation.by_fact, "fact", "facts"),
    }
    further = {title: _folded(*table) for title, table in tables.items() if len(table[0]) > 1}
    return {"By reason": explanation.parts} | further


def part_colour(part: Part) -> str:
    return palette.intent_colour(part.label) if part.kind == "intent" else palette.kind_colour(part.kind)


def starts(parts: Sequence[Part]) -> list[float]:
    """Where each bar begins, and last of all where the final one ends."""
    return list(accumulate((part.value for part in parts), initial=0.0))


def waterfall(parts: Sequence[Part], total: float, total_label: str = "Score") -> go.Figure:
    """Each bar starts where the one above ends, and the last is their total."""
    edges, rows = starts(parts), list(range(len(parts) + 1))
    values, names = [*(part.value for part in parts), total], [*(part.label for part in parts), total_label]
    low, high = min(*edges, total), max(*edges, total)
    span, bases = (high - low) or 1.0, [*edges[:-1], 0.0]
    texts = [signed(value, max(map(abs, values))) for value in values]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": rows,
        "x": values,
        "base": bases,
        "width": 0.68,
        "marker": {
            "color": [*map(part_colour, parts), palette.PINK],
            "pattern": {"shape": ["/" if value < 0 else "" for value in values], "solidity": 0.6, "size": 5},
        },
        "hovertext": [f"{label(name)}: {signed(value)}" for name, value in zip(names, values, strict=True)],
        "hoverinfo": "text",
    }
    amounts = {
        "type": "scatter",
        "mode": "text",
        "y": rows,
        "x": [max(base, base + value) for base, value in zip(bases, values, strict=True)],
        "text": [f" {text}" for text in texts[:-1]] + [f" <b>{texts[-1]}</b>"],
        "textposition": "middle right",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    connectors = {
        "type": "scatter",
        "mode": "lines",
        "x": [x for edge in edges[1:] for x in (edge, edge, None)],
        "y": [y for row in rows[:-1] for y in (row - 0.34, row + 1.34, None)],
        "line": {"color": palette.FAINT, "width": 1},
        "hoverinfo": "skip",
    }
    ticks = [*(label(name, 46) for name in names[:-1]), f"<b>{label(total_label)}</b>"]
    return figure(
        [bars, connectors, amounts],
        height=_ROW_HEIGHT * len(rows) + 44,
        margin={"l": 8, "r": 64, "t": 4, "b": 28},
        showlegend=False,
        xaxis={"range": [low - span / 100, high + span / 100], "fixedrange": True, "zeroline": True},
        yaxis=rows_axis(ticks),
    )


def _folded(table: pd.DataFrame, kind: str, plural: str) -> list[Part]:
    """The largest rows, the others as one part, and the table's remainder."""
    rows, rest = table.iloc[:-1], table.iloc[-1]
    nothing = _ROUNDING * table["value"].abs().max()
    rows = rows[rows["value"].abs() > nothing]
    shown = rows.index.isin(rows["value"].abs().nlargest(SHOWN + (len(rows) == SHOWN + 1)).index)
    parts = [Part(name, value, kind) for name, value in rows.loc[shown, ["name", "value"]].to_numpy()]
    if folded := int((~shown).sum()):
        rest_kind = "other" if kind == "intent" else kind  # several intents have no one colour
        parts.append(Part(f"{folded:,} more {plural}", float(rows["value"][~shown].sum()), rest_kind))
    return parts + [Part(rest["name"], float(rest["value"]), "other")] * bool(abs(rest["value"]) > nothing)
