"""What a run's rules cost and change."""

import numpy as np
import pandas as pd

from kgexplain.analysis.comparison.list_measures import coverage, exposure
from kgexplain.evaluation.groups import sample_of
from kgexplain.evaluation.metrics import K
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.models.ranking import overlap, rank
from kgexplain.runs.record import TrainedRun

TOP = 10
# Of more users, a fixed sample is measured: the smaller one where ranking is slow, for many items.
_USERS, _SCORES = (600, 2000), 15_000_000


def rule_effect(run: TrainedRun) -> pd.DataFrame:
    most = int(np.clip(_SCORES // len(run.data.items), *_USERS))
    held_out = HeldOut(run.measured.data, most_users=most)
    users, backtest = sample_of(np.arange(len(run.data.users)), most), run.backtest
    plain = run.without_rules.lists[users, :TOP]
    sides = {
        "without_rules": (run.judged_lists(held_out), plain),
        "with_rules": (
            rank(backtest.model.scores, backtest.ruled(held_out.histories), K)[0],
            rank(run.model.scores, run.histories(users), TOP)[0],
        ),
    }
    columns = {}
    for title, (judged, top) in sides.items():
        metrics = held_out.metrics(judged) if len(judged) else {}
        columns[title] = {
            **{name: metrics[name].mean() if metrics else np.nan for name in (f"ndcg@{K}", f"recall@{K}")},
            "coverage": coverage(exposure(top, len(run.data.items))),
            "full_lists": (top[:, -1] >= 0).mean(),
            "kept": overlap(plain, top).mean(),
            "users": len(users),
        }
    return pd.DataFrame(columns).reset_index(names="measure")
