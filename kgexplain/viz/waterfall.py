"""Signed parts that add up to a score or a gap."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
import pandas as pd

from kgexplain.explain.result import Explanation, Part
from kgexplain.viz import palette
from kgexplain.viz.figure import amounts_scale, signed
from kgexplain.viz.markup import Bar, bar_rows

SHOWN = 8
ADDS_UP = "Each bar starts where the one above ends, and together they make the score. Hatched bars lower it."
_DETAILED = 0.12  # of the parts' total size, for a part's members to be shown
_ROUNDING = 1e-7  # of the largest part


def splits(explanation: Explanation) -> dict[str, list[Part]]:
    """Each way of splitting this score that the model has, by title."""
    tables = {
        "By history item": (explanation.by_history, "history", "history items"),
        "By intent": (explanation.by_intent, "intent", "intents"),
        "By fact": (explanation.by_fact, "fact", "facts"),
    }
    further = {title: _folded(*table) for title, table in tables.items() if len(table[0]) > 1}
    return {"By reason": explanation.parts} | further


def waterfall(parts: Sequence[Part], total: float, total_label: str = "Score") -> str:
    """HTML in which each bar starts where the one above ends, and the last is their total."""
    scale, bars = amounts_scale([total, *(part.value for part in parts)]), []
    least = _DETAILED * sum(abs(part.value) for part in parts if part.kind != "level")
    for part, start in _stacked(parts, 0.0):
        colour = palette.kind_colour(part.kind)
        bars.append(Bar(part.label, start, part.value, colour, signed(part.value, scale)))
        bars += [
            Bar(member.label, at, member.value, colour, signed(member.value, scale), is_member=True)
            for member, at in _stacked(part.members if abs(part.value) >= least else (), start)
        ]
    return bar_rows([*bars, Bar(total_label, 0.0, total, palette.GREY, signed(total, scale))], totalled=True)


def _stacked(parts: Sequence[Part], start: float) -> Iterator[tuple[Part, float]]:
    return zip(parts, accumulate((part.value for part in parts), initial=start), strict=False)


def _folded(table: pd.DataFrame, kind: str, plural: str) -> list[Part]:
    """The largest rows, the others as one part, and the table's remainder."""
    names, values = table["name"].to_numpy(), table["value"].to_numpy()
    notable = np.abs(values) > _ROUNDING * np.abs(values).max()
    rows = np.flatnonzero(notable[:-1])
    largest = rows[np.argsort(-np.abs(values[rows]), kind="stable")]
    shown, folded = np.split(largest, [SHOWN + (len(rows) == SHOWN + 1)])  # never "1 more"
    parts = [Part(names[row], float(values[row]), kind) for row in np.sort(shown)]
    if len(folded):
        rest_kind = "other" if kind == "intent" else kind  # several intents have no one colour
        parts.append(Part(f"{len(folded):,} more {plural}", float(values[folded].sum()), rest_kind))
    return parts + [Part(names[-1], float(values[-1]), "other")] * bool(notable[-1])
