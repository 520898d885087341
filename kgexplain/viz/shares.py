"""Several scores side by side, each split by kind of part."""

from collections.abc import Sequence

import plotly.graph_objects as go

from kgexplain.explain.result import KINDS, Explanation
from kgexplain.viz import palette
from kgexplain.viz.figure import figure, label, rows_axis


def parts_by_item(explanations: Sequence[Explanation]) -> go.Figure:
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": KINDS[kind],
            "y": list(range(len(explanations))),
            "x": [explanation.totals[kind] for explanation in explanations],
            "marker": {"color": palette.OLIVE if kind == "bias" else palette.kind_colour(kind)},
            "hovertemplate": "%{x:+.3f}",
        }
        for kind in (explanations[0].totals if explanations else ())
    ]
    names = [label(f"{explanation.rank}. {explanation.item_name}", 44) for explanation in explanations]
    return figure(
        bars,
        height=26 * len(names) + 90,
        barmode="relative",
        xaxis={"title": {"text": "Contribution to the score"}, "fixedrange": True},
        yaxis=rows_axis(names),
    )
