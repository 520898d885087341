"""A user's history and recommendations, as they are or under a what-if."""

import numpy as np
import pandas as pd

from kgexplain.evaluation.metrics import hits_of
from kgexplain.explain.result import KINDS
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.ranking import rank, rank_of
from kgexplain.ops.sparse import look_up
from kgexplain.runs.record import TrainedRun
from kgexplain.runs.rules import new_items


def history(run: TrainedRun, user: object) -> pd.DataFrame:
    data, index = run.data, run.data.users.index(user)
    rows = np.arange(*np.searchsorted(data.user, [index, index + 1]))
    rows = rows[data.history[rows]]
    unknown = np.full(len(rows), np.nan)
    events = pd.DataFrame(
        {
            "index": data.item[rows],
            "liked": data.weight[rows] > 0,
            "rating": unknown if data.rating is None else data.rating[rows],
            "last": pd.to_datetime(
                unknown if data.timestamp is None else data.timestamp[rows], unit="s", errors="coerce"
            ),
        }
    )
    summary = {"liked": "last", "rating": "last", "count": "size", "last": "max"}
    table = events.assign(count=1).groupby("index").agg(summary)
    table.insert(0, "item", data.items.ids[table.index])
    table.insert(1, "name", data.items.names[table.index])
    table = table.iloc[np.argsort(-data.popularity[table.index], kind="stable")]
    return table.sort_values("last", ascending=False, kind="stable", ignore_index=True)


def what_if(run: TrainedRun, before: Histories, after: Histories, k: int) -> pd.DataFrame:
    old, new = (run.model.scores(side)[0] for side in (before, after))
    items = pd.unique(np.concatenate([rank(run.model.scores, side, k)[0][0] for side in (after, before)]))
    items = items[items >= 0]
    table = pd.DataFrame(
        {
            "item": run.data.items.ids[items],
            "name": run.data.items.names[items],
            "rank": pd.array([rank_of(new, after, item) for item in items], "Int64"),
            "score": new[items],
            "was": pd.array([rank_of(old, before, item) for item in items], "Int64"),
        }
    )
    return table.assign(move=table["was"] - table["rank"]).sort_values("rank", ignore_index=True)


def ranked_table(run: TrainedRun, histories: Histories, k: int) -> pd.DataFrame:
    data, stored = run.data, histories.users != VISITOR
    lists, scores = rank(run.model.scores, histories, k)
    row, place = np.nonzero(lists >= 0)
    items = lists[row, place]
    table = pd.DataFrame(
        {
            "user": np.where(stored, data.users.ids[histories.users], None)[row],
            "item": data.items.ids[items],
            "rank": place + 1,
            "score": scores[row, place].astype(float),
            "name": data.items.names[items],
        }
    )
    if run.is_backtest:
        table["hit"] = (hits_of(lists, data.test[histories.users.clip(min=0)]) & stored[:, None])[row, place]
    note = np.full(len(items), None)
    note[new_items(data)[items]] = "new item"
    note[look_up(histories.liked, row, items) > 0] = "buy again"
    if (newcomers := run.model.newcomers(histories)).any():
        note[newcomers[row]] = KINDS[run.model.popular_lately[0]].lower()
    return table.assign(note=pd.array(note, "str"))
