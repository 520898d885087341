"""The evidence of each audit finding as a figure or as HTML. An interval is a dict of mean, low and high."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.explain.result import KINDS
from kgexplain.viz import palette
from kgexplain.viz.bars import interval_rows
from kgexplain.viz.figure import figure
from kgexplain.viz.markup import heatmap

Evidence = Mapping[str, Any]

_ORDERS = {
    "explanation": ("Ranked by the explanation", palette.BLUE, "solid"),
    "random": ("Random", palette.GREY, "dot"),
    "popular": ("Most popular", palette.ORANGE, "dash"),
}
_PATH_MEASURES = {
    "coverage": "Recommendations with a graph path",
    "diversity": "Distinct facts among the best five paths",
    "through_hubs": "Graph path weight through hubs",
}


def graph_gains(evidence: Evidence) -> str:
    short = evidence["short_histories"]
    rows = [("All users", evidence["overall"]), (f"Users with up to {short['up_to']:,} items", short)]
    return _gains(rows, "NDCG@20 gained over a shuffled graph")


def relation_gains(evidence: Evidence) -> str:
    return _gains(
        [(row["name"], row) for row in evidence["relations"]], "NDCG@20 lost by shuffling the relation"
    )


def intent_gain(evidence: Evidence) -> str:
    return _gains([(f"{evidence['users']:,} users", evidence)], "NDCG@20 gained over another user's β")


def seed_agreement(evidence: Evidence) -> str:
    chance = {"mean": evidence["chance"]}  # it has no interval
    rows = [("Under other seeds", evidence["agreement"], palette.BLUE), ("By chance", chance, palette.GREY)]
    return _intervals(rows, "Users who keep their leading relation", shares=True)


def path_measures(evidence: Evidence) -> str:
    rows = [
        (f"Share of score: {KINDS[k].lower()}", v, palette.kind_colour(k))
        for k, v in evidence["by_kind"].items()
    ]
    rows += [
        (title, evidence[key], palette.GREEN) for key, title in _PATH_MEASURES.items() if key in evidence
    ]
    return _intervals(rows, "Over a sample of top-10 recommendations", shares=True)


def planted_against_found(evidence: Evidence, relation_names: Mapping[str, str]) -> str:
    table = evidence["table"]
    found = list(dict.fromkeys([*table, *(relation for row in table.values() for relation in row)]))
    counts = np.array([[row.get(relation, 0) for relation in found] for row in table.values()])
    names = [relation_names.get(relation, relation) for relation in found]
    return heatmap(counts, names[: len(table)], names, ",", corner="Planted ↓ Found →")


def faithfulness_curves(evidence: Evidence) -> go.Figure:
    """Deletion on the left and insertion on the right, each with its 95% band."""
    sizes, traces = evidence["sizes"], []
    for test, axis in ("deletion", "x"), ("insertion", "x2"):
        for order, (name, colour, dash) in _ORDERS.items():
            curve, shared = evidence[test][order], {"type": "scatter", "xaxis": axis, "legendgroup": order}
            band = {
                "x": sizes + sizes[::-1],
                "y": [point["high"] for point in curve] + [point["low"] for point in curve[::-1]],
                "mode": "none",
                "fill": "toself",
                "fillcolor": palette.translucent(colour, 0.15),
                "hoverinfo": "skip",
                "showlegend": False,
            }
            line = {
                "x": sizes,
                "y": [point["mean"] for point in curve],
                "name": name,
                "mode": "lines+markers",
                "line": {"color": colour, "dash": dash},
                "hovertemplate": "%{y:.0%}",
                "showlegend": test == "deletion",
            }
            traces += [shared | band, shared | line]
    ticks = {"tickvals": sizes, "fixedrange": True}
    return figure(
        traces,
        height=360,
        xaxis=ticks | {"domain": [0, 0.47], "title": {"text": "Items removed"}},
        xaxis2=ticks | {"domain": [0.53, 1], "title": {"text": "Items kept"}},
        yaxis={
            "range": [-0.02, 1.03],
            "tickformat": ".0%",
            "title": {"text": "Still in the top 10"},
            "fixedrange": True,
        },
    )


def _gains(rows: list[tuple[str, Evidence]], title: str) -> str:
    return _intervals(
        [(name, row["gain"], palette.BLUE if row["clear"] else palette.GREY) for name, row in rows], title
    )


def _intervals(rows: list[tuple[str, Evidence, str]], title: str, shares: bool = False) -> str:
    names, intervals, colours = zip(*rows, strict=True)
    return interval_rows(
        names, pd.DataFrame(intervals), colours, title, ".0%" if shares else "+.3f", float(shares)
    )
