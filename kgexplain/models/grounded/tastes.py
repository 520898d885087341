"""Tastes: weightings of facts that go together in people's histories, such as horror or frozen dinners."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from kgexplain.models.grounded.paths import Slots
from kgexplain.models.grounded.state import Tastes
from kgexplain.ops import sparse

_MOST_FACTS, _MOST_USERS, _PASSES = 1500, 1500, 30
_RARITY = 0.15  # how much a fact of few items gains, beyond its inverse frequency


class Membership:
    """m(i, p) = s_ip² / (Σ_q s_iq² + floor), where s_ip sums the taste's loadings over the item's facts."""

    def __init__(self, slots: Slots, tastes: Tastes) -> None:
        self.slots, self.tastes = slots, tastes
        self.count = tastes.loadings.shape[1]

    @cached_property
    def by_slot(self) -> np.ndarray:
        """[slots, tastes] what a fact adds to s, before the item's length divides it."""
        return self.slots.spread(self.tastes.slots, self.tastes.loadings * self.tastes.idf[:, None])

    @cached_property
    def reach(self) -> np.ndarray:
        """[items, tastes] s."""
        return sparse.times(self.slots.members, self.by_slot) / self.tastes.length[:, None]

    @cached_property
    def of_items(self) -> np.ndarray:
        """[items, tastes] m."""
        squared = self.reach**2
        return (squared / (squared.sum(1, keepdims=True) + self.tastes.floor)).astype(np.float32)

    @cached_property
    def targets(self) -> np.ndarray:
        """[items, tastes] what a whole history in a taste adds to each item."""
        return (self.of_items * self.tastes.appeal[:, None] * self.tastes.gain).astype(np.float32)


def no_tastes(n_items: int) -> Tastes:
    nothing, ones = np.zeros(0, np.float32), np.ones(n_items, np.float32)
    return Tastes(np.zeros(0, np.int64), np.zeros((0, 0), np.float32), nothing, ones, 1.0, ones, nothing)


def find_tastes(
    slots: Slots, history: csr_array, popularity: np.ndarray, count: int, rng: np.random.Generator
) -> Tastes:
    """Factorise users × facts into non-negative parts, the largest first. They have no gain yet."""
    mass = slots.mass(popularity)
    idf = np.log(popularity.sum() / mass).clip(min=0) * mass**-_RARITY * (slots.size > 1)
    length = np.sqrt(slots.members @ idf**2) + 1e-9
    users = rng.permutation(np.flatnonzero(np.diff(history.indptr)))[:_MOST_USERS]
    sample = history[users] @ diags_array(1 / length)
    facts = np.sort(np.argsort(-idf * (sample.sum(0) @ slots.members), kind="stable")[:_MOST_FACTS])
    profiles = sparse.product(csr_array(sample), slots.members[:, facts]) * idf[facts].astype(np.float32)
    if not (count and profiles.any()):
        return no_tastes(len(length))
    loadings = _factorise(profiles / (np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-9), count, rng)
    reached = (slots.members[:, facts] @ (idf[facts, None] * loadings) / length[:, None]) ** 2
    total = reached.sum(1)
    order = np.argsort(-(popularity / (total + 1e-12)) @ reached, kind="stable")
    floor = 0.1 * float(np.median(total[total > 0]))
    return Tastes(slots.keys[facts], loadings[:, order], idf[facts], length, floor, length, np.zeros(count))


def _factorise(matrix: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """[columns, count] of matrix ≈ W Hᵀ, by hierarchical alternating least squares."""
    users, facts = (rng.random((count, size), np.float32) + np.float32(0.1) for size in matrix.shape)
    facts *= matrix.sum() / (users.sum(1) @ facts.sum(1))
    sides = (users, facts, csr_array(matrix)), (facts, users, csr_array(matrix.T))
    for _ in range(_PASSES):
        for moving, fixed, seen in sides:
            pull, gram = sparse.times(seen, fixed.T).T, fixed @ fixed.T
            for part in range(count):
                step = (pull[part] - gram[part] @ moving) / gram[part, part]
                moving[part] = np.maximum(moving[part] + step, 1e-7)
    return (facts * users.mean(1, keepdims=True)).T
