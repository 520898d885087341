"""KGIN's score as a term, and its exact parts.

With a forward pass's scales held fixed, e_u* and e_i* are sums over walks in the graph, each ending at
some node's own vector e⁰. Where a walk from a history item and a walk from the recommended item end at
the same node, they form a path, and their product is that path's contribution. So every step of a path
is an edge that the model used for that very term.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numba import uint32

from kgexplain.models.base import all_dots
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.kgin.vectors import UserPass, Vectors
from kgexplain.models.terms import Pairs, Parts, Term, intent_parts, once
from kgexplain.ops import fused, sparse
from kgexplain.ops.jit import kernel
from kgexplain.ops.path_search import find_routes


class _Walks(NamedTuple):
    """One history's paths of one length."""

    pair: np.ndarray
    route: np.ndarray
    at_item: np.ndarray  # what they carry where the two walks meet at the item itself
    beyond: np.ndarray  # and where they meet further out


class VectorTerm(Term):
    """e_u*ᵀ e_i*, where e_u* = e_u⁰ + gate ⊙ Σ_j liked_j and e_i* = e_i⁰ + Σ_f fact_f."""

    kinds = "graph", "item", "other"

    def __init__(self, vectors: Vectors, intents: Intents) -> None:
        self.vectors, self.intents, self.graph = vectors, intents, vectors.graph

    def scores(self, histories: Histories) -> np.ndarray:
        user = self.vectors.user_pass(histories, self.intents.beta(histories))
        return all_dots(user.vectors, self.vectors.frozen.items)

    def parts(self, pairs: Pairs) -> list[Parts]:
        """Paths by the fact that they arrive by; then what is left of e_i⁰'s part, and of the facts'."""
        (facts,), frozen = self.by_fact(pairs), self.vectors.frozen
        own = (self._users(pairs).vectors[pairs.row] * frozen.layers[0][pairs.item]).double().sum(1).numpy()
        other, carried = (
            np.bincount(facts.pair, facts.value, len(pairs)).astype(float),
            np.zeros(len(facts.pair)),
        )
        shift = np.searchsorted(facts.pair, np.arange(len(pairs))) - self.graph.starts[pairs.item]
        for walks in self._walks(pairs):
            np.subtract.at(own, walks.pair, walks.at_item)
            np.subtract.at(other, walks.pair, walks.beyond)
            np.add.at(carried, walks.route[:, 0] + shift[walks.pair], walks.at_item + walks.beyond)
        paths = Parts("graph", facts.pair, carried, fact=facts.fact)
        return [paths, Parts.whole("item", own), Parts.whole("other", other)]

    def paths(self, pairs: Pairs) -> list[Parts]:
        return [
            Parts.along(self.graph, walks.pair, walks.route, walks.at_item + walks.beyond)
            for walks in self._walks(pairs)
        ]

    def by_history(self, pairs: Pairs) -> list[Parts]:
        user, frozen = self._users(pairs), self.vectors.frozen
        pair, source, _ = pairs.sources(pairs.histories.liked)
        gated = user.gate[pairs.row] * frozen.items[pairs.item]
        values = sum(
            scale.numpy()[pairs.row[pair]] * _dots(gated, layer, pair, source)
            for scale, layer in zip(user.scales, frozen.layers, strict=False)
        )
        return [Parts("other", pair, np.asarray(values), source)]

    @once
    def by_fact(self, pairs: Pairs) -> list[Parts]:
        graph, frozen = self.graph, self.vectors.frozen
        pair, edges = pairs.facts(graph)
        distinct, position = sparse.distinct(edges, len(graph.source))
        item, relation, node = (column[distinct] for column in (graph.source, graph.relation, graph.target))
        facts = frozen.relations[relation] * sum(
            scale[item, None] * layer[node]
            for scale, layer in zip(frozen.scales, frozen.layers, strict=False)
        )
        values = _dots(self._users(pairs).vectors, facts, pairs.row[pair], position)
        return [Parts("other", pair, values, fact=edges)]

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        user, frozen, history = self._users(pairs), self.vectors.frozen, pairs.histories.liked.sign()
        liked = sum(
            scale.numpy()[:, None] * (history @ layer[: self.graph.n_items].numpy())
            for scale, layer in zip(user.scales, frozen.layers, strict=False)
        )
        each = (
            np.asarray(liked)[pairs.row] * frozen.items[pairs.item].double().numpy()
        ) @ frozen.intents.numpy().T
        return [intent_parts("other", user.beta.numpy()[pairs.row] * each)]

    @once
    def _users(self, pairs: Pairs) -> UserPass:
        return self.vectors.user_pass(pairs.histories, self.intents.beta(pairs.histories))

    def _walks(self, pairs: Pairs) -> Iterator[_Walks]:
        graph, frozen, user, hops = (
            self.graph,
            self.vectors.frozen,
            self._users(pairs),
            self.vectors.config.hops,
        )
        scales = np.stack([np.pad(scale.numpy(), (0, graph.n_nodes - len(scale))) for scale in frozen.scales])
        tables = (
            graph.source,
            graph.relation,
            graph.target,
            scales,
            frozen.relations.numpy(),
            frozen.layers[0].numpy(),
        )
        gates, user_scales = user.gate.contiguous().numpy(), torch.stack(user.scales, 1).numpy()
        for row, pair, route in find_routes(
            graph, pairs.histories.liked, pairs.row, *pairs.facts(graph), 2 * hops - 1
        ):
            values = np.zeros((2, len(route)), np.float32)
            _meetings(route, gates[row], user_scales[row], *tables, values)
            yield _Walks(pair, route, *values.astype(float))


def _dots(left: torch.Tensor, right: torch.Tensor, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    dots = fused.pair_dots(left, right, rows.astype(np.int32), columns.astype(np.int32)[:, None])
    return dots[:, 0].double().numpy()


@kernel("n2, f1, f1, n1, n1, n1, f2, f2, f2, f2", parallel=False)
def _meetings(
    routes: np.ndarray,
    gate: np.ndarray,
    user_scales: np.ndarray,
    source: np.ndarray,
    relation: np.ndarray,
    target: np.ndarray,
    scales: np.ndarray,
    relations: np.ndarray,
    own: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each node where the walks can meet: their scales · Σ_k gate_k · own_k² · Π of the crossed e_r,k."""
    hops, length, half = len(user_scales), routes.shape[1], len(relations) // 2
    product = np.empty(len(gate), np.float32)
    for path in range(len(routes)):
        for item_steps in range(max(length - hops + 1, 0), min(hops, length) + 1):
            scale = user_scales[length - item_steps]
            meeting = uint32(target[routes[path, item_steps - 1]] if item_steps else source[routes[path, 0]])
            for k in range(len(gate)):
                product[k] = gate[k] * own[meeting, k] * own[meeting, k]
            for step in range(length):
                edge = routes[path, step]
                if step < item_steps:
                    r = uint32(relation[edge])
                    scale *= scales[item_steps - step - 1, source[edge]]
                else:  # the user's walk crosses it the other way
                    r = uint32((relation[edge] + half) % len(relations))
                    scale *= scales[step - item_steps, target[edge]]
                for k in range(len(gate)):
                    product[k] *= relations[r, k]
            total = np.float32(0)
            for k in range(len(gate)):
                total += product[k]
            out[min(item_steps, 1), path] += scale * total
