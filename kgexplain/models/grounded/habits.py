"""What the log itself says about items: what follows what, what is disliked alike, and what people rebuy."""

import numpy as np
from numba import prange
from scipy.sparse import csr_array

from kgexplain.models.grounded.recency import decay, likes_of
from kgexplain.models.grounded.state import Standings
from kgexplain.models.histories import Histories
from kgexplain.ops import sparse
from kgexplain.ops.jit import PARTS, kernel

WINDOW, HALF_LIFE = 8, 2.0  # in events
DOUBT = 0.5  # taken off each count, so that a chance meeting counts for nothing
AGAIN_HALF_LIVES = 24, 120, np.inf  # in events
AGAIN_POWER = 0.7
_RARE = 20  # likes added to each item's own, so that rare items do not stand out
_LATELY = 1 / 25  # the half-life of "lately", as a share of the log's span


def followed_by(histories: Histories) -> csr_array:
    """F[j, i] = (c_ji − DOUBT)^½ · (n_j + 20)^−½ · (n_i + 20)^−¼.

    c_ji counts how often i came soon after j, halved for every two events between them. Events of one
    moment have no order, so they count half in each direction.
    """
    likes, n_items = likes_of(histories), histories.n_items
    by_item = csr_array(
        (np.ones(len(likes.item)), (likes.item, np.arange(len(likes.item)))), (n_items, len(likes.item))
    )
    events = (column.astype(np.int32) for column in (likes.row, likes.item, 2 * likes.place, likes.ties))
    given = *sparse.arrays(by_item)[:2], *events, likes.weight, np.zeros((PARTS, n_items), np.float32)
    starts, nothing = np.zeros(n_items + 1, np.int32), np.zeros(0, np.int32)
    _count_followers(*given, starts, nothing, np.zeros(0, np.float32))
    starts = starts.cumsum(dtype=np.int32)
    columns, counts = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    _count_followers(*given, starts, columns, counts)
    matrix, size = csr_array((counts, columns, starts), (n_items, n_items)), np.diff(by_item.indptr) + _RARE
    matrix.sort_indices()
    damping = size[sparse.rows_of(matrix)] ** -0.5 * size[matrix.indices] ** -0.25
    return sparse.with_values(matrix, np.sqrt(matrix.data - DOUBT) * damping)


def disliked_alike(histories: Histories) -> csr_array:
    """D[j, i] = −(those who dislike both − what i's usual rate predicts − 1)₊ / (j's dislikers + 20)."""
    disliked, liked = histories.disliked, histories.liked.sign()
    both = csr_array(disliked.T @ disliked)
    both.data *= (both.data > 1) & (sparse.rows_of(both) != both.indices)
    both.eliminate_zeros()
    both.sort_indices()
    source, target = sparse.rows_of(both), both.indices
    judged = both.data + sparse.look_up(csr_array(disliked.T @ liked).sorted_indices(), source, target)
    dislikes = disliked.sum(0)
    rate = dislikes / (dislikes + liked.sum(0) + 1)
    excess = (both.data - judged * rate[target] - 1).clip(min=0)
    matrix = sparse.with_values(both, -excess / (dislikes[source] + _RARE))
    matrix.eliminate_zeros()
    return matrix


def standings_of(histories: Histories) -> Standings:
    liked, n_items = histories.weight > 0, histories.n_items
    item, age = histories.item[liked], np.nan_to_num(histories.now - histories.time[liked], nan=np.inf)
    span = age[np.isfinite(age)].max(initial=0)
    recent = np.bincount(item, np.exp2(-age / (_LATELY * span)) if span else None, n_items)
    events, buyers = (
        np.bincount(item, minlength=n_items),
        np.bincount(histories.liked.indices, minlength=n_items),
    )
    expected = events * recent.sum() / max(events.sum(), 1)
    return Standings(
        lately=recent / max(recent.sum(), 1e-9),
        trend=(recent + 1) / (expected + 1),
        loyalty=(events - buyers + 3) / (events + 8),
    )


def repeat_strengths(histories: Histories, weights: np.ndarray, standings: Standings) -> csr_array:
    """[n, items] Σ_k c_k / ‖c_k‖ · (w_k0 + w_k1 · loyalty · trend^½).

    c_k is the number of the item's likes in the history, faded by half-life k, to the power 0.7.
    """
    likes, liked = likes_of(histories), histories.liked
    row, values = sparse.rows_of(liked), np.zeros(liked.nnz)
    pull = standings.loyalty[liked.indices] * np.sqrt(standings.trend[liked.indices])
    for (plain, pulled), half_life in zip(weights, AGAIN_HALF_LIVES, strict=True):
        if plain or pulled:
            faded = likes.weight * decay(likes.age, half_life)
            counts = np.bincount(likes.entry, faded, liked.nnz) ** AGAIN_POWER
            length = np.sqrt(np.bincount(row, counts**2, len(histories)))[row] + 1e-12
            values += counts / length * (plain + pulled * pull)
    return sparse.with_values(liked, values)


@kernel("n1, n1, n1, n1, n1, n1, f1, f2, n1, n1, f1")
def _count_followers(
    item_starts: np.ndarray,
    events: np.ndarray,
    row: np.ndarray,
    item: np.ndarray,
    double_place: np.ndarray,
    ties: np.ndarray,
    weight: np.ndarray,
    scratch: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Without `columns`, write each row's number of entries after its place in `starts`; with them, the rows.

    A moment is counted whole or not at all, so the order within it changes nothing.
    """
    for part in prange(PARTS):
        counts, met = scratch[part], np.empty(scratch.shape[1], np.int32)
        for source in range(part, len(counts), PARTS):
            found = 0
            for event in events[item_starts[source] : item_starts[source + 1]]:
                other = (double_place[event] - ties[event] + 1) // 2
                while other < len(row) and row[other] == row[event]:
                    tied = double_place[other] == double_place[event]
                    gap = (ties[event] + 1) / 3 if tied else (double_place[other] - double_place[event]) / 2
                    if gap > WINDOW:
                        break
                    closeness = (0.5 if tied else 1.0) * 0.5 ** ((gap - 1) / HALF_LIFE)
                    for later in range(other, other + ties[other]):
                        if item[later] != source:
                            met[found] = item[later]
                            found += counts[item[later]] == 0
                            counts[item[later]] += closeness * min(weight[event], weight[later])
                    other += ties[other]
            place = starts[source] if len(columns) else 0
            for target in met[:found]:
                if counts[target] > DOUBT:
                    if len(columns):
                        columns[place], values[place] = target, counts[target]
                    place += 1
                counts[target] = 0
            if not len(columns):
                starts[source + 1] = place
