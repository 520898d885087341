"""What a batch of scores is made of. Explanations, exports, audiences and the audit all read this."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term

_PAIRS_AT_ONCE = 1280


class Attribution:
    """The terms' parts, weighted. Each view is computed when it is first read."""

    def __init__(self, model: Model, pairs: Pairs) -> None:
        self.model, self.pairs = model, pairs

    @classmethod
    def of(cls, model: Model, histories: Histories, items: np.ndarray | int) -> "Attribution":
        """For one item of each history."""
        return cls(model, Pairs.one_each(histories, items))

    @classmethod
    def in_blocks(
        cls, model: Model, histories: Histories, rows: np.ndarray, items: np.ndarray
    ) -> Iterator["Attribution"]:
        """For any number of pairs, in order, a bounded number at a time."""
        for start in range(0, max(len(rows), 1), _PAIRS_AT_ONCE):
            block = slice(start, start + _PAIRS_AT_ONCE)
            distinct, row = np.unique(rows[block], return_inverse=True)
            yield cls(model, Pairs(histories[distinct], row, items[block]))

    def through(self, pairs: np.ndarray, edges: np.ndarray) -> "Attribution":
        """For the `paths` and `by_fact` of one fact of each of these pairs, which is far less work."""
        return Attribution(
            self.model, Pairs(self.pairs.histories, self.pairs.row[pairs], self.pairs.item[pairs], edges)
        )

    @cached_property
    def parts(self) -> list[Parts]:
        """They sum to the scores."""
        found = self._gather(lambda term: term.parts(self.pairs))
        if len(new := np.flatnonzero(self._newcomers)):
            kind, values = self.model.popular_lately
            found.append(Parts(kind, new, values[self.pairs.item[new]].astype(float)))
        return found

    @cached_property
    def paths(self) -> list[Parts]:
        return self._gather(lambda term: term.paths(self.pairs))

    @cached_property
    def totals(self) -> dict[str, np.ndarray]:
        """[pairs] for each of the model's kinds."""
        totals: dict[str, Any] = {kind: np.zeros(len(self.pairs)) for kind in self.model.kinds}
        for parts in self.parts:
            totals[parts.kind] = totals.get(parts.kind, 0) + np.bincount(
                parts.pair, parts.value, len(self.pairs)
            )
        return totals

    @cached_property
    def by_history(self) -> csr_array:
        """[pairs, items]."""
        found = self._gather(lambda term: term.by_history(self.pairs))
        return self.summed(found, "source", len(self.model.data.items))

    @cached_property
    def by_fact(self) -> Parts:
        """An amount for every fact of every pair's item, in the graph's order."""
        graph = self.model.graph
        pair, edges = self.pairs.facts(graph)
        keys, values = pair * len(graph.target) + edges, np.zeros(len(edges))
        for parts in self._gather(lambda term: term.by_fact(self.pairs)):
            asked = parts.pair * np.int64(len(graph.target)) + parts.fact
            place = np.searchsorted(keys, asked).clip(max=len(keys) - 1)
            values += np.bincount(place, parts.value * (keys[place] == asked), len(edges))
        return Parts("fact", pair, values, fact=edges)

    @cached_property
    def by_intent(self) -> np.ndarray:
        """[pairs, intents]."""
        found = self._gather(lambda term: term.by_intent(self.pairs))
        return self.summed(found, "intent", len(self.model.require_intents().alpha)).toarray()

    def summed(self, found: list[Parts], column: str, size: int) -> csr_array:
        """[pairs, size]: the values of `found`, added up by one of their columns."""
        total = csr_array((len(self.pairs), size))
        for parts in found:
            total += csr_array((parts.value, (parts.pair, getattr(parts, column))), shape=total.shape)
        return total

    @cached_property
    def _newcomers(self) -> np.ndarray:
        return self.model.newcomers(self.pairs.histories)[self.pairs.row]

    def _gather(self, view: Callable[[Term], list[Parts]]) -> list[Parts]:
        return [
            replace(
                parts, value=np.where(self._newcomers[parts.pair], 0, weight * np.asarray(parts.value, float))
            )
            for term, weight in (self.model.weighted_terms() if len(self.pairs) else [])
            for parts in view(term)
        ]
