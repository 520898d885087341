"""A user's history, intent weights and recommendations, as they are or under a what-if."""

from typing import Unpack

import numpy as np
import pandas as pd

from kgexplain.errors import KgexplainError
from kgexplain.evaluation.metrics import hits_of
from kgexplain.explain.intents import intent_model, intent_names
from kgexplain.explain.scenario import Edits, profile_of
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.ranking import rank, rank_of
from kgexplain.runs.record import TrainedRun


def history(run: TrainedRun, user: object) -> pd.DataFrame:
    """The items that the model reads for this user, most popular first: item, name."""
    items = run.data.train[[run.data.users.index(user)]].indices
    items = items[np.argsort(-run.data.popularity[items], kind="stable")]
    return pd.DataFrame({"item": run.data.items.ids[items], "name": run.data.items.names[items]})


def beta(run: TrainedRun, user: object | None, **edits: Unpack[Edits]) -> pd.Series:
    """β(u, p), by intent name."""
    model = intent_model(run.model)
    weights = model.user_pass(profile_of(run, user, **edits)).beta[0]
    return pd.Series(weights.double().numpy(), index=intent_names(model), name="beta")


def recommend(run: TrainedRun, user: object | None, k: int = 10, **edits: Unpack[Edits]) -> pd.DataFrame:
    """The top k: user, item, rank, score, name, and hit (whether the item is among the user's test rows).

    Items of the user's training and validation rows are never recommended.
    """
    return ranked_table(run, profile_of(run, user, **edits), k)


def recommend_all(run: TrainedRun, k: int = 10) -> pd.DataFrame:
    """`recommend` for every user."""
    return ranked_table(run, Histories.stored(run.data, np.arange(len(run.data.users))), k)


def what_if(run: TrainedRun, user: object, k: int = 10, **edits: Unpack[Edits]) -> pd.DataFrame:
    """The top k before and after the edits, by an exact new forward pass without retraining.

    Columns: item, name, rank, score, was (the rank before) and move (places gained). The new top k come
    first, then the items that left it. A rank is missing for an item that is in the history.
    """
    before, after = profile_of(run, user), profile_of(run, user, **edits)
    old, new = (run.model.scores(profile)[0] for profile in (before, after))
    items = pd.unique(
        np.concatenate([rank(run.model.scores, side, _checked(k))[0][0] for side in (after, before)])
    )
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


def ranked_table(run: TrainedRun, profiles: Histories, k: int) -> pd.DataFrame:
    data = run.data
    items, scores = rank(run.model.scores, profiles, _checked(k))
    stored = profiles.users != VISITOR
    hits = hits_of(items, data.test[profiles.users.clip(min=0)]) & stored[:, None]
    row, place = np.nonzero(items >= 0)
    return pd.DataFrame(
        {
            "user": np.where(stored, data.users.ids[profiles.users], None)[row],
            "item": data.items.ids[items[row, place]],
            "rank": place + 1,
            "score": scores[row, place].astype(float),
            "name": data.items.names[items[row, place]],
            "hit": hits[row, place],
        }
    )


def _checked(k: int) -> int:
    if k < 1:
        raise KgexplainError(f"k must be 1 or more, not {k}.")
    return k
