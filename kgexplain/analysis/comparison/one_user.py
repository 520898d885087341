"""One user's two lists, rank to rank."""

import numpy as np
import pandas as pd

from kgexplain.explain.recommending import recommend
from kgexplain.explain.scenario import profile_of
from kgexplain.models.ranking import rank_of
from kgexplain.runs.record import TrainedRun


def rank_to_rank(first: TrainedRun, second: TrainedRun, *, user: object, k: int) -> pd.DataFrame:
    """The items in either top k, with their rank among all items under each run."""
    table = pd.concat([recommend(run, user, k) for run in (first, second)]).drop_duplicates("item")
    items = first.data.items.indexes(table["item"])
    for column, run in ("rank_first", first), ("rank_second", second):
        profile = profile_of(run, user)
        scores = run.model.scores(profile)[0]
        table[column] = np.array([rank_of(scores, profile.excluded.indices, item) for item in items], int)
    return table[["item", "name", "rank_first", "rank_second", "hit"]].sort_values(
        "rank_first", ignore_index=True
    )
