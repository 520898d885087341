"""Training batches: positives from the history, negatives from everything else."""

from collections.abc import Iterator

import numpy as np
from numba import prange, uint32
from scipy.sparse import csr_array

from kgexplain.ops.jit import PARTS, kernel, scramble

_TRIES = 200


def batch_count(rows: int, batch_size: int | None) -> int:
    """Steps in an epoch. Each step propagates over the whole graph, so by default they are few."""
    if batch_size is None:
        return min(rows, int(np.clip(round(rows**0.5 / 40), 4, 24)))
    return -(-rows // batch_size)


def batches(
    history: csr_array, batch_size: int | None, negatives: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """One epoch of users [B] and items [B, 1 + negatives], whose first column is the positive."""
    user = np.repeat(np.arange(history.shape[0], dtype=np.int32), np.diff(history.indptr))
    for rows in np.array_split(rng.permutation(history.nnz), batch_count(history.nnz, batch_size)):
        rows.sort()
        yield user[rows], with_negatives(history, user[rows], history.indices[rows], negatives, rng)


def with_negatives(
    known: csr_array, users: np.ndarray, positives: np.ndarray, negatives: int, rng: np.random.Generator
) -> np.ndarray:
    """[B, 1 + negatives]: each positive, then items outside its user's row of `known`.

    A user who knows every item gets the positive again, which a ranking loss ignores.
    """
    items = np.empty((len(users), 1 + negatives), np.int32)
    items[:, 0] = positives
    marks = np.full((PARTS, known.shape[1]), -1, np.int32)
    _draw(known.indptr, known.indices, users, int(rng.integers(2**62)), marks, items)
    return items


@kernel("n1, n1, n1, i8, n2, n2")
def _draw(
    starts: np.ndarray, known: np.ndarray, users: np.ndarray, seed: int, marks: np.ndarray, items: np.ndarray
) -> None:
    n_items = np.uint64(marks.shape[1])
    for part in prange(PARTS):
        state, marked = seed + (np.int64(part) << 40), -1
        for b in range(len(users) * np.int64(part) // PARTS, len(users) * (np.int64(part) + 1) // PARTS):
            user = users[b]
            if user != marked:  # rows come sorted by user, so each history is marked once
                for entry in range(starts[user], starts[user + 1]):
                    marks[part, uint32(known[uint32(entry)])] = user
                marked = user
            # Every draw is written, and kept by moving on: no branch to mispredict.
            filled, tries = 1, _TRIES * items.shape[1]
            while filled < items.shape[1] and tries > 0:
                state += 1
                tries -= 1
                item = ((scramble(state) >> np.uint64(32)) * n_items) >> np.uint64(32)
                items[b, uint32(filled)] = item
                filled += marks[part, item] != user
            for column in range(filled, items.shape[1]):
                items[b, column] = items[b, 0]
