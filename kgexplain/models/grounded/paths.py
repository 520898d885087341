"""m_r(u, i): the graph paths from a user's history to an item, by relation."""

from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from kgexplain.data.graph import Graph, stable_order
from kgexplain.ops import sparse
from kgexplain.ops.path_scores import PathScorer


class PathWeights:
    """Paths j → x → i, where j and i both reach x by relation r, and direct facts between j and i.

    A *slot* is one (relation, direction, x); its *members* are the items with that fact. A path's
    weight is source[j, slot] · target[i, slot], with

        source = deg_r(j)^−½ · (Σ over the members of popularity)^−¾
        target = deg_r(i)^−½ · popularity(i)^½

    so paths through crowded entities count little. Where x is itself an item, it is a further source of
    its slots: that is the direct path. Only these two sparse factors are held, never their product.
    """

    def __init__(self, graph: Graph) -> None:
        n_items, n_relations = graph.n_items, graph.n_relations
        end = graph.starts[n_items]
        item, relation, node = graph.source[:end], graph.relation[:end], graph.target[:end]
        keys, slot, by_slot = _grouped(node * np.int64(2 * n_relations) + relation)
        slot_node, slot_relation = np.divmod(keys, max(2 * n_relations, 1))
        popularity = graph.data.popularity + 1.0
        mass = np.bincount(slot, popularity[item], len(keys))

        self.graph = graph
        self.edge_slot = slot  # [edges that leave an item]
        self.slot_relation = slot_relation % max(n_relations, 1)  # a relation and its inverse are one
        self.slot_share = mass / popularity.sum()  # the share of all training rows that its members hold
        self.slot_weight = (mass**-0.75).astype(np.float32)
        fan = _fans(item, relation) * (item != node)  # a self-loop leads nowhere
        self.edge_target = fan * np.sqrt(popularity, dtype=np.float32)[item]
        edge_source = fan * self.slot_weight[slot]

        used = ((np.bincount(slot) > 1) | (slot_node < n_items))[slot] & (item != node)
        edges, shape = by_slot[used[by_slot]], (n_items, len(keys))
        members = csr_array((edges, (item[edges], slot[edges])), shape=shape)  # so ordered, rows need no sort
        self.target, self.source = (
            csr_array((weights[members.data], members.indices, members.indptr), shape=shape)
            for weights in (self.edge_target, edge_source)
        )
        self._returning = self._by_relation(self.source * self.target)  # paths from an item to itself
        direct = np.flatnonzero(slot_node < n_items).astype(np.int32)
        at = slot_node[direct].astype(np.int32), direct
        self.source += csr_array((self.slot_weight[direct], at), shape=shape)

    def scores(self, history: csr_array, weights: np.ndarray, onto: np.ndarray | None = None) -> np.ndarray:
        """[n, items]: Σ_r weights[u, r] · m_r(u, i), added to `onto` if that is given.

        Paths that start at i itself are left out.
        """
        scores = np.zeros(history.shape, np.float32) if onto is None else onto
        self._scorer.add(history, weights, scores)
        rows = np.repeat(np.arange(len(scores)), np.diff(history.indptr))
        returning = np.einsum("er,er->e", weights[rows], self._returning[history.indices])
        scores[rows, history.indices] -= history.data * returning
        return scores

    def at_and_overall(self, history: csr_array, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[n, R] twice: m_r on one item outside each history, and its sum over all items outside it."""
        reach = history @ self.source
        inside = self._by_relation(reach * (history @ self.target))
        everywhere = self._by_relation(reach * self.target.sum(0))
        return self._by_relation(reach * self.target[items]), np.maximum(everywhere - inside, 0)

    def arriving(self, history: csr_array, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """[n] the weight of the paths from the history `rows[n]` that arrive by the fact `edges[n]`."""
        item, slot = self.graph.source[edges], self.edge_slot[edges]
        slots, position = sparse.distinct(slot, self.source.shape[1])
        reach = sparse.product(history, self._by_slot[:, slots].tocsr())[rows, position]
        returning = sparse.look_up(history, rows, item) * sparse.look_up(self.source, item, slot)
        return (reach - returning) * self.edge_target[edges]

    def path_weights(self, edges: np.ndarray) -> np.ndarray:
        """The term's weight for each path of one or two `edges`, listed from the item to the history."""
        first = edges[:, 0]
        if edges.shape[1] == 1:
            return self.edge_target[first] * self.slot_weight[self.edge_slot[first]]
        graph, back = self.graph, edges[:, 1]
        relation, start = graph.relation[first], graph.target[back]
        shared = graph.inverse(graph.relation[back]) == relation
        weights = np.zeros(len(edges), np.float32)
        if shared.any():
            # The history item may also be the slot's own entity, but never on a path of two steps.
            weights[shared] = self.source[start[shared], self.edge_slot[first[shared]]]
        return weights * self.edge_target[first]

    @cached_property
    def _scorer(self) -> PathScorer:
        return PathScorer(self.source, self.target, self.slot_relation)

    @cached_property
    def _by_slot(self) -> csc_array:
        return self.source.tocsc()

    def _by_relation(self, by_slot: csr_array) -> np.ndarray:
        by_slot = csr_array(by_slot)
        shape = by_slot.shape[0], self.graph.n_relations
        return csr_array(
            (by_slot.data, self.slot_relation[by_slot.indices], by_slot.indptr), shape=shape
        ).toarray()


def _grouped(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, each entry's place among them, and the entries in that order."""
    order = stable_order(keys.copy()).astype(np.int32)
    first, lengths = _runs(keys[order])
    place = np.empty(len(keys), np.int32)
    place[order] = np.arange(len(first), dtype=np.int32).repeat(lengths)
    return keys[order[first]], place, order


def _fans(item: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """[edges] deg_r(item)^−½, for edges sorted by item and relation."""
    _, lengths = _runs(item, relation)
    return (lengths**-0.5).astype(np.float32).repeat(lengths)


def _runs(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each stretch of equal rows."""
    new = np.ones(len(columns[0]), bool)
    new[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    first = np.flatnonzero(new)
    return first, np.diff(first, append=len(new))
