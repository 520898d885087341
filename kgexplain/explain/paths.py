"""The single paths behind one score, in the user's own ids."""

from collections import defaultdict

import numpy as np

from kgexplain.explain.reasons import Reason, largest
from kgexplain.explain.result import Node, Path, Step
from kgexplain.models.attribution import Attribution
from kgexplain.models.terms import Parts


class PathList:
    """Of an attribution with one pair."""

    def __init__(self, found: Attribution) -> None:
        self.model, self.item = found.model, int(found.pairs.item[0])
        self._history = set(found.pairs.histories.item.tolist())
        self.blocks = _merged(found.paths)

    def strongest(self, count: int, sign: int = 1, in_graph: bool | None = None) -> list[Path]:
        """Those that raised the score most or, with sign −1, lowered it most; all, or by `in_graph`."""
        found = [
            (parts, row)
            for parts in self.blocks
            if in_graph in (None, parts.route is not None)
            for row in largest(sign * parts.value, count)
        ]
        found.sort(key=lambda path: -sign * path[0].value[path[1]])
        return [self._path(parts, row) for parts, row in found[:count]]

    def behind(self, reason: Reason) -> list[Path]:
        """The best path from each history item that a reason names; for an intent, its best one."""
        found = []
        for source in reason.sources or (None,):
            best = [
                (parts.value[row], number, row)
                for number, parts in enumerate(self.blocks)
                if parts.kind == reason.kind
                for row in largest(
                    parts.value * _matching(parts, source=source, fact=reason.fact, intent=reason.intent), 1
                )
            ]
            found += [self._path(self.blocks[number], row) for _, number, row in sorted(best)[-1:]]
        return found

    def _path(self, parts: Parts, row: int) -> Path:
        assert parts.source is not None
        data, value = self.model.data, float(parts.value[row])
        intent = None if parts.intent is None else self.model.require_intents().names[parts.intent[row]]
        if parts.route is None:
            return Path(
                parts.kind, (self._node(parts.source[row]), self._node(self.item)), (), value, intent=intent
            )
        graph, steps = self.model.graph, []
        edges = parts.route[row, ::-1]  # found from the item outwards, and told from the history inwards
        for edge in edges:
            head, relation, tail = data.triples[graph.triple[edge]]
            ids = data.entities.ids[head], data.relations.ids[relation], data.entities.ids[tail]
            forward = bool(graph.relation[edge] >= graph.n_relations)
            steps.append(Step(*ids, data.relations.names[relation], forward))
        nodes = (*map(self._node, graph.target[edges]), self._node(self.item))
        return Path(parts.kind, nodes, tuple(steps), value, intent=intent)

    def _node(self, node: int) -> Node:
        items = self.model.data.items
        if node >= len(items):
            return Node(self.model.graph.node_ids[node], self.model.graph.node_names[node], "entity")
        id_, name = items.ids[node], items.labels[node]
        return Node(
            id_, name, "recommended" if node == self.item else "history" if node in self._history else "item"
        )


def _matching(parts: Parts, **wanted: int | None) -> np.ndarray:
    asked = (getattr(parts, column) == value for column, value in wanted.items() if value is not None)
    return np.all([np.broadcast_to(mask, len(parts.value)) for mask in (True, *asked)], 0)


def _merged(blocks: list[Parts]) -> list[Parts]:
    """A route that several terms or intents use is one path, under the intent that gives it most."""
    alike: dict[tuple[str, int], list[Parts]] = defaultdict(list)
    for parts in blocks:
        if parts.route is not None:
            alike[parts.kind, parts.route.shape[1]].append(parts)
    merged = []
    for (kind, _), group in sorted(alike.items()):
        if len(group) == 1 and group[0].intent is None:
            merged.append(group[0])
            continue
        value, route, source = (
            np.concatenate([getattr(parts, column) for parts in group])
            for column in ("value", "route", "source")
        )
        intent = np.concatenate([np.full(len(p.value), -1) if p.intent is None else p.intent for p in group])
        order = np.lexsort((-np.abs(value) * (intent >= 0), *route.T[::-1]))
        first = np.flatnonzero(np.diff(route[order], axis=0, prepend=-1).any(1))
        rows, sums = order[first], np.add.reduceat(value[order], first)
        for has_intent in (False, True):
            here = (intent[rows] >= 0) == has_intent
            kept = rows[here]
            leading = intent[kept] if has_intent else None
            merged.append(
                Parts(kind, 0 * kept, sums[here], source[kept], route[kept, 0], leading, route[kept])
            )
    return merged + [parts for parts in blocks if parts.route is None]
