"""What a run's rules cost and change."""

import numpy as np
import pandas as pd

from kgexplain.analysis.comparison.list_measures import coverage, exposure
from kgexplain.evaluation.metrics import K
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.models.ranking import overlap, rank
from kgexplain.runs.record import TrainedRun

TOP = 10


def rule_effect(run: TrainedRun) -> pd.DataFrame:
    plain, held_out = run.without_rules, HeldOut(run.measured.data)
    columns = {}
    for title, one in {"without_rules": plain, "with_rules": run}.items():
        judged = rank(one.backtest.model.scores, one.backtest.ruled(held_out.histories), K)[0]
        metrics, top = held_out.metrics(judged) if len(judged) else {}, one.lists[:, :TOP]
        columns[title] = {
            **{name: metrics[name].mean() if metrics else np.nan for name in (f"ndcg@{K}", f"recall@{K}")},
            "coverage": coverage(exposure(top, len(run.data.items))),
            "full_lists": (top[:, -1] >= 0).mean(),
            "kept": overlap(plain.lists[:, :TOP], top).mean(),
        }
    return pd.DataFrame(columns).reset_index(names="measure")
