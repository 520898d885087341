"""All items' path scores for a block of histories, quickly also where the graph has hubs."""

import numpy as np
from numba import prange, uint32
from scipy.sparse import csr_array

from kgexplain.ops.jit import PARTS, kernel
from kgexplain.ops.simd import WIDTH, filled, load, multiply_add, prefetch, store
from kgexplain.ops.sparse import arrays, product

_MOST_HUBS, _SMALLEST_HUB = 6000, 5
_TILE = 128  # items
_AHEAD = 6  # entries


class PathScorer:
    """((history @ source) ⊙ weights[:, relation]) @ targetᵀ, for [items, slots] factors.

    Many users reach the same crowded slots, so these hubs are applied to the whole block at once, with
    a user in each vector lane. Paths through the other slots are followed one by one.
    """

    def __init__(self, source: csr_array, target: csr_array, relation: np.ndarray) -> None:
        members = target.T.tocsr()
        sizes = np.diff(members.indptr)
        hubs = np.argsort(-sizes, kind="stable")[: min(_MOST_HUBS, np.count_nonzero(sizes >= _SMALLEST_HUB))]
        by_slot = source.T.tocsr()
        self._hubs, self._hub_relation = len(hubs), relation[hubs].astype(np.int32)
        self._to_hubs, self._hubs_of_items = by_slot[hubs].T.tocsr(), arrays(members[hubs].T.tocsr())
        # What each other entry of `source` leads to is stored beside it.
        others = np.delete(np.arange(len(sizes)), hubs)
        starts, slots, values = arrays(by_slot[others].T.tocsr())
        leads = np.column_stack([members.indptr[:-1], members.indptr[1:], relation]).astype(np.int32)
        self._paths = starts, leads.take(others[slots], axis=0), values, *arrays(members)[1:]

    def add(self, history: csr_array, weights: np.ndarray, out: np.ndarray) -> None:
        weights = np.ascontiguousarray(weights, np.float32)
        _follow(*arrays(history), weights, *self._paths, out)
        at_hubs = product(history, self._to_hubs)
        for first in range(0, len(out) if self._hubs else 0, WIDTH):
            users = slice(first, first + WIDTH)
            by_hub = np.empty((self._hubs, len(at_hubs[users])), np.float32)
            _weigh(at_hubs[users], weights[users], self._hub_relation, by_hub)
            _spread(*self._hubs_of_items, by_hub, np.empty((PARTS * _TILE, WIDTH), np.float32), out[users])


@kernel("f2, f2, n1, f2", parallel=False)
def _weigh(at_hubs: np.ndarray, weights: np.ndarray, relation: np.ndarray, by_hub: np.ndarray) -> None:
    for first in range(0, len(by_hub), 16):
        for user in range(len(at_hubs)):
            for hub in range(uint32(first), uint32(min(first + 16, len(by_hub)))):
                by_hub[hub, user] = at_hubs[user, hub] * weights[user, uint32(relation[hub])]


@kernel("n1, n1, f1, f2, n1, n2, f1, n1, f1, f2")
def _follow(
    user_starts: np.ndarray,
    liked: np.ndarray,
    strength: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    leads: np.ndarray,
    source: np.ndarray,
    members: np.ndarray,
    target: np.ndarray,
    out: np.ndarray,
) -> None:
    for part in prange(PARTS):
        for row in range(part, len(out), PARTS):
            user = uint32(row)
            for place in range(user_starts[user], user_starts[user + 1]):
                if strength[place] == 0:
                    continue
                for entry in range(uint32(starts[liked[place]]), uint32(starts[liked[place] + 1])):
                    soon = leads[min(entry + _AHEAD, len(leads) - 1), 0]
                    for line in range(0, 32, 16):
                        prefetch(members, soon + line)
                        prefetch(target, soon + line)
                    weight = strength[place] * source[entry] * weights[user, uint32(leads[entry, 2])]
                    for member in range(uint32(leads[entry, 0]), uint32(leads[entry, 1])):
                        out[user, uint32(members[member])] += weight * target[member]


@kernel("n1, n1, f1, f2, f2, f2")
def _spread(
    starts: np.ndarray,
    hubs: np.ndarray,
    target: np.ndarray,
    by_hub: np.ndarray,
    tiles: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[u, i] += Σ over item i's hubs h of target · by_hub[h, u], for up to WIDTH users side by side."""
    n_items = out.shape[1]
    for part in prange(PARTS):
        base = np.int64(part) * _TILE
        for first in range(base, n_items, PARTS * _TILE):
            count = min(_TILE, n_items - first)
            for place in range(count):
                sums = filled(0)
                for entry in range(uint32(starts[first + place]), uint32(starts[first + place + 1])):
                    sums = multiply_add(filled(target[entry]), load(by_hub, hubs[entry], 0), sums)
                store(tiles, base + place, 0, sums)
            for user in range(len(out)):
                for place in range(count):
                    out[user, uint32(first + place)] += tiles[uint32(base + place), user]
