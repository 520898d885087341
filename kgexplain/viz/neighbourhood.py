"""An entity between the things that point at it and its own values, for network.js to draw."""

from typing import Any

import pandas as pd

from kgexplain.viz import network, palette
from kgexplain.viz.figure import shorten

_ROW = 46  # pixels
_KINDS = {"Chosen": palette.PINK, "Item": palette.GREEN, "Other entity": palette.BLUE}


def neighbourhood_network(entity: str, facts: pd.DataFrame) -> dict[str, Any]:
    """`facts` is a result of `data.stats.neighbourhood`. Every fact reads from left to right."""
    sides = {"head": facts[facts["head"] != entity], "tail": facts[facts["head"] == entity]}
    sides = {end: rows for end, rows in sides.items() if len(rows)}
    height = _ROW * max(rows[end].nunique() for end, rows in sides.items())
    centre = int("head" in sides)
    name = facts["head_name"].where(facts["head"] == entity, facts["tail_name"]).iloc[0]
    nodes, edges = [_node("chosen", name, "Chosen", centre, height / 2)], []
    for end, rows in sides.items():
        others = rows.groupby(end, sort=False)
        for place, (_, joined) in enumerate(others):
            id_, other = f"{end}{place}", joined.iloc[0]
            kind = "Item" if other[f"{end}_is_item"] else "Other entity"
            y = height / 2 + _ROW * (place - (len(others) - 1) / 2)
            name = other[f"{end}_name"]
            name += f" [{other[end]}]" * (rows[end][rows[f"{end}_name"] == name].nunique() > 1)
            nodes.append(_node(id_, name, kind, 0 if end == "head" else centre + 1, y))
            relations = ", ".join(joined["relation_name"])
            ends = {"from": id_, "to": "chosen"} if end == "head" else {"from": "chosen", "to": id_}
            look = {"color": palette.GREY, "width": 1.2, "arrows": ""}
            edges.append(ends | look | {"label": f"{shorten(relations, 28)} →", "title": relations})
    used = {node["color"] for node in nodes}
    return {
        "nodes": nodes,
        "edges": edges,
        "options": network._OPTIONS,
        "legend": [{"text": text, "colour": colour} for text, colour in _KINDS.items() if colour in used],
        "columns": len(sides) + 1,
        "height": height,
    }


def _node(id_: str, name: str, kind: str, column: int, y: float) -> dict[str, Any]:
    look = {"label": shorten(name, 60) or " ", "title": name, "shape": "box", "color": _KINDS[kind]}
    return {"id": id_, "column": column, "y": y} | look
