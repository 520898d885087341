"""Paths laid out in columns, from history items on the left to recommended items on the right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from kgexplain.explain.result import Node, Path

_BOX_HEIGHT, _LANE_HEIGHT = 50, 30
_SWEEPS = 3


@dataclass(eq=False)
class Slot:
    """A node's place, or a lane: room for an edge that passes this column, so that it crosses no node."""

    column: int
    node: Node | None
    y: float = 0.0

    @property
    def height(self) -> int:
        return _BOX_HEIGHT if self.node else _LANE_HEIGHT


@dataclass(eq=False)
class Link:
    """All that the paths of one kind carry between two nodes."""

    kind: str
    route: list[Slot]  # the two nodes, with any lanes between
    weight: float = 0.0  # the paths' contributions or, for evidence, their best support
    steps: list[tuple[str, bool]] = field(default_factory=list)  # relation; whether stored left to right


@dataclass(frozen=True)
class Layers:
    columns: list[list[Slot]]
    links: list[Link]

    @property
    def height(self) -> int:
        return max(sum(slot.height for slot in column) for column in self.columns)


def lay_out(paths: Sequence[Path]) -> Layers:
    """Recommended items keep the order of `paths`; the other columns are sorted to cross little."""
    # A direct fact gets a lane too, or a liked-together edge between the same two items would cover it.
    last = max((max(len(path.nodes), 3) if path.steps else 2 for path in paths), default=2) - 1
    slots: dict[tuple[int, Node], Slot] = {}
    links: dict[tuple[Slot, Slot, str], Link] = {}
    for path in paths:
        places = [0, *range(last - len(path.nodes) + 2, last + 1)]
        stops = [slots.setdefault(key, Slot(*key)) for key in zip(places, path.nodes, strict=True)]
        for number, (left, right) in enumerate(pairwise(stops)):
            lanes = [Slot(column, None) for column in range(left.column + 1, right.column)]
            link = links.setdefault((left, right, path.kind), Link(path.kind, [left, *lanes, right]))
            link.weight = link.weight + path.value if path.support is None else max(link.weight, path.support)
            link.steps += {(step.label, step.forward) for step in path.steps[number : number + 1]} - {
                *link.steps
            }

    used = dict.fromkeys(slot for link in links.values() for slot in link.route)
    layers = Layers([[slot for slot in used if slot.column == n] for n in range(last + 1)], [*links.values()])
    _untangle(layers)
    return layers


def _untangle(layers: Layers) -> None:
    """The barycentre heuristic: move each slot towards the mean height of its neighbours."""
    rightward: dict[Slot, list[Slot]] = {}
    leftward: dict[Slot, list[Slot]] = {}
    for link in layers.links:
        for left, right in pairwise(link.route):
            rightward.setdefault(left, []).append(right)
            leftward.setdefault(right, []).append(left)
    height = layers.height
    _spread(layers.columns[-1], height)
    for sweep in range(_SWEEPS):
        for column in reversed(layers.columns[:-1]):
            for slot in column:
                neighbours = rightward[slot] + (leftward.get(slot, []) if sweep else [])
                slot.y = fmean(other.y for other in neighbours)
            column.sort(key=lambda slot: slot.y)
            _spread(column, height)


def _spread(column: list[Slot], height: float) -> None:
    spare, top = (height - sum(slot.height for slot in column)) / max(len(column), 1), 0.0
    for slot in column:
        slot.y = top + (slot.height + spare) / 2
        top += slot.height + spare
