"""Figures of user segments."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.analysis.segments import NO_LEADING_INTENT, Segments, standing_out
from kgexplain.evaluation.groups import sample_of
from kgexplain.viz.bars import interval_rows
from kgexplain.viz.figure import figure, label, wrapped
from kgexplain.viz.palette import BLUE, FAINT, SERIES

MOST_DOTS = 500


def accuracy_figure(table: pd.DataFrame) -> str:
    table = table.dropna(subset="ndcg").rename(columns={"ndcg": "mean"})
    return interval_rows(list(table["segment"]), table, [BLUE] * len(table), "NDCG@20")


def beta_map(segments: Segments) -> go.Figure:
    """The intents of the largest segments on a circle, and up to MOST_DOTS of their users between them.

    A dot is at the mean of the intents, weighted by how each stands out. Its `customdata` is the user's row.
    """
    sizes = segments.users["intent"].value_counts().drop(NO_LEADING_INTENT)
    names = [name for name in segments.beta if name in sizes[sizes > 0].index[: len(SERIES)]]
    colours = dict(zip(names, SERIES, strict=False))
    angles = 2 * np.pi * np.arange(len(names)) / len(names) + (np.pi / 2) * (len(names) == 2)
    corners = np.column_stack([np.sin(angles), np.cos(angles)])
    rows = sample_of(np.flatnonzero(segments.users["intent"].isin(names)), MOST_DOTS)
    users, pulls = segments.users.iloc[rows], standing_out(segments.beta)[rows].clip(min=0)
    places = pulls[:, segments.beta.columns.get_indexer(names)] / pulls.sum(1, keepdims=True) @ corners
    ring = np.vstack([corners, corners[:1]])
    outline = go.Scatter(x=ring[:, 0], y=ring[:, 1], mode="lines", line={"color": FAINT}, hoverinfo="skip")
    dots = [
        go.Scatter(
            x=places[members, 0].round(3),
            y=places[members, 1].round(3),
            mode="markers",
            marker={"size": 7, "opacity": 0.6, "color": colours[name]},
            customdata=rows[members].tolist(),
            hovertext=[
                f"{label(user, 60)}<br>{weight:.0%} on {label(name, 60)}"
                for user, weight in segments.beta[name].iloc[rows[members]].items()
            ],
            hoverinfo="text",
        )
        for name in names
        if (members := (users["intent"] == name).to_numpy()).any()
    ]
    titles = [
        {
            "x": 1.06 * x,
            "y": 1.06 * y,
            "text": f"<span style='color:{colours[name]}'>●</span> {wrapped(name, 18)}",
            "showarrow": False,
            "xanchor": "left" if x > 0.1 else "right" if x < -0.1 else "center",
            "yanchor": "bottom" if y > 0.5 else "top" if y < -0.5 else "middle",
        }
        for name, (x, y) in zip(names, corners, strict=True)
    ]
    hidden = {"visible": False, "fixedrange": True}
    return figure(
        [outline, *dots],
        420,
        showlegend=False,
        annotations=titles,
        xaxis=hidden | {"range": [-1.85, 1.85]},
        yaxis=hidden | {"range": [-1.3, 1.3], "scaleanchor": "x"},
    )
