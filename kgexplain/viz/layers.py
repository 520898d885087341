"""Paths laid out in columns: the user, their intents, history items, entities, and recommended items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from kgexplain.explain.result import Path

APPROACH = "approach"  # the kind of a link from the user or an intent, which carries no amount of its own
PORT_HEIGHT = 28  # room for a label of two lines
_BOX_HEIGHT, _APPROACH_HEIGHT, MARGIN = 50, 12, 12
_SWEEPS = 3


class Box(NamedTuple):
    id: str
    name: str
    kind: str  # "user", "intent", or the kind of a path's node


@dataclass(eq=False)
class Slot:
    """A box's place, or a lane: room for an edge that passes this column, so that it crosses no box."""

    column: int
    box: Box | None
    height: int = _BOX_HEIGHT
    y: float = 0.0


@dataclass(eq=False)
class Link:
    """All that the paths of one kind carry between two boxes."""

    kind: str
    route: list[Slot]  # the two boxes, with any lanes between
    paths: list[Path] = field(default_factory=list)
    steps: list[tuple[str, bool]] = field(default_factory=list)  # relation; whether stored left to right
    port: float = 0.0  # how far below the middle of its first box it leaves, on a line of its own

    @property
    def weight(self) -> float:
        return sum(path.value for path in self.paths)


@dataclass(frozen=True)
class Layers:
    columns: list[list[Slot]]
    links: list[Link]
    approach: int  # the columns before the history: the user's, and the intents' if a path has one

    @property
    def height(self) -> int:
        return max(sum(slot.height for slot in column) for column in self.columns)


def lay_out(user: str, paths: Sequence[Path]) -> Layers:
    """Recommended items keep the order of `paths`, as do the reasons of a single item."""
    approach = 1 + any(path.intent for path in paths)
    # A direct fact gets a lane too, where its label has room.
    last = (
        approach
        + max((max(len(p.nodes) + _lacks_history(p), 2 + bool(p.steps)) for p in paths), default=2)
        - 1
    )
    slots: dict[tuple[int, Box], Slot] = {}
    links: dict[tuple[Slot, Slot, str], Link] = {}
    for path in paths:
        leading = [
            (0, Box("", user, "user")),
            *([(1, Box("", path.intent, "intent"))] if path.intent else []),
        ]
        places = [*range(last - len(path.nodes) + 1, last + 1)]
        places[0] = places[0] if _lacks_history(path) else approach
        own = zip(places, (Box(node.id, node.name, node.kind) for node in path.nodes), strict=True)
        stops = [slots.setdefault(key, Slot(*key)) for key in (*leading, *own)]
        first = -len(leading) + (len(path.nodes) == 1)  # a taste leads from its intent straight to the item
        for step, (left, right) in enumerate(pairwise(stops), first):
            kind, height = (APPROACH, _APPROACH_HEIGHT) if step < 0 else (path.kind, PORT_HEIGHT)
            lanes = [Slot(column, None, height) for column in range(left.column + 1, right.column)]
            link = links.setdefault((left, right, kind), Link(kind, [left, *lanes, right]))
            link.paths.append(path)
            if 0 <= step < len(path.steps):
                link.steps += {(path.steps[step].label, path.steps[step].forward)} - {*link.steps}

    used = dict.fromkeys(slot for link in links.values() for slot in link.route)
    columns = [[slot for slot in used if slot.column == n] for n in range(last + 1)]
    layers = Layers(columns, [*links.values()], approach)
    leaving = {
        slot: [k for k in layers.links if k.route[0] is slot and k.kind != APPROACH]
        for slot in slots.values()
    }
    for slot, own_links in leaving.items():
        slot.height = max(_BOX_HEIGHT, PORT_HEIGHT * len(own_links) + MARGIN)
    _untangle(layers)
    for own_links in leaving.values():
        for place, link in enumerate(sorted(own_links, key=lambda link: link.route[1].y)):
            link.port = PORT_HEIGHT * (place - (len(own_links) - 1) / 2)
    return layers


def _lacks_history(path: Path) -> bool:
    return path.nodes[0].kind in ("entity", "recommended")


def _untangle(layers: Layers) -> None:
    """The barycentre heuristic: move each slot towards the mean height of its neighbours."""
    rightward: dict[Slot, list[Slot]] = {}
    leftward: dict[Slot, list[Slot]] = {}
    for link in layers.links:
        for left, right in pairwise(link.route):
            rightward.setdefault(left, []).append(right)
            leftward.setdefault(right, []).append(left)
    height, fixed = layers.height, 1 + (len(layers.columns[-1]) == 1)
    for column in layers.columns[-fixed:]:
        _spread(column, height)
    for sweep in range(_SWEEPS):
        for column in reversed(layers.columns[:-fixed]):
            for slot in column:
                looks_left = sweep and slot.column > layers.approach
                heights = [other.y for other in rightward[slot] + (leftward[slot] if looks_left else [])]
                # The intent and history item of a single item's first reason stand first.
                slot.y = min(heights) if fixed > 1 and slot.column <= layers.approach else fmean(heights)
            column.sort(key=lambda slot: slot.y)
            _spread(column, height)


def _spread(column: list[Slot], height: float) -> None:
    spare, top = (height - sum(slot.height for slot in column)) / max(len(column), 1), 0.0
    for slot in column:
        slot.y = top + (slot.height + spare) / 2
        top += slot.height + spare
