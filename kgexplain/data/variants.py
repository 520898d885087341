"""Datasets derived from a dataset, for validation, audits and studies. All are seeded."""

from dataclasses import replace

import numpy as np

from kgexplain.data.dataset import TRAIN, VALID, Dataset


def borrow_validation(data: Dataset, seed: int = 0) -> Dataset:
    """Move about a tenth of each user's training rows to validation: the latest, where there are times.

    Each user keeps at least one. Without repeats, a pair counts once, at its first event.
    """
    rng = np.random.default_rng(seed)
    rows = data.chronological[data.split[data.chronological] == TRAIN]
    user = data.user[rows]
    time = np.zeros(len(rows)) if data.timestamp is None else np.nan_to_num(data.timestamp[rows], nan=-np.inf)
    turn = np.arange(len(rows)) if data.repeats else user.astype(np.int64) * len(data.items) + data.item[rows]
    _, first, turn = np.unique(turn, return_index=True, return_inverse=True)
    lengths = np.bincount(user[first], minlength=len(data.users))
    taken = np.minimum((lengths / 10 + rng.random(len(lengths))).astype(int), lengths - 1)
    latest_first = np.lexsort((-np.arange(len(rows)), rng.random(len(first))[turn], -time, user))
    rows, user, is_first = rows[latest_first], user[latest_first], np.isin(latest_first, first)
    later_turns = np.cumsum(is_first) - is_first - (np.cumsum(lengths) - lengths)[user]
    split = data.split.copy()
    split[rows[later_turns < taken[user]]] = VALID
    return replace(data, split=split)


def shuffle_graph(data: Dataset, seed: int = 0, relation: int | None = None) -> Dataset:
    """A graph of the same shape that says nothing about the items.

    The linked entities trade places, so each item gets another item's facts and every degree stays.
    With `relation`, they trade places in that relation's facts only.
    """
    linked = np.unique(data.links[:, 1])
    swap = np.arange(len(data.entities), dtype=np.int32)
    swap[linked] = np.random.default_rng(seed).permutation(linked)
    triples = data.triples.copy()
    rows = slice(None) if relation is None else triples[:, 1] == relation
    for end in (0, 2):
        triples[rows, end] = swap[triples[rows, end]]
    return replace(data, triples=triples)


def thin_training(data: Dataset, share: float, seed: int = 0) -> Dataset:
    """Keep a share of the training rows, and every held-out row."""
    return data.select((data.split != TRAIN) | (np.random.default_rng(seed).random(len(data.user)) < share))


def thin_graph(data: Dataset, share: float, seed: int = 0) -> Dataset:
    """Keep a share of the triples."""
    return replace(data, triples=data.triples[np.random.default_rng(seed).random(len(data.triples)) < share])
