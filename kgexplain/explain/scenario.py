"""From a user's id, and any what-if edits, to the history that a model reads."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from kgexplain.errors import KgexplainError, UnsupportedError
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.runs.record import TrainedRun


class Edits(TypedDict, total=False):
    """The keywords of a what-if. With `user=None`, `adding` is the whole history of a new visitor."""

    without: Any
    adding: Any
    beta: Any


def history_of(
    run: TrainedRun, user: object | None, without: Any = (), adding: Any = (), beta: Any = None
) -> Histories:
    data, weights = run.data, None if beta is None else _beta(run, beta)
    removed, added = (data.items.indexes(as_list(ids)) for ids in (without, adding))
    history = (
        run.ruled(Histories.of_visitor(data))
        if user is None
        else run.histories(np.array([data.users.index(user)]))
    )
    if user is not None and not len(removed) + len(added):
        return replace(history, beta=weights)
    if not run.can("what_if"):
        raise UnsupportedError(
            f"{run.info.model} cannot respond to another history: its scores are fixed by training and "
            "do not read the user's items. Use its stand-in, or a kgin-grounded, kgin or ease run."
        )
    if user is None and not len(added):
        raise KgexplainError("A new visitor needs at least one item.")
    for item in np.setdiff1d(removed, np.concatenate([data.item[data.user == history.users[0]], added]))[:1]:
        raise KgexplainError(f"Item {data.items.ids[item]!r} is not in the history of user {str(user)!r}.")
    edited = history.adding(added).without([removed])
    if not data.repeats:
        edited = edited.excluding(np.concatenate([added, removed]))
    return replace(edited, beta=weights)


def user_of(run: TrainedRun, history: Histories) -> str | None:
    """The id behind a single history; None for a new visitor."""
    return None if history.users[0] == VISITOR else run.data.users.ids[history.users[0]]


def as_list(ids: Any) -> list[object]:
    """One id, several or None."""
    if isinstance(ids, Iterable) and not isinstance(ids, str):
        return list(ids)
    return [] if ids is None else [ids]


def _beta(run: TrainedRun, weights: Any) -> np.ndarray:
    count = len(run.model.require_intents().alpha)
    if not run.can("edit_intents"):
        raise UnsupportedError("A stand-in's intents only divide its scores, so another β would change none.")
    try:
        beta = np.asarray(weights, float)
    except (TypeError, ValueError):
        beta = np.zeros(0)
    if beta.shape != (count,) or not (np.isfinite(beta).all() and beta.min() >= 0 and beta.sum() > 0):
        raise KgexplainError(
            f"Give {count} intent weights, none negative and not all zero; got {as_list(weights)}."
        )
    return (beta / beta.sum())[None]
