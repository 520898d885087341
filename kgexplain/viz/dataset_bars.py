"""A dataset's degrees and relations as bars."""

import numpy as np
import pandas as pd

from kgexplain.viz.markup import Bar, bar_rows
from kgexplain.viz.palette import BLUE

_BARS = 12
_ROUND_EDGES = [step * 10**power for power in range(10) for step in (1, 2, 5)]


def degree_bars(distribution: pd.DataFrame, unit: str) -> str:
    """The `count` of each `degree`, in ranges that widen (1, 2–4, 5–9, 10–19…) if there are many."""
    degree = distribution["degree"].to_numpy()
    low, high = degree.min(), degree.max()
    starts = np.arange(low, high + 1) if high - low < _BARS else np.array(_ROUND_EDGES)
    starts = starts[np.searchsorted(starts, low, "right") - 1 : np.searchsorted(starts, high, "right")]
    counts = np.bincount(np.searchsorted(starts, degree, "right") - 1, distribution["count"]).astype(int)
    bars = []
    for first, last, count in zip([low, *starts[1:]], [*starts[1:] - 1, high], counts, strict=True):
        span = f"{first:,}" if first == last else f"{first:,}–{last:,}"
        bars.append(
            Bar(f"{span} {unit.removesuffix('s') if last == 1 else unit}", 0, count, BLUE, f"{count:,}")
        )
    return bar_rows(bars)


def median_degree(distribution: pd.DataFrame) -> int:
    so_far = distribution["count"].cumsum()
    return int(distribution["degree"][so_far >= so_far.iloc[-1] / 2].iloc[0])


def relation_bars(relations: pd.DataFrame) -> str:
    """The number of `triples` of each `name`."""
    counts = zip(relations["name"], relations["triples"], strict=True)
    return bar_rows([Bar(name, 0, count, BLUE, f"{count:,}") for name, count in counts])
