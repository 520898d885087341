"""From a user's id, and any what-if edits, to the input of a forward pass."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

import numpy as np

from kgexplain.errors import KgexplainError, UnsupportedError
from kgexplain.explain.intents import intent_model
from kgexplain.models.histories import VISITOR, Histories, item_rows
from kgexplain.runs.record import TrainedRun


class Edits(TypedDict, total=False):
    """A what-if. With `user=None`, `adding` is the whole history of a new visitor."""

    without: Sequence[object]  # history items to remove; they are not recommended back
    adding: Sequence[object]  # items to add to the history
    beta: Sequence[float] | None  # intent weights, scaled to sum to 1


def profile_of(run: TrainedRun, user: object | None, **edits: Unpack[Edits]) -> Histories:
    if unknown := set(edits) - set(Edits.__annotations__):
        raise TypeError(f"Unknown argument {unknown.pop()!r}; the edits are without, adding and beta.")
    data, beta = run.data, _beta(run, edits.get("beta"))
    removed, added = (
        data.items.indexes(_as_list(ids)) for ids in (edits.get("without"), edits.get("adding"))
    )
    index = VISITOR if user is None else data.users.index(user)
    rows = [] if user is None else [index]
    history, seen = data.train[rows].indices, data.seen[rows].indices
    edited = bool(user is None or len(removed) or len(added))
    if edited and not run.model.reads_history:
        raise UnsupportedError(
            f"{run.info.model} cannot respond to another history: its scores are fixed by training and "
            "do not read the user's items. Use a kgin-grounded, kgin or ease run."
        )
    if user is None and not len(added):
        raise KgexplainError("A new visitor needs at least one item.")
    for item in np.setdiff1d(removed, np.concatenate([seen, added, data.test[rows].indices]))[:1]:
        raise KgexplainError(f"Item {data.items.ids[item]!r} is not in the history of user {str(user)!r}.")
    edited_history = item_rows([np.setdiff1d(np.concatenate([history, added]), removed)], len(data.items))
    excluded = item_rows([np.concatenate([seen, added, removed])], len(data.items))
    return Histories(np.array([index]), edited_history, excluded, edited, beta)


def _as_list(ids: Sequence[object] | None) -> Sequence[object]:
    return [] if ids is None else [ids] if isinstance(ids, str | int) else ids


def _beta(run: TrainedRun, weights: Sequence[float] | None) -> np.ndarray | None:
    if weights is None:
        return None
    count, beta = len(intent_model(run.model).frozen.alpha), np.asarray(weights, float)
    if beta.shape != (count,) or not (np.isfinite(beta).all() and beta.min() >= 0 and beta.sum() > 0):
        raise KgexplainError(
            f"Give {count} intent weights, none negative and not all zero; got {list(weights)}."
        )
    return (beta / beta.sum())[None]
