"""All items' path scores for a block of histories, quickly also where the graph has hubs."""

import numpy as np
import torch
from numba import prange, uint32
from scipy.sparse import csr_array
from torch.nn.functional import embedding_bag

from kgexplain.models.jit import PARTS, kernel
from kgexplain.models.sparse import arrays

_MOST_HUBS, _SMALLEST_HUB = 4000, 16
_TILE = 16


class PathScorer:
    """((history @ source) ⊙ weights[:, relation]) @ targetᵀ, for [items, slots] factors.

    Many users reach the same crowded slots, so these hubs are applied to the whole block at once, in
    vector operations. Paths through the other slots are followed one by one.
    """

    def __init__(self, source: csr_array, target: csr_array, relation: np.ndarray) -> None:
        members = target.T.tocsr()
        sizes = np.diff(members.indptr)
        hubs = np.argsort(-sizes, kind="stable")[: min(_MOST_HUBS, np.count_nonzero(sizes >= _SMALLEST_HUB))]
        # What each entry of `source` leads to, stored beside it: its members, or else its hub.
        first, end = members.indptr[:-1].copy(), members.indptr[1:].copy()
        first[hubs], end[hubs] = np.arange(len(hubs)), -1
        starts, slots, values = arrays(source)
        leads = np.column_stack([first, end, relation]).astype(np.int32)
        self._paths = starts, leads.take(slots, axis=0), values, *arrays(members)[1:]
        self._hubs = len(hubs)
        self._hubs_of_items = [torch.from_numpy(part) for part in arrays(members[hubs].T.tocsr())]

    def add(self, history: csr_array, weights: np.ndarray, out: np.ndarray) -> None:
        at_hubs = np.zeros((len(out), self._hubs), np.float32)
        _follow(*arrays(history)[:2], np.ascontiguousarray(weights, np.float32), *self._paths, at_hubs, out)
        if at_hubs.size:
            starts, hubs, values = self._hubs_of_items
            _add_transposed(at_hubs, by_hub := np.zeros(at_hubs.shape[::-1], np.float32))
            sums = embedding_bag(
                hubs, torch.from_numpy(by_hub), starts[:-1], mode="sum", per_sample_weights=values
            )
            _add_transposed(sums.numpy(), out)


@kernel("n1, n1, f2, n1, n2, f1, n1, f1, f2, f2")
def _follow(
    user_starts: np.ndarray,
    liked: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    leads: np.ndarray,
    source: np.ndarray,
    members: np.ndarray,
    target: np.ndarray,
    at_hubs: np.ndarray,
    out: np.ndarray,
) -> None:
    for part in prange(PARTS):
        for row in range(part, len(out), PARTS):
            user = uint32(row)
            for place in range(user_starts[user], user_starts[user + 1]):
                for entry in range(uint32(starts[liked[place]]), uint32(starts[liked[place] + 1])):
                    first, end = uint32(leads[entry, 0]), leads[entry, 1]
                    weight = source[entry] * weights[user, uint32(leads[entry, 2])]
                    if end < 0:
                        at_hubs[user, first] += weight
                    else:
                        for member in range(first, uint32(end)):
                            out[user, uint32(members[member])] += weight * target[member]


@kernel("f2, f2")
def _add_transposed(source: np.ndarray, out: np.ndarray) -> None:
    """Tile by tile, several times quicker than NumPy or PyTorch."""
    for tile in prange(-(-len(out) // _TILE)):
        for start in range(0, len(source), 256):
            for row in range(uint32(tile * _TILE), uint32(min((tile + 1) * _TILE, len(out)))):
                for column in range(uint32(start), uint32(min(start + 256, len(source)))):
                    out[row, column] += source[column, row]
