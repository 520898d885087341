"""The graph paths from a user's history to an item, and their weights."""

from copy import copy
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import csc_array, csr_array

from kgexplain.data.graph import Graph, stable_order
from kgexplain.models.grounded.recency import runs
from kgexplain.models.grounded.state import FactWeights
from kgexplain.ops import sparse
from kgexplain.ops.path_scores import PathScorer

_in_use: "WeakValueDictionary[int, Slots]" = WeakValueDictionary()  # slots keep their graph, and so its ids


class Slots:
    """The items' facts. A *slot* is one (relation, direction, x); its *members* are the items with that fact.

    A slot's key does not depend on which other facts there are, so weights are stored by key.
    """

    def __init__(self, graph: Graph) -> None:
        n_items, directions = graph.n_items, max(2 * graph.n_relations, 1)
        end = graph.starts[n_items]
        item, relation, node = graph.source[:end], graph.relation[:end], graph.target[:end]
        self.graph = graph
        self.keys, self.of_edge, by_slot = _grouped(node * np.int64(directions) + relation)
        self.node, self.direction = np.divmod(self.keys, directions)
        self.relation = self.direction % max(graph.n_relations, 1)  # a relation and its inverse are one
        self.size = np.bincount(self.of_edge, minlength=len(self.keys))
        _, lengths = runs(item, relation)
        # deg_r(item) for each edge that leaves an item; a self-loop leads nowhere.
        self.degree = np.where(item == node, np.inf, lengths.repeat(lengths)).astype(np.float32)

        used = ((self.size > 1) | (self.node < n_items))[self.of_edge] & (item != node)
        edges = by_slot[used[by_slot]]  # so ordered, rows need no sort
        self.edges = csr_array((edges, (item[edges], self.of_edge[edges])), (n_items, len(self.keys)))
        """[items, slots] the edge, for each fact that can lie on a path."""

    @classmethod
    def of(cls, graph: Graph) -> "Slots":
        """Models whose graphs share their arrays, such as a run's two views, share these too."""
        slots = copy(alike) if (alike := _in_use.get(id(graph.target))) is not None else cls(graph)
        slots.graph = graph
        _in_use.setdefault(id(graph.target), slots)
        return slots

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def members(self) -> csr_array:
        """[items, slots] ones."""
        return sparse.with_values(self.edges, np.ones(self.edges.nnz))

    def mass(self, popularity: np.ndarray) -> np.ndarray:
        """[slots] the summed popularity of the members."""
        return np.bincount(self.of_edge, popularity[self.graph.source[: len(self.of_edge)]], len(self))

    def spread(self, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[slots, …] from values that are stored by key; 0 for the other slots."""
        found = np.zeros((len(self), *values.shape[1:]), np.float32)
        _, here, there = np.intersect1d(self.keys, keys, assume_unique=True, return_indices=True)
        found[here] = values[there]
        return found


class PathWeights:
    """Paths j → x → i, where j and i both reach x by relation r, and direct facts between j and i.

    A path's weight is source[j, slot] · target[i, slot]. Where x is itself an item, it is a further
    source of its slots: that is the direct path. Only these two sparse factors are held, never their product.
    """

    def __init__(self, slots: Slots, weights: FactWeights, group: np.ndarray) -> None:
        graph = self.graph = slots.graph
        self.slots, self.slot_group = slots, group[slots.relation]
        self._groups = int(group.max(initial=0)) + 1
        self.slot_weight = slots.spread(weights.slots, weights.weight)
        item = graph.source[: len(slots.of_edge)]
        appeal, to_new = weights.appeal.astype(np.float32)[item], np.flatnonzero(weights.new[item])
        appeal[to_new] *= slots.spread(weights.slots, weights.novelty)[slots.of_edge[to_new]]
        self.edge_target = slots.degree**-0.5 * appeal
        edge_source = slots.degree**-weights.fan * self.slot_weight[slots.of_edge]
        self.target, self.source = (
            sparse.with_values(slots.edges, values[slots.edges.data])
            for values in (self.edge_target, edge_source)
        )
        # [items, slots] the paths from an item to itself, which no score counts.
        self.returning = sparse.with_values(slots.edges, self.source.data * self.target.data)
        direct = np.flatnonzero(slots.node < graph.n_items).astype(np.int32)
        at = slots.node[direct].astype(np.int32), direct
        self.source = self.source + csr_array((self.slot_weight[direct], at), shape=self.source.shape)

    def scores(self, history: csr_array, gates: np.ndarray, onto: np.ndarray | None = None) -> np.ndarray:
        """[n, items]: the paths' weights, each times gates[u, its relation's group], added to `onto`."""
        scores = np.zeros(history.shape, np.float32) if onto is None else onto
        self._scorer.add(history, gates, scores)
        rows = sparse.rows_of(history)
        returning = np.einsum("eg,eg->e", gates[rows], self._returning_by_group[history.indices])
        scores[rows, history.indices] -= history.data * returning
        return scores

    def arriving(self, history: csr_array, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """[n] the weight of the paths from the history `rows[n]` that arrive by the fact `edges[n]`."""
        item, slot = self.graph.source[edges], self.slots.of_edge[edges]
        slots, position = sparse.distinct(slot, self.source.shape[1])
        reach = sparse.product(history, self._by_slot[:, slots].tocsr())[rows, position]
        returning = sparse.look_up(history, rows, item) * sparse.look_up(self.source, item, slot)
        return (reach - returning) * self.edge_target[edges]

    def path_weights(self, edges: np.ndarray) -> np.ndarray:
        """The weight of each path of one or two `edges`, listed from the item to the history."""
        first, slot = edges[:, 0], self.slots.of_edge[edges[:, 0]]
        if edges.shape[1] == 1:
            return self.edge_target[first] * self.slot_weight[slot]
        graph, back = self.graph, edges[:, 1]
        shared = graph.inverse(graph.relation[back]) == graph.relation[first]
        weights = np.zeros(len(edges), np.float32)
        # The history item may also be the slot's own entity, but never on a path of two steps.
        weights[shared] = sparse.look_up(self.source, graph.target[back][shared], slot[shared])
        return weights * self.edge_target[first]

    def between(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """[sources, targets] the summed weight of all paths, with those that return."""
        return sparse.product(self.source[sources], self.target[targets].T.tocsr())

    @cached_property
    def _scorer(self) -> PathScorer:
        return PathScorer(self.source, self.target, self.slot_group)

    @cached_property
    def _by_slot(self) -> csc_array:
        return self.source.tocsc()

    @cached_property
    def _returning_by_group(self) -> np.ndarray:
        paths = self.returning
        by_group = paths.data, self.slot_group[paths.indices], paths.indptr
        return csr_array(by_group, shape=(paths.shape[0], self._groups)).toarray()


def _grouped(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, each entry's place among them, and the entries in that order."""
    order = stable_order(keys.copy()).astype(np.int32)
    first, lengths = runs(keys[order])
    place = np.empty(len(keys), np.int32)
    place[order] = np.arange(len(first), dtype=np.int32).repeat(lengths)
    return keys[order[first]], place, order
