"""A split's reasons in words: named paths, and parts grouped the way a reader would group them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgexplain.data.dataset import Dataset
from kgexplain.explain import split_kgin, split_mkr  # noqa: F401
from kgexplain.explain.result import KINDS, Node, Part, Path, Step
from kgexplain.explain.split import Split, split_score
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories

_NOTHING = 1e-9  # smaller contributions are rounding


@dataclass(frozen=True, eq=False)
class Reasons:
    data: Dataset
    split: Split
    history: np.ndarray
    item: int

    @classmethod
    def of(cls, model: Model, profile: Histories, item: int, longest: int | None = None) -> "Reasons":
        return cls(model.data, split_score(model, profile, item, longest), profile.history.indices, item)

    @cached_property
    def through_fact(self) -> np.ndarray:
        """[the item's edges] what the graph paths that arrive by each fact add up to."""
        graph = self.split.graph
        if graph is None or self.split.is_evidence:
            return np.zeros(0)
        arrivals = np.concatenate([edges[:, 0] for edges in self.split.path_edges]) - graph.starts[self.item]
        return np.bincount(arrivals, np.concatenate(self.split.path_values), graph.degree[self.item])

    def graph_paths(self, count: int, sign: int = 1) -> list[Path]:
        """The graph paths that raised the score most or, with sign −1, lowered it most."""
        found = [
            (float(values[row]), edges[row])
            for edges, values in zip(self.split.path_edges, self.split.path_values, strict=True)
            for row in _largest(sign * values, count)
        ]
        found.sort(key=lambda path: -sign * path[0])
        return [self._graph_path(edges, value) for value, edges in found[:count]]

    def together_paths(self, count: int, sign: int = 1) -> list[Path]:
        values = np.zeros(0) if self.split.together is None else self.split.together
        return [
            Path("together", (self._node(self.history[row]), self._node(self.item)), (), float(values[row]))
            for row in _largest(sign * values, count)
        ]

    def parts(self, count: int) -> list[Part]:
        """The `count` largest reasons, then the rest of each kind, then what no path carries."""
        together = np.zeros(0) if self.split.together is None else self.split.together
        values = np.concatenate([self.through_fact, together])
        is_graph = np.arange(len(values)) < len(self.through_fact)
        shown = _largest(np.abs(values), count)
        parts = [
            Part(self.fact_label(row), float(values[row]), "graph")
            if is_graph[row]
            else Part(self._together_label(row - len(self.through_fact)), float(values[row]), "together")
            for row in shown[np.argsort(-values[shown], kind="stable")]
        ]
        values[shown] = 0
        for kind, rest, noun in ("graph", values[is_graph], "fact"), ("together", values[~is_graph], "item"):
            if folded := int(np.count_nonzero(np.abs(rest) > _NOTHING)):
                label = f"{KINDS[kind]}: {folded:,} more {noun}{'s' * (folded > 1)}"
                parts.append(Part(label, float(rest.sum()), kind))
        return parts + [
            Part(KINDS[kind], value, kind) for kind, value in self.split.pathless.items() if value
        ]

    def fact_label(self, row: int) -> str:
        """One of the item's facts, such as "directed by: Akira Kurosawa"."""
        graph = self.split.graph
        assert graph is not None
        edge = graph.starts[self.item] + row
        inverse, relation = divmod(graph.relation[edge], graph.n_relations)
        name = self.data.relations.names[relation] + " (inverse)" * inverse
        return f"{name}: {graph.node_names[graph.target[edge]]}"

    def sources_of_fact(self, row: int) -> list[str]:
        """The names of the history items whose paths through this fact raise the score, largest first."""
        graph = self.split.graph
        assert graph is not None
        totals = np.zeros(len(self.history))
        for edges, values in zip(self.split.path_edges, self.split.path_values, strict=True):
            here = edges[:, 0] == graph.starts[self.item] + row
            totals += np.bincount(
                np.searchsorted(self.history, graph.target[edges[here, -1]]), values[here], len(totals)
            )
        notable = _largest(totals * (totals > totals.max(initial=0) / 20), len(totals))
        return list(self.data.items.names[self.history[notable]])

    def _together_label(self, row: int) -> str:
        return f"liked together with {self.data.items.names[self.history[row]]}"

    def _graph_path(self, edges: np.ndarray, value: float) -> Path:
        graph, data = self.split.graph, self.data
        assert graph is not None
        edges = edges[::-1]  # found from the item outwards, and told from the history inwards
        steps = []
        for edge in edges:
            head, relation, tail = data.triples[graph.triple[edge]]
            ids = data.entities.ids[head], data.relations.ids[relation], data.entities.ids[tail]
            steps.append(
                Step(*ids, data.relations.names[relation], bool(graph.relation[edge] >= graph.n_relations))
            )
        nodes = (*map(self._node, graph.target[edges]), self._node(self.item))
        if self.split.is_evidence:
            return Path("evidence", nodes, tuple(steps), 0.0, value)
        return Path("graph", nodes, tuple(steps), value)

    def _node(self, node: int) -> Node:
        if node >= len(self.data.items):
            assert self.split.graph is not None
            return Node(self.split.graph.node_ids[node], self.split.graph.node_names[node], "entity")
        id_, name = self.data.items.ids[node], self.data.items.names[node]
        return Node(
            id_, name, "recommended" if node == self.item else "history" if node in self.history else "item"
        )


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` positive values, largest first."""
    positive = np.flatnonzero(values > _NOTHING)
    if len(positive) > count:
        positive = np.sort(positive[np.argpartition(-values[positive], count)[:count]])
    return positive[np.argsort(-values[positive], kind="stable")]
