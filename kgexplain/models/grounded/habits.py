"""What the log itself says about items: what follows what, what is disliked alike, and what people rebuy."""

import numpy as np
from numba import prange, uint32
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
_WINDOW_WEIGHT = sum(0.5 ** (gap / HALF_LIFE) for gap in range(WINDOW))
_RARE = 20  # likes added to each item's own, so that rare items do not stand out
_LATELY = 1 / 25  # the half-life of "lately", as a share of the log's span


def followed_by(histories: Histories) -> csr_array:
    """F[j, i] = (c_ji − what chance gives − DOUBT)₊^½ · (n_j + 20)^−½ · (n_i + 20)^−¼.

    c_ji counts how often i came soon after j, halved for every two events between them. Events of one
    moment have no order, so they count half in each direction.
    """
    likes, n_items = likes_of(histories), histories.n_items
    at = likes.item, np.arange(len(likes.item))
    by_item = csr_array((np.ones(len(likes.item), bool), at), (n_items, len(likes.item)))
    events = np.column_stack([likes.row, likes.item, 2 * likes.place, likes.ties]).astype(np.int32)
    closeness = (0.5 ** ((np.arange(6 * WINDOW + 1) / 6 - 1) / HALF_LIFE)).astype(np.float32)
    size, lengths = np.diff(by_item.indptr).astype(np.int64), np.zeros(n_items, np.int32)
    room = np.append(0, np.minimum(5 * WINDOW * size, n_items).cumsum())  # no event has more followers
    columns, counts = np.empty(room[-1], np.int32), np.empty(room[-1], np.float32)
    given = *sparse.arrays(by_item)[:2], events, likes.weight, closeness, room
    _count_followers(*given, np.zeros((PARTS, n_items), np.float32), lengths, columns, counts)
    starts = np.append(0, lengths.cumsum())
    kept = np.arange(starts[-1]) + (room - starts)[:-1].repeat(lengths)
    matrix, size = csr_array((counts[kept], columns[kept], starts), (n_items, n_items)), size + _RARE
    matrix.sort_indices()
    source, target = size[sparse.rows_of(matrix)], size[matrix.indices]
    chance = (source - _RARE) * (target - _RARE) * (_WINDOW_WEIGHT / max(len(likes.item), 1))
    beyond = np.sqrt((matrix.data - chance - DOUBT).clip(min=0))
    matrix = sparse.with_values(matrix, beyond * source**-0.5 * target**-0.25)
    matrix.eliminate_zeros()
    return matrix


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


@kernel("n1, n1, n2, f1, f1, i8[::1], f2, n1, n1, f1")
def _count_followers(
    item_starts: np.ndarray,
    of_items: np.ndarray,
    events: np.ndarray,
    weight: np.ndarray,
    closeness: np.ndarray,
    room: np.ndarray,
    scratch: np.ndarray,
    lengths: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write each item's row from its place in `room` on.

    `events` has the columns row, item, twice the place, and ties. `closeness` is by sixths of a place.
    A moment counts whole or not at all, so the order within it changes nothing.
    """
    for part in prange(PARTS):
        counts, met = scratch[part], np.empty(scratch.shape[1], np.int32)
        for source in range(part, len(counts), PARTS):
            found = 0
            for event in of_items[item_starts[source] : item_starts[source + 1]]:
                row, place, ties = events[event, 0], events[event, 2], events[event, 3]
                other = (place - ties + 1) // 2
                while other < len(events) and events[other, 0] == row:
                    tied = events[other, 2] == place
                    sixths = 2 * (ties + 1) if tied else 3 * (events[other, 2] - place)
                    if sixths >= len(closeness):
                        break
                    close = closeness[sixths] * np.float32(0.5 if tied else 1)
                    for later in range(other, other + events[other, 3]):
                        target = uint32(events[later, 1])
                        if target != source:
                            met[found] = target
                            found += counts[target] == 0
                            counts[target] += close * min(weight[event], weight[later])
                    other += events[other, 3]
            for follower in met[:found]:
                if counts[follower] > DOUBT:
                    columns[room[source] + lengths[source]] = follower
                    values[room[source] + lengths[source]] = counts[follower]
                    lengths[source] += 1
                counts[follower] = 0
