"""How much of a history each relation accounts for: the evidence behind grounded β."""

import numpy as np
from numba import njit, prange
from scipy.sparse import csr_array

from kgexplain.models.grounded.paths import PathWeights
from kgexplain.ops import sparse
from kgexplain.ops.jit import PARTS, kernel

STRICTNESS = 0.3  # how much rarer entities must gain to count
LOYALTY = 1.0  # the discount, in nats, on a further favourite of the same relation
MOST_FAVOURITES = 12


def evidence(paths: PathWeights, history: csr_array, relation_cost: np.ndarray) -> np.ndarray:
    """[n, R]: the share of each history that its favourite entities of relation r cover.

    Favourites are picked greedily. An entity that covers c of the m items still uncovered, where chance
    gives a share q, gains m · KL(c/m ‖ q). It must earn more than the cost of naming it: its
    relation's cost, plus STRICTNESS × −log(its share of that relation). So a large entity needs many
    items, and a small one more than a coincidence.
    """
    n_relations, relation = len(relation_cost), paths.slot_relation.astype(np.int32)
    rarity = -np.log(paths.slot_share / np.bincount(relation, paths.slot_share, n_relations)[relation])
    shares = np.zeros((history.shape[0], n_relations), np.float32)
    _cover(
        *sparse.arrays(history)[:2],
        *sparse.arrays(paths.target)[:2],
        relation,
        paths.slot_share.astype(np.float32),
        (STRICTNESS * rarity + relation_cost[relation]).astype(np.float32),
        np.zeros((PARTS, len(relation)), np.int32),
        shares,
    )
    return shares


def relation_costs(paths: PathWeights, history: csr_array) -> np.ndarray:
    """[R] nats: a relation that accounts for little across all users needs more evidence from each."""
    usual = evidence(paths, history, np.zeros(paths.graph.n_relations)).mean(0)
    return -1.5 * np.log((usual + 1e-4) / (usual.max(initial=0) + 1e-4)).clip(min=-3).astype(np.float32)


@njit(cache=True, inline="always")
def _gain(count: int, left: int, chance: float) -> float:
    share = count / left
    if count < 2 or share <= chance:
        return -np.inf
    rest = (left - count) * np.log((1 - share) / (1 - chance)) if count < left else 0.0
    return count * np.log(share / chance) + rest


@njit(cache=True, inline="always")
def _holds(slots: np.ndarray, low: int, end: int, slot: int) -> bool:
    high = end
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if slots[middle] < slot else (low, middle)
    return low < end and slots[low] == slot


@kernel("n1, n1, n1, n1, n1, f1, f1, n2, f2")
def _cover(
    user_starts: np.ndarray,
    user_items: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    relation: np.ndarray,
    chance: np.ndarray,
    cost: np.ndarray,
    all_counts: np.ndarray,
    shares: np.ndarray,
) -> None:
    for part in prange(PARTS):
        counts = all_counts[part]
        candidates = np.empty(len(relation), np.int32)
        followed = np.empty(shares.shape[1], np.int32)
        for user in range(part, len(shares), PARTS):
            length = user_starts[user + 1] - user_starts[user]
            uncovered = np.empty(length, np.int32)
            n_candidates, left = 0, length
            for r in range(len(followed)):
                followed[r] = 0
            for place in range(length):
                item = uncovered[place] = user_items[user_starts[user] + place]
                for entry in range(starts[item], starts[item + 1]):
                    counts[slots[entry]] += 1
                    if counts[slots[entry]] == 2:
                        candidates[n_candidates] = slots[entry]
                        n_candidates += 1

            for _ in range(MOST_FAVOURITES):
                best, best_gain, kept = -1, 0.0, 0
                for place in range(n_candidates if left > 1 else 0):
                    slot = candidates[place]
                    gain = _gain(counts[slot], left, chance[slot]) - cost[slot]
                    gain += LOYALTY * followed[relation[slot]]
                    if gain > best_gain:
                        best, best_gain = slot, gain
                    if gain > 0 or n_candidates < 256:  # long histories shed their hopeless ones
                        candidates[kept] = slot
                        kept += 1
                if best < 0:
                    break
                n_candidates, followed[relation[best]] = kept, 1
                shares[user, relation[best]] += counts[best] / length
                for place in range(left - 1, -1, -1):
                    item = uncovered[place]
                    if _holds(slots, starts[item], starts[item + 1], best):
                        for entry in range(starts[item], starts[item + 1]):
                            counts[slots[entry]] -= 1
                        left -= 1
                        uncovered[place] = uncovered[left]

            for place in range(left):
                for entry in range(starts[uncovered[place]], starts[uncovered[place] + 1]):
                    counts[slots[entry]] = 0
