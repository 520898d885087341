"""The knowledge graph as models walk it: items and entities in one node space, edges both ways."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import Dataset

_in_use: "WeakValueDictionary[int, Graph]" = WeakValueDictionary()  # a graph keeps its dataset, and so its id


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges in CSR order, sorted by source and relation.

    Nodes are the items, then the entities linked to no item. An item takes over the facts of all its
    entities. Relation r + R is the inverse of relation r.
    """

    data: Dataset
    node_entity: np.ndarray  # [nodes - items] the entity behind each node that is not an item
    starts: np.ndarray  # [nodes + 1] int32
    source: np.ndarray  # [edges] int32
    relation: np.ndarray  # [edges] int32, below 2R
    target: np.ndarray  # [edges] int32
    triple: np.ndarray  # [edges] int32, the stored fact that the edge crosses
    order: np.ndarray  # [edges] int32, its place in the list of all facts, then of all their inverses

    @classmethod
    def of(cls, data: Dataset) -> "Graph":
        """Models of one loaded dataset share its graph, and its variants with the same facts its arrays."""
        if known := _in_use.get(id(data)):
            return known
        graphs = (graph for ref in _in_use.valuerefs() if (graph := ref()))
        alike = next(
            (g for g in graphs if g.data.triples is data.triples and g.data.links is data.links), None
        )
        graph = copy(alike) if alike else cls._build(data)  # a copy keeps what has been cached
        vars(graph)["data"] = data
        return _in_use.setdefault(id(data), graph)

    @classmethod
    def _build(cls, data: Dataset) -> "Graph":
        n_items, n_relations = len(data.items), len(data.relations)
        free = np.flatnonzero(np.bincount(data.links[:, 1], minlength=len(data.entities)) == 0)
        n_nodes = n_items + len(free)
        entity = np.concatenate([data.links[:, 1], free])
        node = np.concatenate([data.links[:, 0], np.arange(n_items, n_nodes)])
        nodes_of = csr_array((np.ones(len(node), bool), (entity, node)), shape=(len(data.entities), n_nodes))

        triple, head, relation, tail = _facts_between_nodes(data.triples, nodes_of)
        if len(np.unique(data.links[:, 0])) < len(data.links):  # an item's entities may repeat a fact
            _, first = np.unique(np.stack([head, relation, tail], 1), axis=0, return_index=True)
            triple, head, relation, tail = triple[first], head[first], relation[first], tail[first]

        relation = np.concatenate([relation, relation + n_relations])
        keys = np.concatenate([head, tail], dtype=np.int64)
        degree = np.bincount(keys, minlength=n_nodes)
        keys *= 2 * n_relations
        keys += relation
        order = stable_order(keys)
        relation, target = relation.take(order), np.concatenate([tail, head]).take(order)
        triple = triple.take(order, mode="wrap")
        order = order.astype(np.int32)
        del keys, head, tail
        starts = np.concatenate([[0], np.cumsum(degree)]).astype(np.int32)
        return cls(
            data,
            free,
            starts,
            np.arange(n_nodes, dtype=np.int32).repeat(degree),
            relation,
            target,
            triple,
            order,
        )

    @property
    def n_items(self) -> int:
        return len(self.data.items)

    @property
    def n_nodes(self) -> int:
        return len(self.starts) - 1

    @property
    def n_relations(self) -> int:
        """R, not counting inverses."""
        return len(self.data.relations)

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def node_ids(self) -> np.ndarray:
        return np.concatenate([self.data.items.ids, self.data.entities.ids[self.node_entity]])

    @cached_property
    def node_names(self) -> np.ndarray:
        return np.concatenate([self.data.items.names, self.data.entities.names[self.node_entity]])

    @cached_property
    def reverse(self) -> np.ndarray:
        """[edges] int32, the edge that crosses the same fact the other way."""
        place = np.empty(len(self.order), np.int32)
        place[self.order] = np.arange(len(place), dtype=np.int32)
        return np.roll(place, len(place) // 2)[self.order]

    def inverse(self, relation: np.ndarray) -> np.ndarray:
        return np.where(relation < self.n_relations, relation + self.n_relations, relation - self.n_relations)

    def edges_of(self, node: int) -> np.ndarray:
        return np.arange(self.starts[node], self.starts[node + 1])


def stable_order(keys: np.ndarray) -> np.ndarray:
    """`keys.argsort(kind="stable")`, for int64 keys from 0 that may be overwritten."""
    shift = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + shift > 63:
        return keys.argsort(kind="stable")
    keys <<= shift  # with each position in the low bits, a plain sort does it several times sooner
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    keys &= (1 << shift) - 1
    return keys


def _facts_between_nodes(triples: np.ndarray, nodes_of: csr_array) -> tuple[np.ndarray, ...]:
    """triple, head, relation and tail, with a fact once for each pair of its entities' nodes."""
    if nodes_of.nnz == nodes_of.shape[0]:  # no entity stands for several items
        node = nodes_of.indices.astype(np.int32)
        return (
            np.arange(len(triples), dtype=np.int32),
            node[triples[:, 0]],
            triples[:, 1],
            node[triples[:, 2]],
        )
    heads = nodes_of[triples[:, 0]].tocoo()  # an entry per (triple, head node)
    tails = nodes_of[triples[heads.row, 2]].tocoo()
    triple = heads.row[tails.row].astype(np.int32)
    return triple, heads.col[tails.row].astype(np.int32), triples[triple, 1], tails.col.astype(np.int32)
