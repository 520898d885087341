"""Paired differences between runs, as a table and in words."""

from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from kgexplain.audit.finding import FEWEST_USERS, paired_gain


def leads_of(values: Mapping[str, np.ndarray], runs: Collection[str]) -> pd.DataFrame:
    """A row for each pair of `runs`, then for each of them and a baseline. `values` has the runs first."""
    rows = []
    for pair in sorted(combinations(values, 2), key=lambda pair: pair[1] not in runs):
        if pair[0] in runs:
            ahead, behind = sorted(pair, key=lambda name: -values[name].mean())
            lead = paired_gain(values[ahead], values[behind])
            rows.append({"run": ahead, "against": behind, **lead["gain"], "clear": lead["clear"]})
    return pd.DataFrame(rows, columns=["run", "against", "mean", "low", "high", "clear"])


def verdicts_of(leads: pd.DataFrame, metric: str, users: int) -> list[str]:
    def verb(clear: bool) -> str:
        if users < FEWEST_USERS:
            return "cannot be told, on so few users, from"
        return "beats" if clear else "has no clear lead over"

    return [
        f"{row.run} {verb(row.clear)} {row.against} in {metric}: "
        f"{row.mean:+.3f} (95% interval {row.low:+.3f} to {row.high:+.3f})."
        for row in leads.itertuples()
    ]


def standing(leads: pd.DataFrame, run: str) -> str:
    """Such as "clearly ahead of a and b; clearly behind c"."""
    own = leads[(leads["run"] == run) | (leads["against"] == run)]
    ahead = own["run"] == run
    rivals = own["against"].where(ahead, own["run"])
    groups = {
        "clearly ahead of": rivals[own["clear"] & ahead],
        "not clearly different from": rivals[~own["clear"]],
        "clearly behind": rivals[own["clear"] & ~ahead],
    }
    return "; ".join(f"{words} {_listed(list(names))}" for words, names in groups.items() if len(names))


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
