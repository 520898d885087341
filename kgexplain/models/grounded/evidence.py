"""How much of a history each relation accounts for: the evidence behind β."""

import numpy as np
from numba import prange
from scipy.sparse import csr_array

from kgexplain.models.grounded.paths import Slots
from kgexplain.ops import sparse
from kgexplain.ops.jit import PARTS, kernel

PASSES = 4
MOST_FACTS = 2000
DOUBT = 0.7  # an entity that explains c other items counts as c² / (c + DOUBT)
BACKGROUND = 0.08  # how readily an item is put down to no entity, for each item of the history
TRIES = 0.3  # a power of the relation's facts an item, each of which is one more try at a coincidence
HABIT = 0.7  # a power of what the relation accounts for in this history
_USUAL = 0.7  # an entity takes part if the history has at least this much of what chance gives


class Evidence:
    """Each history item is shared out among its facts, and chance.

    An entity x takes a share in proportion to c² / (c + DOUBT) / chance(x), where c is what it holds of
    the history's *other* items. So a director who explains five films wins a sixth from a genre that half
    of all films have. Its relation multiplies that by its prior, by HABIT and against TRIES. This is
    collapsed variational Bayes for a mixture.
    """

    def __init__(self, slots: Slots, group: np.ndarray) -> None:
        appeal = (slots.graph.data.popularity + 1.0) ** 0.25
        self._chance = (slots.mass(appeal) / appeal.sum()).astype(np.float32)
        facts, items = (np.bincount(slots.relation[slots.of_edge], each) for each in (None, 1 / slots.degree))
        self._ease = (np.maximum(items, 1) / np.maximum(facts, 1))[slots.relation] ** TRIES / self._chance
        self._lots = np.random.default_rng(0).random(len(appeal))
        self._facts, self._group = sparse.arrays(slots.members)[:2], group[slots.relation].astype(np.int32)

    def counts(self, history: csr_array, prior: np.ndarray) -> np.ndarray:
        """[n, groups] the number of each history's items that each group of relations accounts for."""
        counts = np.zeros((history.shape[0], len(prior)), np.float32)
        # Of a history with very many facts, the items with the lowest lots stand for all.
        history = sparse.with_values(history, np.ones(history.nnz)).copy()
        read = np.minimum(MOST_FACTS / (history @ np.diff(self._facts[0]) + 1), 1)
        history.data *= self._lots[history.indices] < read[sparse.rows_of(history)]
        history.eliminate_zeros()
        pull = (prior[self._group] * self._ease).astype(np.float32)
        scratch = np.zeros((PARTS, len(pull)), np.float32)
        _share_out(
            *sparse.arrays(history)[:2], *self._facts, self._group, self._chance, pull, scratch, counts
        )
        return counts / read[:, None].astype(np.float32)

    def prior(self, history: csr_array, groups: int) -> np.ndarray:
        """[groups]: relations that account for little across all users need more evidence from each."""
        usual = self.counts(history, np.ones(groups)).T @ (1 / np.maximum(np.diff(history.indptr), 1)) + 1e-9
        return np.minimum(usual / usual.mean(), 1) ** 2


@kernel("n1, n1, n1, n1, n1, f1, f1, f2, f2")
def _share_out(
    user_starts: np.ndarray,
    items: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    group: np.ndarray,
    chance: np.ndarray,
    pull: np.ndarray,
    scratch: np.ndarray,
    counts: np.ndarray,
) -> None:
    for part in prange(PARTS):
        held, habit = scratch[part], np.empty(counts.shape[1], np.float32)
        for user in range(part, len(counts), PARTS):
            first, length, facts = user_starts[user], user_starts[user + 1] - user_starts[user], 0
            for place in range(first, first + length):
                for entry in range(starts[items[place]], starts[items[place] + 1]):
                    held[slots[entry]] += 1
                    facts += 1

            # Only an entity that the history has twice, and not much less than chance gives, takes part.
            slot, ends, kept = np.empty(facts, np.uint32), np.empty(length + 1, np.int32), 0
            ends[0] = 0
            for place in range(length):
                for entry in range(starts[items[first + place]], starts[items[first + place] + 1]):
                    slot[kept] = slots[entry]
                    kept += held[slots[entry]] >= max(2, _USUAL * length * chance[slots[entry]])
                ends[place + 1] = kept
            for place in range(first, first + length):
                for entry in range(starts[items[place]], starts[items[place] + 1]):
                    held[slots[entry]] = 0

            share = np.empty(kept, np.float32)
            for place in range(length):
                for fact in range(ends[place], ends[place + 1]):
                    share[fact] = 1 / (ends[place + 1] - ends[place])
                    held[slot[fact]] += share[fact]
            for _ in range(PASSES):
                mean = np.float32(0)
                for one in range(len(habit)):
                    mean += (counts[user, one] + 2) / len(habit)
                for one in range(len(habit)):
                    habit[one], counts[user, one] = ((counts[user, one] + 2) / mean) ** HABIT, 0
                for place in range(length):
                    total = np.float32(BACKGROUND * (length + 2.5))
                    for fact in range(ends[place], ends[place + 1]):
                        others = held[slot[fact]] = max(held[slot[fact]] - share[fact], np.float32(0))
                        share[fact] = pull[slot[fact]] * habit[group[slot[fact]]]
                        share[fact] *= others * others / (others + np.float32(DOUBT))
                        total += share[fact]
                    for fact in range(ends[place], ends[place + 1]):
                        # The floor keeps shares that fade away out of the slow, subnormal range.
                        share[fact] = max(share[fact] / total, np.float32(1e-9))
                        held[slot[fact]] += share[fact]
                        counts[user, group[slot[fact]]] += share[fact]
            for fact in range(kept):
                held[slot[fact]] = 0
