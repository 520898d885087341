"""The graph paths as a term: Σ_r w_u(r) m_r(u, i), with w_u(r) = s_r Σ_p β(u, p) α(r, p)."""

import numpy as np
import torch
from scipy.sparse import csr_array

from kgexplain.models.grounded.intents import GroundedIntents
from kgexplain.models.grounded.paths import PathWeights
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term, intent_parts, once
from kgexplain.ops import sparse
from kgexplain.ops.path_search import paths_of_pairs


class PathTerm(Term):
    kinds, on_paths = ("graph",), True

    def __init__(self, weights: PathWeights, intents: GroundedIntents) -> None:
        self.weights, self.intents, self.graph = weights, intents, weights.graph

    def scores(self, histories: Histories) -> np.ndarray:
        return self.add_scores(histories, 1.0, None)

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        return self.weights.scores(histories.liked, weight * self._relation_weights(histories), onto)

    @once
    def parts(self, pairs: Pairs) -> list[Parts]:
        pair, edges, reach = self._arriving(pairs)
        weights = self._relation_weights(pairs.histories)[pairs.row[pair], self._relation(edges)]
        return [Parts("graph", pair, weights * reach, fact=edges)]

    @once
    def paths(self, pairs: Pairs) -> list[Parts]:
        liked, weights, found = pairs.histories.liked, self._relation_weights(pairs.histories), []
        for pair, route in paths_of_pairs(self.graph, liked, pairs.row, pairs.item, 2):
            rows = np.full(len(route), pairs.row[pair])
            strength = sparse.look_up(liked, rows, self.graph.target[route[:, -1]])
            values = strength * weights[rows, self._relation(route[:, 0])] * self.weights.path_weights(route)
            found.append(Parts.along(self.graph, np.full(len(route), pair), route, values))
        return found

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        pair, edges, reach = self._arriving(pairs)
        by_relation = csr_array((reach, (pair, self._relation(edges))), (len(pairs), self.graph.n_relations))
        each = by_relation @ (self.intents.alpha * self.intents.grounding.relation_scale.numpy()).T
        return [intent_parts("graph", self.intents.beta(pairs.histories)[pairs.row] * each)]

    @once
    def _arriving(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pair, edges = pairs.facts(self.graph)
        return pair, edges, self.weights.arriving(pairs.histories.liked, pairs.row[pair], edges)

    def _relation_weights(self, histories: Histories) -> np.ndarray:
        return self.intents.grounding.relation_weights(torch.from_numpy(self.intents.beta(histories))).numpy()

    def _relation(self, edges: np.ndarray) -> np.ndarray:
        return self.graph.relation[edges] % max(self.graph.n_relations, 1)
