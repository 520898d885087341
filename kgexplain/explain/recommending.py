"""A user's history and recommendations, as they are or under a what-if."""

import numpy as np
import pandas as pd

from kgexplain.evaluation.metrics import hits_of
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.ranking import rank, rank_of
from kgexplain.runs.record import TrainedRun


def history(run: TrainedRun, user: object) -> pd.DataFrame:
    """The items that the model reads for this user, most popular first: item, name."""
    items = run.data.train[[run.data.users.index(user)]].indices
    items = items[np.argsort(-run.data.popularity[items], kind="stable")]
    return pd.DataFrame({"item": run.data.items.ids[items], "name": run.data.items.names[items]})


def what_if(run: TrainedRun, before: Histories, after: Histories, k: int) -> pd.DataFrame:
    old, new = (run.model.scores(side)[0] for side in (before, after))
    items = pd.unique(np.concatenate([rank(run.model.scores, side, k)[0][0] for side in (after, before)]))
    items = items[items >= 0]

    def ranks(scores: np.ndarray, excluded: np.ndarray) -> pd.Series:
        return pd.Series(
            [None if item in excluded else rank_of(scores, excluded, item) for item in items], dtype="Int64"
        )

    table = pd.DataFrame({"item": run.data.items.ids[items], "name": run.data.items.names[items]})
    table = table.assign(
        rank=ranks(new, after.excluded.indices), score=new[items], was=ranks(old, before.excluded.indices)
    )
    return table.assign(move=table["was"] - table["rank"]).sort_values("rank", ignore_index=True)


def ranked_table(run: TrainedRun, histories: Histories, k: int) -> pd.DataFrame:
    data = run.data
    items, scores = rank(run.model.scores, histories, k)
    stored = histories.users != VISITOR
    hits = hits_of(items, data.test[histories.users.clip(min=0)]) & stored[:, None]
    row, place = np.nonzero(items >= 0)
    return pd.DataFrame(
        {
            "user": np.where(stored, data.users.ids[histories.users], None)[row],
            "item": data.items.ids[items[row, place]],
            "rank": place + 1,
            "score": scores[row, place].astype(float),
            "name": data.items.names[items[row, place]],
            "hit": hits[row, place],
        }
    )
