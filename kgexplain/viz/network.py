"""Paths as a pyvis network. network.js draws it, at the width and in the colours of the page."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Any

from kgexplain.explain.result import KINDS, LINKS, Explanation, Path
from kgexplain.explain.wording import user_label
from kgexplain.viz import palette
from kgexplain.viz.figure import amounts_scale, isolated, shorten, signed
from kgexplain.viz.layers import APPROACH, MARGIN, Link, lay_out
from kgexplain.viz.paths import leading

NODES = {  # kind -> legend, colour
    "user": ("User", palette.GREY),
    "intent": ("Intent", palette.kind_colour("intent")),
    "history": ("History item", palette.GREEN),
    "entity": ("Entity", palette.BLUE),
    "item": ("Other item", palette.GREY),
    "recommended": ("Explained item", palette.PINK),
}
_NOTABLE = 0.1  # of what raises a score
_THINNEST, _THICKEST = 1.2, 7.0
_ARROWS = {
    (False, True): "{} →",
    (True, False): "← {}",
    (True, True): "↔ {}",
}  # by the ways a fact is stored
_OPTIONS = {
    "physics": False,
    "nodes": {"fixed": True, "borderWidth": 1.5, "margin": 6, "chosen": False},
    "edges": {"smooth": {"type": "cubicBezier", "forceDirection": "horizontal", "roundness": 0.55}},
    "interaction": {"dragNodes": False, "dragView": False, "zoomView": False, "selectable": False},
}


def path_network(
    user: str | None,
    paths: Sequence[Path],
    ranks: Mapping[str, int | None] | None = None,
    totals: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Plain values for network.js: vis-network's nodes, edges and options, with a legend and a height.

    An edge's width is what its paths contribute. `ranks` numbers the recommended items, and `totals` puts
    each kind's whole part of the score in the legend.
    """
    from pyvis.network import Network  # slow to import: it brings IPython and networkx

    layers = lay_out("New visitor" if user is None else user_label(user), paths)
    network = Network(directed=True)
    ids = {slot: f"n{n}" for n, slot in enumerate(slot for column in layers.columns for slot in column)}
    for slot, id_ in ids.items():
        place = {"column": slot.column - layers.approach, "y": slot.y}
        if (box := slot.box) is None:
            network.add_node(id_, lane=True, **place)
            continue
        ids[slot] = "user" if box.kind == "user" else id_
        rank = (ranks or {}).get(box.id) if box.kind == "recommended" else None
        name = shorten(f"{rank}. {box.name}" if rank else box.name, 80) or " "
        network.add_node(
            ids[slot], name, "box", NODES[box.kind][1], title=box.name, height=slot.height - MARGIN, **place
        )

    heaviest = max((abs(link.weight) for link in layers.links if link.kind != APPROACH), default=0.0) or 1.0
    for link in layers.links:
        first = {"label": _label(link), "port": link.port} if link.kind != APPROACH else {}
        for left, right in pairwise(link.route):
            network.add_edge(ids[left], ids[right], **_style(link, heaviest), **first)
            first = {"port": 0} if first else {}  # past a lane, it stays clear of the labels too

    kinds = {slot.box.kind for slot in ids if slot.box} - {"user"}
    legend = [{"text": text, "colour": colour} for kind, (text, colour) in NODES.items() if kind in kinds]
    legend += _reasons(dict.fromkeys(path.kind for path in paths), totals or {})
    drawing = {"nodes": network.nodes, "edges": network.edges, "options": _OPTIONS, "legend": legend}
    return drawing | {
        "approach": layers.approach,
        "columns": len(layers.columns) - layers.approach,
        "height": max(layers.height, 60),
    }


def list_paths(explanations: Sequence[Explanation], graph_only: bool = False) -> list[Path]:
    """For a whole list without a hairball: the path of each item's first reason, and a close second."""
    chosen = []
    for explanation in explanations:
        best = (explanation.graph_paths if graph_only else leading(explanation))[
            : 1 + (len(explanations) <= 10)
        ]
        chosen += best[:1] + [path for path in best[1:] if path.value > 0.75 * best[0].value]
    return chosen


def asset(name: str) -> str:
    return (files("kgexplain.viz") / name).read_text("utf-8")


def _reasons(drawn: Collection[str], totals: Mapping[str, float]) -> Iterator[dict[str, str]]:
    """The legend's lines, largest first. A notable reason that has no line is named too."""
    scale, raised = (
        amounts_scale([sum(totals.values()), *totals.values()]),
        {k: v for k, v in totals.items() if v > 0 and k != "level"},
    )
    notable = [kind for kind, value in raised.items() if value >= _NOTABLE * sum(raised.values())]
    for kind in sorted(dict.fromkeys([*drawn, *notable]), key=lambda kind: -totals.get(kind, 0.0)):
        text = KINDS[kind] + (f" {signed(totals[kind], scale)}" if kind in totals else "")
        line = "none" if kind not in drawn else "solid" if kind == "graph" else "dashed"
        yield {
            "text": text + " (not drawn)" * (kind not in drawn),
            "colour": palette.kind_colour(kind),
            "line": line,
        }


def _style(link: Link, heaviest: float) -> dict[str, Any]:
    if link.kind == APPROACH:
        ends = [slot.box for slot in link.route if slot.box and slot.box.kind == "intent"]
        return {"color": NODES["intent"][1] if ends else palette.FAINT, "width": 1, "arrows": ""}
    colour, dashed = palette.kind_colour(link.kind), link.kind != "graph"
    width = _THINNEST + (_THICKEST - _THINNEST) * abs(link.weight) / heaviest
    return {
        "title": f"{', '.join(map(isolated, dict(link.steps))) or LINKS[link.kind]}: {signed(link.weight)}",
        "color": colour,
        "dashes": dashed and [2 + width, 3 + 1.6 * width],  # round caps fill a gap narrower than the line
        "width": width,
        "arrows": "",  # they go in the label: on a wide line, an arrowhead would hide its neighbours
    }


def _label(link: Link) -> str:
    """The link's relations, each with the way in which its fact is stored."""
    ways = {name: ((name, False) in link.steps, (name, True) in link.steps) for name, _ in link.steps}
    return ", ".join(_ARROWS[way].format(isolated(name)) for name, way in ways.items()) or LINKS[link.kind]
