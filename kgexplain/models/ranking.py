"""From scores to ranked lists. Ties go to the lower item index, everywhere."""

from collections.abc import Callable, Iterator

import numpy as np
from numba import njit, prange, uint32
from scipy.sparse import csr_array

from kgexplain.models.histories import Histories
from kgexplain.ops.jit import kernel
from kgexplain.ops.simd import WIDTH, any_above, load

Scorer = Callable[[Histories], np.ndarray]

_BLOCK_CELLS = 6_000_000


def blocks(histories: Histories) -> Iterator[tuple[slice, Histories]]:
    """The histories in blocks whose scores take a bounded amount of memory."""
    size = max(_BLOCK_CELLS // histories.n_items // 64, 1) * 64
    for start in range(0, len(histories), size):
        rows = slice(start, start + size)
        yield rows, histories if len(histories) <= size else histories[rows]


def rank(scorer: Scorer, histories: Histories, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each history's best k items and their scores; item -1 pads a list that runs out."""
    k = min(k, histories.n_items)
    items, scores = np.empty((len(histories), k), np.int32), np.empty((len(histories), k), np.float32)
    for rows, block in blocks(histories):
        items[rows], scores[rows] = best_of(scorer(block), block, k)
    return items, scores


def best_of(scores: np.ndarray, histories: Histories, k: int) -> tuple[np.ndarray, np.ndarray]:
    """`top_k` among what the histories may be recommended."""
    if histories.barred is not None:
        scores[:, histories.barred] = -np.inf
    return top_k(scores, histories.excluded, k)


def top_k(scores: np.ndarray, excluded: csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The best k columns of each row. Excluded entries of `scores` are overwritten with -inf."""
    items = np.full((len(scores), k), -1, np.int32)
    best = np.full((len(scores), k), -np.inf, np.float32)
    starts, columns = (array.astype(np.int32, copy=False) for array in (excluded.indptr, excluded.indices))
    _select(scores, starts, columns, items, best)
    return items, best


def rank_of(scores: np.ndarray, history: Histories, item: int) -> int | None:
    """The place, from 1, of `item` in one history's list. None if it may not be recommended."""
    allowed = np.ones(len(scores), bool) if history.barred is None else ~history.barred
    allowed[history.excluded.indices] = allowed[np.isneginf(scores)] = False
    ahead = scores > scores[item]
    ahead[:item] |= scores[:item] == scores[item]
    return int((ahead & allowed).sum()) + 1 if allowed[item] else None


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[users] the share of each list in `first` that is also in `second`."""
    shared = ((first[:, :, None] == second[:, None]).any(2) & (first >= 0)).sum(1)
    listed = (first >= 0).sum(1)
    return np.where(listed, shared / np.maximum(listed, 1), 1.0)


@njit(inline="always")
def _insert(item: int, score: float, row: int, items: np.ndarray, best: np.ndarray) -> None:
    place = items.shape[1] - 1
    while place > 0 and best[row, place - 1] < score:
        best[row, place] = best[row, place - 1]
        items[row, place] = items[row, place - 1]
        place -= 1
    best[row, place] = score
    items[row, place] = item


@kernel("f2, n1, n1, n2, f2")
def _select(
    scores: np.ndarray, starts: np.ndarray, excluded: np.ndarray, items: np.ndarray, best: np.ndarray
) -> None:
    last = items.shape[1] - 1
    for row in prange(len(scores)):
        for entry in range(starts[row], starts[row + 1]):
            scores[row, excluded[entry]] = -np.inf
        bar = best[row, last]
        for start in range(0, scores.shape[1], WIDTH):
            if any_above(load(scores, row, start), bar):
                for item in range(start, min(start + WIDTH, scores.shape[1])):
                    if scores[row, uint32(item)] > bar:
                        _insert(item, scores[row, uint32(item)], row, items, best)
                        bar = best[row, last]
