"""Which user to show first."""

import numpy as np

from kgexplain.api.run import Run
from kgexplain.ui.runtime import cache

_READABLE = (8, 30)  # history lengths that show a pattern and still fit on a screen
_TRIED = 8


@cache.derived(entries=32)
def telling_user(run: Run) -> str:
    """Of a few users with a readable history, the one whose first recommendation owes most to the graph."""
    run = run.exact.without_rules
    lengths = np.diff(run.data.train.indptr)
    distance = np.where(lengths > 0, np.abs(lengths - lengths.clip(*_READABLE)), np.inf)

    def graph_share(user: str) -> float:
        totals = [run.explain(user, item, 0).totals for item in run.recommend(user, 1)["item"]]
        return (
            sum(own.get("graph", 0.0) / (sum(map(abs, own.values())) or 1.0) for own in totals)
            if totals
            else -1.0
        )

    users = np.argsort(distance, kind="stable")[:_TRIED]
    return max(run.data.users.ids[users[distance[users] <= max(distance[users[0]], 10)]], key=graph_share)
