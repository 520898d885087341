"""The grounded model's terms. Each reads the history through a recency curve, and is gated by its intents."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array

from kgexplain.models.grounded.habits import repeat_strengths
from kgexplain.models.grounded.intents import GroundedIntents
from kgexplain.models.grounded.paths import PathWeights
from kgexplain.models.grounded.recency import Reading
from kgexplain.models.grounded.state import Standings
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term, intent_parts, once
from kgexplain.models.together import ItemTerm
from kgexplain.ops import sparse
from kgexplain.ops.path_search import short_paths


class _AddedTerm(Term):
    def scores(self, histories: Histories) -> np.ndarray:
        return self.add_scores(histories, 1.0, np.zeros(histories.liked.shape, np.float32))


class PathTerm(_AddedTerm):
    """Σ_j h_j Σ over the paths from j to i of gate(u, the path's relation) · its weight."""

    kinds, on_paths = ("graph",), True

    def __init__(self, weights: PathWeights, reading: Reading, intents: GroundedIntents) -> None:
        self.weights, self.reading, self.intents, self.graph = weights, reading, intents, weights.graph

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        gates = weight * self.intents.relation_gates(histories)
        return self.weights.scores(self.reading(histories), gates, onto)

    @once
    def parts(self, pairs: Pairs) -> list[Parts]:
        pair, edges = pairs.facts(self.graph)
        reach = self.weights.arriving(self.reading(pairs.histories), pairs.row[pair], edges)
        gates = self.intents.relation_gates(pairs.histories)[pairs.row[pair], self._group(edges)]
        return [Parts("graph", pair, gates * reach, fact=edges)]

    @once
    def paths(self, pairs: Pairs) -> list[Parts]:
        liked, gates = self.reading(pairs.histories), self.intents.relation_gates(pairs.histories)
        leading, found = self._intent_shares(pairs.histories).argmax(1), []
        for pair, route in short_paths(self.graph, liked, pairs.row, *pairs.facts(self.graph)):
            row, group = pairs.row[pair], self._group(route[:, 0])
            strength = sparse.look_up(liked, row, self.graph.target[route[:, -1]])
            values = strength * gates[row, group] * self.weights.path_weights(route)
            parts = Parts.along(self.graph, pair, route, values)
            found.append(replace(parts, intent=leading[row, group]) if self.intents.shown else parts)
        return found

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        (parts,), shares = self.parts(pairs), self._intent_shares(pairs.histories)
        at = parts.pair, self._group(np.asarray(parts.fact))
        by_group = csr_array((parts.value, at), (len(pairs), shares.shape[2])).toarray()
        return [intent_parts("graph", np.einsum("ng,npg->np", by_group, shares[pairs.row]))]

    def check(self, n_items: int) -> None:
        grounding = self.intents.grounding
        groups = grounding.attention.shape[1]
        sizes = {len(grounding.prior), len(grounding.scale), grounding.group.max(initial=0) + 1}
        if sizes != {groups} or grounding.group.min(initial=0) < 0:
            raise ValueError("intents of other relations")

    def _intent_shares(self, histories: Histories) -> np.ndarray:
        """[n, relation intents, groups] each intent's share in each gate."""
        held = (
            self.intents.beta(histories)[:, self.intents.relations, None] * self.intents.grounding.attention
        )
        return held / (held.sum(1, keepdims=True) + 1e-30)

    def _group(self, edges: np.ndarray) -> np.ndarray:
        return self.weights.slot_group[self.weights.slots.of_edge[edges]]


class TasteTerm(_AddedTerm):
    """Σ_j h_j · Σ_p (the history's share in taste p) · target(i, p)."""

    kinds = ("taste",)

    def __init__(self, reading: Reading, intents: GroundedIntents) -> None:
        self.reading, self.intents, self.tastes = reading, intents, intents.tastes

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        return _add_product(weight * self._gates(histories), self.tastes.targets, onto)

    def parts(self, pairs: Pairs) -> list[Parts]:
        parts = intent_parts("taste", self._values(pairs))
        return [replace(parts, intent=np.asarray(parts.intent) + self.intents.of_tastes.start)]

    def by_history(self, pairs: Pairs) -> list[Parts]:
        """Each taste's amount goes to the history items in proportion to what they hold of that taste."""
        liked, members = self.reading(pairs.histories), self.tastes.of_items
        each = self._values(pairs) / (sparse.times(liked, members)[pairs.row] + 1e-30)
        pair, source, strength = pairs.sources(liked)
        return [Parts("taste", pair, strength * np.einsum("ep,ep->e", each[pair], members[source]), source)]

    def by_fact(self, pairs: Pairs) -> list[Parts]:
        """And to the item's facts in proportion to what they add to its membership."""
        tastes, slots = self.tastes, self.tastes.slots
        each = self._values(pairs) / (
            tastes.reach[pairs.item] * tastes.tastes.length[pairs.item, None] + 1e-30
        )
        pair, entries = sparse.entries_of(slots.edges.indptr, pairs.item)
        values = np.einsum("ep,ep->e", each[pair], tastes.by_slot[slots.edges.indices[entries]])
        return [Parts("taste", pair, values, fact=slots.edges.data[entries])]

    @once
    def _values(self, pairs: Pairs) -> np.ndarray:
        return self._gates(pairs.histories)[pairs.row].astype(float) * self.tastes.targets[pairs.item]

    def _gates(self, histories: Histories) -> np.ndarray:
        total = self.reading.curve.sum() * self.reading.size(histories)
        return total[:, None] * self.intents.taste_gates(histories)


class _Habit(Term):
    """A term that is one intent's alone. That intent may be missing."""

    habit: str
    intents: GroundedIntents

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        if (intent := self.intents.habits.get(self.habit)) is None:
            return []
        return [replace(parts, intent=np.full(len(parts.pair), intent)) for parts in self.parts(pairs)]


class PopularTerm(_Habit, _AddedTerm):
    """The size of the history · gate · the item's standing. A new item's standing comes from its facts."""

    habit = "popularity"

    def __init__(
        self, values: np.ndarray, new: np.ndarray, reading: Reading, intents: GroundedIntents
    ) -> None:
        self.values, self.reading, self.intents = values, reading, intents
        self.new = new
        self.kinds = ("popularity", "new") if self.new.any() else ("popularity",)

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        return _add_product(weight * self._gate(histories)[:, None], self.values[:, None], onto)

    def parts(self, pairs: Pairs) -> list[Parts]:
        values, new = self._gate(pairs.histories)[pairs.row] * self.values[pairs.item], self.new[pairs.item]
        return [Parts.whole(kind, values * (new == (kind == "new"))) for kind in self.kinds]

    def _gate(self, histories: Histories) -> np.ndarray:
        return self.reading.size(histories) * self.intents.habit_gate(histories, self.habit)


class AgainTerm(_Habit, _AddedTerm):
    """The size of the history · gate · `repeat_strengths`, for an item of the history."""

    kinds, habit = ("again",), "again"

    def __init__(
        self, weights: np.ndarray, standings: Standings, reading: Reading, intents: GroundedIntents
    ) -> None:
        self.weights, self.reading, self.intents = weights, reading, intents
        self.standings = standings

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        scores = np.zeros(histories.liked.shape, np.float32) if onto is None else onto
        values = self.values(histories)
        scores[sparse.rows_of(values), values.indices] += weight * values.data
        return scores

    @once
    def parts(self, pairs: Pairs) -> list[Parts]:
        values = sparse.look_up(self.values(pairs.histories), pairs.row, pairs.item)
        pair = np.flatnonzero(values)
        return [Parts("again", pair, values[pair], pairs.item[pair])]

    def paths(self, pairs: Pairs) -> list[Parts]:
        return []

    def by_history(self, pairs: Pairs) -> list[Parts]:
        return self.parts(pairs)

    def values(self, histories: Histories) -> csr_array:
        strengths = repeat_strengths(histories, self.weights, self.standings)
        gate = self.reading.size(histories) * self.intents.habit_gate(histories, self.habit)
        return sparse.with_values(strengths, strengths.data * gate[sparse.rows_of(strengths)])


class TogetherTerm(ItemTerm):
    kinds: tuple[str, ...] = ("together",)

    def __init__(self, matrix: csr_array, reading: Reading) -> None:
        self._matrix, self.reading = matrix, reading

    @property
    def matrix(self) -> csr_array:
        return self._matrix

    def read(self, histories: Histories) -> csr_array:
        return self.reading(histories)


class FollowedTerm(_Habit, TogetherTerm):
    kinds, habit = ("followed",), "followed"

    def __init__(self, matrix: csr_array, reading: Reading, intents: GroundedIntents) -> None:
        super().__init__(matrix, reading)
        self.intents = intents

    def read(self, histories: Histories) -> csr_array:
        liked, gate = self.reading(histories), self.intents.habit_gate(histories, self.habit)
        return sparse.with_values(liked, liked.data * gate[sparse.rows_of(liked)])

    def paths(self, pairs: Pairs) -> list[Parts]:
        return self.by_intent(pairs) or self.parts(pairs)


class DislikeTerm(TogetherTerm):
    """Each dislike weighs as one like would if all weighed the same. Its weights are never above 0."""

    kinds = ("dislike",)

    def __init__(self, matrix: csr_array, weight: float, reading: Reading) -> None:
        super().__init__(matrix, reading)
        self.weight = weight

    def read(self, histories: Histories) -> csr_array:
        disliked = histories.disliked
        each = self.weight * histories.liked.sum(1).clip(min=1) ** (self.reading.power - 1)
        return sparse.with_values(disliked, each[sparse.rows_of(disliked)])


def _add_product(users: np.ndarray, items: np.ndarray, onto: np.ndarray | None) -> np.ndarray:
    """`onto` + users @ items.T, in place."""
    scores = np.zeros((len(users), len(items)), np.float32) if onto is None else onto
    torch.from_numpy(scores).addmm_(torch.from_numpy(users).float(), torch.from_numpy(items).float().T)
    return scores
