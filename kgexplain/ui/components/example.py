"""Which user to show first."""

import numpy as np

from kgexplain.api.run import Run
from kgexplain.evaluation.metrics import hits_of
from kgexplain.ui.runtime import cache

_READABLE = (8, 30)  # history lengths that show a pattern and still fit on a screen
_SAMPLE = 5000


@cache.derived(entries=32)
def telling_user(run: Run) -> str:
    """A user with a readable history, whose first recommendations include held-out items."""
    run = getattr(run, "backtest", run)
    data = run.data
    users = np.arange(min(len(data.users), _SAMPLE))
    lengths = np.diff(data.train.indptr)[users]
    hits = hits_of(run.lists[users, :10], data.test[users])
    gain = hits @ (1 / np.arange(1, hits.shape[1] + 1))
    readable = (lengths >= _READABLE[0]) & (lengths <= _READABLE[1])
    return data.users.ids[np.lexsort((gain, readable, lengths > 0))[-1]]
