"""Datasets derived from a dataset, for validation, audits and studies. All are seeded."""

from dataclasses import replace

import numpy as np

from kgexplain.data.dataset import TRAIN, VALID, Dataset


def borrow_validation(data: Dataset, seed: int = 0) -> Dataset:
    """Move about a tenth of the training rows to validation; each user keeps at least one."""
    rng = np.random.default_rng(seed)
    rows, lengths = np.flatnonzero(data.split == TRAIN), np.diff(data.train.indptr)
    taken = np.minimum((lengths / 10 + rng.random(len(lengths))).astype(int), lengths - 1)
    shuffled = rows[np.argsort(data.user[rows] + rng.random(len(rows)))]
    user = data.user[shuffled]
    split = data.split.copy()
    split[shuffled[np.arange(len(rows)) - data.train.indptr[user] < taken[user]]] = VALID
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
    kept = (data.split != TRAIN) | (np.random.default_rng(seed).random(len(data.user)) < share)
    timestamp = None if data.timestamp is None else data.timestamp[kept]
    return replace(
        data, user=data.user[kept], item=data.item[kept], split=data.split[kept], timestamp=timestamp
    )


def thin_graph(data: Dataset, share: float, seed: int = 0) -> Dataset:
    """Keep a share of the triples."""
    return replace(data, triples=data.triples[np.random.default_rng(seed).random(len(data.triples)) < share])
