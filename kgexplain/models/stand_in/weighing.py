"""h: how much each item of a history weighs with a stand-in."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numba import prange
from scipy.sparse import csr_array

from kgexplain.data.dataset import TEST, Dataset
from kgexplain.models.grounded.recency import FLAT, HALF_LIVES, Reading
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.stand_in.state import Manner
from kgexplain.ops import sparse
from kgexplain.ops.jit import PARTS, kernel

_STEPS = 10

_weights: "WeakKeyDictionary[Histories, dict[Weighing, csr_array]]" = WeakKeyDictionary()


class Weighing:
    """h solves (I + crowding · T_u T_uᵀ) h = strength, and is scaled so that ‖Σ_j h_j target_j‖ = 1.

    T_u holds the `target` rows of the history's items. This is how a regularised factor model places a user.
    """

    def __init__(self, source: Dataset, manner: Manner, target: np.ndarray) -> None:
        self.source, self.manner, self.target = source, manner, target

    def __call__(self, histories: Histories) -> csr_array:
        known = _weights.setdefault(histories, {})
        if self not in known:
            weights = self._strengths(self.narrowed(histories))
            if self.manner.crowding:
                crowding = np.array([self.manner.crowding], np.float32)
                _share_out(*sparse.arrays(weights), self.target, crowding)
            length = np.linalg.norm(sparse.times(weights, self.target), axis=1)
            length[length < 1e-6] = 1
            known[self] = sparse.with_values(weights, weights.data / length[sparse.rows_of(weights)])
        return known[self]

    def narrowed(self, histories: Histories) -> Histories:
        """Without the items that a user has only in rows which the model seems not to have seen."""
        if self.manner.last_split == TEST:
            return histories
        later, users = self._later, histories.users
        return histories.without(
            [later.indices[later.indptr[user] : later.indptr[user + (user != VISITOR)]] for user in users]
        )

    @cached_property
    def _later(self) -> csr_array:
        late = self.source.split > self.manner.last_split
        pairs = self.source.matrix(late)
        return csr_array(pairs - pairs * self.source.matrix(~late))

    def _strengths(self, histories: Histories) -> csr_array:
        manner = self.manner
        strengths = Reading(np.equal(HALF_LIVES, manner.half_life) * 1.0, 1.0)(histories)
        if manner.frequency:
            strengths = strengths * histories.fold(histories.weight > 0).power(manner.frequency)
        if manner.dislike:
            strengths = strengths + manner.dislike * histories.disliked
        return csr_array(strengths, dtype=np.float32, copy=True).sorted_indices()


@dataclass(frozen=True)
class Raising(Reading):
    """The likes that weigh above 0. Only they pass along paths and into tastes."""

    weighing: Weighing

    @classmethod
    def of(cls, weighing: Weighing) -> "Raising":
        return cls(FLAT, 1.0, weighing)

    def __call__(self, histories: Histories) -> csr_array:
        return csr_array(self.weighing(histories).maximum(0) * histories.liked.sign())

    def size(self, histories: Histories) -> np.ndarray:
        return self(histories).sum(1, dtype=float)


@kernel("n1, n1, f1, f2, f1")
def _share_out(
    starts: np.ndarray, items: np.ndarray, values: np.ndarray, target: np.ndarray, crowding: np.ndarray
) -> None:
    """Replace each row of `values` by its h, after a few steps of conjugate gradients."""
    for part in prange(PARTS):
        total = np.empty(target.shape[1])
        for row in range(part, len(starts) - 1, PARTS):
            first, length = starts[row], starts[row + 1] - starts[row]
            work = np.zeros((4, length))
            found, left, direction, moved = work[0], work[1], work[2], work[3]
            size = 0.0
            for place in range(length):
                left[place] = direction[place] = values[first + place]
                size += left[place] ** 2
            for _ in range(_STEPS):
                if size < 1e-14:
                    break
                total[:] = 0
                for place in range(length):
                    for k in range(len(total)):
                        total[k] += direction[place] * target[items[first + place], k]
                bend = 0.0
                for place in range(length):
                    alike = 0.0
                    for k in range(len(total)):
                        alike += total[k] * target[items[first + place], k]
                    moved[place] = direction[place] + crowding[0] * alike
                    bend += direction[place] * moved[place]
                before, size = size, 0.0
                for place in range(length):
                    found[place] += before / bend * direction[place]
                    left[place] -= before / bend * moved[place]
                    size += left[place] ** 2
                for place in range(length):
                    direction[place] = left[place] + size / before * direction[place]
            for place in range(length):
                values[first + place] = found[place]
