"""One user's two lists, rank to rank."""

import pandas as pd

from kgexplain.explain.recommending import ranked_table
from kgexplain.explain.scenario import history_of
from kgexplain.models.ranking import rank_of
from kgexplain.runs.record import TrainedRun


def rank_to_rank(first: TrainedRun, second: TrainedRun, *, user: object, k: int) -> pd.DataFrame:
    """The items in either top k, with their rank among all items under each run, if it has one."""
    table = pd.concat(
        [ranked_table(run, history_of(run, user), k) for run in (first, second)]
    ).drop_duplicates("item")
    items = first.data.items.indexes(table["item"])
    for column, run in ("rank_first", first), ("rank_second", second):
        history = history_of(run, user)
        scores = run.model.scores(history)[0]
        table[column] = pd.array([rank_of(scores, history, item) for item in items], "Int64")
    return table[["item", "name", "rank_first", "rank_second", "hit"]].sort_values(
        "rank_first", ignore_index=True
    )
