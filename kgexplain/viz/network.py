"""Paths as a pyvis network. network.js draws it, at the width and in the colours of the page."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path as FilePath
from typing import Any

from kgexplain.explain.result import Explanation, Path
from kgexplain.explain.sentence import user_label
from kgexplain.viz import palette
from kgexplain.viz.figure import shorten, signed
from kgexplain.viz.layers import Link, lay_out

LIBRARY = "vis-network.min.js"
NODES = {  # kind -> legend, colour
    "user": ("User", palette.GREY),
    "history": ("History item", palette.GREEN),
    "entity": ("Entity", palette.BLUE),
    "item": ("Other item", palette.OLIVE),
    "recommended": ("Explained item", palette.PINK),
}
EDGES = {  # kind -> legend, colour, dashes
    "graph": ("Graph path", palette.kind_colour("graph"), None),
    "together": ("Liked together", palette.kind_colour("together"), [9, 5]),
    "evidence": ("Evidence, not part of the score", palette.GREY, [3, 4]),
}
_THINNEST, _THICKEST = 1.2, 9.0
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
    for link in layers.links:
        style = _style(link, heaviest)
        for left, right in pairwise(link.route):
            network.add_edge(ids[left], ids[right], **style)
            style["label"] = ""

    node_kinds = {"user"} | {node.kind for path in paths for node in path.nodes}
    legend = [{"text": text, "colour": c} for kind, (text, c) in NODES.items() if kind in node_kinds] + [
        {"text": text, "colour": colour, "line": "dashed" if dashes else "solid"}
        for kind, (text, colour, dashes) in EDGES.items()
        if any(path.kind == kind for path in paths)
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


def library_folder() -> FilePath:
    """Where pyvis keeps its newest copy of vis-network."""
    spec = find_spec("pyvis")
    assert spec is not None and spec.origin is not None
    return max(FilePath(spec.origin).parent.glob(f"lib/vis-*/{LIBRARY}")).parent


def asset(name: str) -> str:
    return (files("kgexplain.viz") / name).read_text("utf-8")


def _style(link: Link, heaviest: float) -> dict[str, Any]:
    _, colour, dashes = EDGES[link.kind]
    relations = ", ".join(link.relations) or "liked together"
    # Arrows go in the label: on a wide line, an arrowhead would hide its neighbours.
    lines = [
        f"{shorten(name, 18)} →" if forward else f"← {shorten(name, 18)}"
        for name, forward in link.relations.items()
    ]
    evidence = link.kind == "evidence"
    amount = f"support {link.weight:.2f}; adds nothing to the score" if evidence else signed(link.weight)
    return {
        "label": "\n".join(lines[:2]) + " …" * (len(lines) > 2) or relations,
        "title": f"{relations}: {amount}",
        "color": colour,
        "dashes": dashes or False,
        "width": 1.5 if evidence else _THINNEST + (_THICKEST - _THINNEST) * abs(link.weight) / heaviest,
        "arrows": "",
    }
