"""The exact parts of many scores at once, for items outside the user's history.

The values are those of `split_score`. Its search for single paths takes most of its time, and the
views by fact, by liked-together item and by intent do not need it.
"""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csc_array, csr_array

from kgexplain.data.graph import Graph
from kgexplain.explain.intents import intent_model
from kgexplain.models.base import Model
from kgexplain.models.baselines import EASE, Popular
from kgexplain.models.grounded.model import GroundedKGIN
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.model import KGIN
from kgexplain.models.mkr.model import MKR
from kgexplain.ops import fused, sparse


class BulkSplit:
    """Throughout, entry n is about the profile `rows[n]`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.has_facts = isinstance(model, KGIN)
        self.has_together = isinstance(model, GroundedKGIN | EASE)
        self._item_parts: dict[int, torch.Tensor] = {}  # MKR's, as they are asked for

    def by_fact(self, profiles: Histories, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """[n] all that passes through the fact `edges[n]` into the score of the item that it leaves."""
        model = self.model
        assert isinstance(model, KGIN)
        if not len(edges):
            return np.zeros(0)
        user, frozen, graph = model.user_pass(profiles), model.frozen, model.graph
        distinct, position = _distinct(edges, len(graph.source))
        item, relation, node = (
            torch.from_numpy(column[distinct]) for column in (graph.source, graph.relation, graph.target)
        )
        facts = frozen.relations[relation] * sum(
            scale[item, None] * layer[node]
            for scale, layer in zip(frozen.scales, frozen.layers, strict=False)
        )
        dots = fused.pair_dots(user.vectors, facts, rows.astype(np.int32), position[:, None])
        values = dots[:, 0].double().numpy()
        if not isinstance(model, GroundedKGIN):
            return values
        k, g, _ = model.mixture.tolist()
        weights = model.grounding.relation_weights(user.beta).numpy()
        reach = self._reach(model, profiles, rows, edges)
        return k * values + g * reach * weights[rows, graph.relation[edges] % graph.n_relations]

    def own_vector(self, profiles: Histories, item: int) -> np.ndarray:
        """[profiles] what e_i⁰ adds to the score of one item: the part through none of its facts."""
        model = self.model
        assert isinstance(model, KGIN)
        share = float(model.mixture[0]) if isinstance(model, GroundedKGIN) else 1.0
        return share * (model.user_pass(profiles).vectors @ model.frozen.layers[0][item]).double().numpy()

    def together(self, profiles: Histories, rows: np.ndarray, items: np.ndarray) -> csr_array:
        """[n, items] what each history item adds to the score of `items[n]` by being liked with it."""
        model = self.model
        assert isinstance(model, GroundedKGIN | EASE)
        history, matrix = profiles.history[rows], model.together.matrix
        at = history.indices, np.repeat(items, np.diff(history.indptr))
        if matrix.nnz == matrix.shape[0] ** 2:  # scipy would scan a whole row for each entry
            values = matrix.data.reshape(matrix.shape)[at]
        else:
            values = matrix[at] if history.nnz else np.zeros(0)
        share = float(model.mixture[2]) if isinstance(model, GroundedKGIN) else 1.0
        return csr_array((share * values.astype(float), history.indices, history.indptr), history.shape)

    @torch.no_grad()
    def pathless(self, profiles: Histories, rows: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
        """[n] by kind of part, for the models whose whole score is on no path."""
        model = self.model
        if isinstance(model, Popular):
            return {"popularity": model.scores(profiles[:1])[0, items].astype(float)}
        if not isinstance(model, MKR) or not len(items):
            return {}
        direction, constant = model.frozen.users[torch.tensor(profiles.users[rows])], torch.zeros(())
        if model.head is not None:
            vectors = model.frozen.items[torch.tensor(items)]
            direction, constant = torch.vmap(model.head.linearised)(direction, vectors)
        distinct, position = np.unique(items, return_inverse=True)
        for item in set(distinct.tolist()) - self._item_parts.keys():
            self._item_parts[item] = model.item_parts(item)
        parts = torch.stack([self._item_parts[item] for item in distinct.tolist()])[position]  # [n, 3, d]
        own, entity, bias = torch.einsum("npd,nd->pn", parts.double(), direction.double()).numpy()
        return {"item": own, "entity": entity, "bias": bias + constant.numpy()}

    def by_intent(self, profiles: Histories, item: int) -> np.ndarray:
        """[profiles, P] what passes through each intent into the score of one item."""
        model = intent_model(self.model)
        user, frozen, graph = model.user_pass(profiles), model.frozen, model.graph
        liked = sum(
            scale.numpy()[:, None] * (profiles.history @ layer[: graph.n_items].numpy())
            for scale, layer in zip(user.scales, frozen.layers, strict=False)
        )
        per_intent = liked @ (frozen.intents * frozen.items[item]).numpy().T
        if isinstance(model, GroundedKGIN):
            k, g, _ = model.mixture.tolist()
            rows, edges = facts_of(graph, np.full(len(profiles), item))
            at = rows, graph.relation[edges] % graph.n_relations
            shape = len(profiles), graph.n_relations
            by_relation = csr_array((self._reach(model, profiles, rows, edges), at), shape)
            alpha = (frozen.alpha * model.grounding.relation_scale).numpy()
            per_intent = k * per_intent + g * (by_relation @ alpha.T)
        return user.beta.double().numpy() * per_intent

    def _reach(
        self, model: GroundedKGIN, profiles: Histories, rows: np.ndarray, edges: np.ndarray
    ) -> np.ndarray:
        """[n] the weight of the paths from the history that arrive by each fact, before g and w_u(r)."""
        slots, position = _distinct(model.paths.edge_slot[edges], self._sources.shape[1])
        reach = sparse.product(profiles.history, self._sources[:, slots].tocsr())
        return reach[rows, position] * model.paths.edge_target[edges]

    @cached_property
    def _sources(self) -> csc_array:
        assert isinstance(self.model, GroundedKGIN)
        return self.model.paths.source.tocsc()


def facts_of(graph: Graph, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every edge that leaves one of `items`: its item's position in `items`, and the edge."""
    degree = graph.degree[items]
    owner = np.repeat(np.arange(len(items)), degree)
    return owner, np.arange(len(owner)) + (graph.starts[items] - (np.cumsum(degree) - degree))[owner]


def is_shared(graph: Graph, history: csr_array, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """[n] whether the fact `edges[n]` leads to an item of the history `rows[n]`, or to a neighbour of one."""
    nodes, position = _distinct(graph.target[edges], graph.n_nodes)
    owner, onward = facts_of(graph, nodes)
    near, owner = (
        np.concatenate([graph.target[onward], nodes]),
        np.concatenate([owner, np.arange(len(nodes))]),
    )
    at = near[near < graph.n_items], owner[near < graph.n_items]
    touches = csr_array((np.ones(len(at[0]), np.float32), at), shape=(graph.n_items, len(nodes)))
    return sparse.product(history, touches)[rows, position] > 0


def fact_labels(graph: Graph, edges: np.ndarray) -> np.ndarray:
    """Such as "directed by: Akira Kurosawa", as an explanation names them."""
    names = graph.data.relations.names
    relations = np.concatenate([names + ": ", names + " (inverse): "])
    return relations[graph.relation[edges]] + graph.node_names[graph.target[edges]]


def _distinct(values: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without sorting, for values below `bound`."""
    present = np.zeros(bound, bool)
    present[values] = True
    distinct = np.flatnonzero(present)
    position = np.empty(bound, np.int32)
    position[distinct] = np.arange(len(distinct))
    return distinct, position[values]
