"""Paths as a pyvis network. network.js draws it, at the width and in the colours of the page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Any

from kgexplain.explain.result import LINKS, Explanation, Path
from kgexplain.explain.sentence import user_label
from kgexplain.viz import palette
from kgexplain.viz.figure import shorten, signed
from kgexplain.viz.layers import Link, lay_out
from kgexplain.viz.paths import kind_name

NODES = {  # kind -> legend, colour
    "user": ("User", palette.GREY),
    "history": ("History item", palette.GREEN),
    "entity": ("Entity", palette.BLUE),
    "item": ("Other item", palette.OLIVE),
    "recommended": ("Explained item", palette.PINK),
}
_THINNEST, _THICKEST = 1.2, 7.0
_LINE = 13  # the height of a line of an edge's label
_ARROWS = {(False, True): "{} →", (True, False): "← {}", (True, True): "↔ {}"}  # by the ways a fact is stored
_OPTIONS = {
    "physics": False,
    "nodes": {"fixed": True, "borderWidth": 1.5, "margin": 6, "chosen": False},
    "edges": {"smooth": {"type": "cubicBezier", "forceDirection": "horizontal", "roundness": 0.55}},
    "interaction": {"dragNodes": False, "dragView": False, "zoomView": False, "selectable": False},
}


def path_network(
    user: str | None, paths: Sequence[Path], ranks: Mapping[str, int | None] | None = None
) -> dict[str, Any]:
    """Plain values for network.js: vis-network's nodes, edges and options, with a legend and a height.

    An edge's width is what its paths contribute. `ranks` numbers the recommended items.
    """
    from pyvis.network import Network  # slow to import: it brings IPython and networkx

    layers, network = lay_out(paths), Network(directed=True)
    who = "New visitor" if user is None else user_label(user)
    network.add_node(
        "user", shorten(who, 20), "box", NODES["user"][1], title=who, column=-1, y=layers.height / 2
    )
    ids = {slot: f"n{n}" for n, slot in enumerate(slot for column in layers.columns for slot in column)}
    for slot, id_ in ids.items():
        if (node := slot.node) is None:
            network.add_node(id_, lane=True, column=slot.column, y=slot.y)
            continue
        rank = (ranks or {}).get(node.id) if node.kind == "recommended" else None
        name = shorten(f"{rank}. {node.name}" if rank else node.name, 60) or " "
        network.add_node(id_, name, "box", NODES[node.kind][1], title=node.name, column=slot.column, y=slot.y)
        if slot.column == 0:
            network.add_edge("user", id_, color=palette.FAINT, width=1, arrows="")

    heaviest = max((abs(link.weight) for link in layers.links), default=0.0) or 1.0
    labels = _labels(layers.links)
    for link in layers.links:
        for left, right in pairwise(link.route):
            network.add_edge(ids[left], ids[right], label=labels.pop(link, ""), **_style(link, heaviest))

    node_kinds = {"user"} | {node.kind for path in paths for node in path.nodes}
    legend = [{"text": text, "colour": c} for kind, (text, c) in NODES.items() if kind in node_kinds] + [
        {
            "text": kind_name(kind),
            "colour": palette.kind_colour(kind),
            "line": "solid" if kind == "graph" else "dashed",
        }
        for kind in dict.fromkeys(path.kind for path in paths)
    ]
    drawing = {"nodes": network.nodes, "edges": network.edges, "options": _OPTIONS, "legend": legend}
    return drawing | {"columns": len(layers.columns), "height": max(layers.height, 60)}


def list_paths(explanations: Sequence[Explanation], graph_only: bool = False) -> list[Path]:
    """What to draw for a whole list without a hairball: each item's best path, and a close second."""
    chosen = []
    for explanation in explanations:
        best = (explanation.graph_paths if graph_only else explanation.paths)[: 1 + (len(explanations) <= 10)]
        chosen += best[:1] + [path for path in best[1:] if path.value > 0.75 * best[0].value]
    return chosen


def asset(name: str) -> str:
    return (files("kgexplain.viz") / name).read_text("utf-8")


def _style(link: Link, heaviest: float) -> dict[str, Any]:
    colour, dashed = palette.kind_colour(link.kind), link.kind != "graph"
    evidence = link.kind == "evidence"
    width = 1.5 if evidence else _THINNEST + (_THICKEST - _THINNEST) * abs(link.weight) / heaviest
    amount = f"support {link.weight:.2f}; adds nothing to the score" if evidence else signed(link.weight)
    return {
        "title": f"{', '.join(dict(link.steps)) or LINKS[link.kind]}: {amount}",
        "color": colour,
        "dashes": dashed and [2 + width, 3 + 1.6 * width],  # round caps fill a gap narrower than the line
        "width": width,
        "arrows": "",  # they go in the label: on a wide line, an arrowhead would hide its neighbours
    }


def _labels(links: Sequence[Link]) -> dict[Link, str]:
    """Each link's relations, heaviest link first. A label that would cover another is left to the tooltip."""
    labels: dict[Link, str] = {}
    taken: list[tuple[tuple[int, bool], float, int]] = []  # place, y, lines
    repeats = _repeats(links)
    for link in sorted((link for link in links if link not in repeats), key=lambda link: -abs(link.weight)):
        (left, right), in_lane = link.route[:2], len(link.route) > 2
        arrows = {
            name: _ARROWS[(name, False) in link.steps, (name, True) in link.steps] for name, _ in link.steps
        }
        lines = [arrow.format(shorten(name, 26 if in_lane else 20)) for name, arrow in arrows.items()][:2]
        lines = lines or [LINKS[link.kind]] * in_lane
        place, y = (left.column, in_lane), right.y if in_lane else (left.y + right.y) / 2
        if not any(at == place and abs(y - other) < _LINE * (len(lines) + n) / 2 for at, other, n in taken):
            taken.append((place, y, len(lines)))
            labels[link] = "\n".join(lines) + " …" * (len(arrows) > 2)
    return labels


def _repeats(links: Sequence[Link]) -> set[Link]:
    """Where all lines on one side of an entity are of one relation, all but the most level of them."""
    fans = defaultdict(list)
    for link in links:
        kinds = [slot.node and slot.node.kind for slot in link.route]
        if len(kinds) == 2 and kinds.count("entity") == 1:
            side = kinds.index("entity")
            fans[link.route[side], side].append(link)
    return {
        link
        for fan in fans.values()
        if all(link.steps == fan[0].steps for link in fan)
        for link in sorted(fan, key=lambda link: abs(link.route[0].y - link.route[1].y))[1:]
    }
