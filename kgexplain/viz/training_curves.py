"""One fit's loss and validation score, epoch by epoch."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from kgexplain.viz.figure import figure
from kgexplain.viz.palette import BLUE, GREEN, GREY, ORANGE


def training_curves(history: Sequence[Mapping[str, Any]], measure: str) -> go.Figure:
    """Validation above the loss. `history` is a run's or a job's, with at least one epoch."""
    epochs = [point for point in history if point["loss"] is not None]
    best = max(reversed(epochs), key=lambda point: point["validation"])
    finished = [point | {"epoch": best["epoch"]} for point in map(dict, history) if point["loss"] is None]

    def trace(points: Sequence[Mapping[str, Any]], value: str, name: str, **style: Any) -> go.Scatter:
        x, y = ([point[key] for point in points] for key in ("epoch", value))
        return go.Scatter(x=x, y=y, name=name, hovertemplate="epoch %{x}: %{y:.4f}", **style)

    traces = [
        trace(epochs, "validation", "validation", mode="lines", line={"color": BLUE}),
        trace(epochs, "loss", "training loss", mode="lines", line={"color": GREY}, yaxis="y2"),
        trace([best], "validation", "best epoch", mode="markers", marker={"color": ORANGE, "size": 11}),
    ]
    if finished and abs(finished[0]["validation"] - best["validation"]) > 1e-6:
        marker = {"color": GREEN, "size": 12, "symbol": "diamond"}
        traces.append(trace(finished, "validation", "finished model", mode="markers", marker=marker))
    return figure(
        traces,
        380,
        xaxis={"title": {"text": "epoch"}, "anchor": "y2", "dtick": 1 if len(epochs) < 10 else None},
        yaxis={"title": {"text": f"validation {measure}"}, "domain": [0.42, 1]},
        yaxis2={"title": {"text": "loss"}, "domain": [0, 0.34], "anchor": "x"},
    )
