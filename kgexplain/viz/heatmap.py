"""A labelled heatmap."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from kgexplain.viz import palette
from kgexplain.viz.figure import figure, label, rows_axis, wrapped


def heatmap(
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    cell: str = "{:.2f}",
    most: float | None = None,
    titles: tuple[str, str] = ("", ""),
) -> go.Figure:
    """`cell` formats each value, `most` is the darkest one, and `titles` name the rows and the columns."""
    texts = [[cell.format(value) for value in row] for row in values]
    cells = {
        "type": "heatmap",
        "z": values.tolist(),
        "zmin": 0,
        "zmax": most or float(values.max()) or 1.0,
        "colorscale": palette.SEQUENTIAL,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "text",
        "hovertext": [
            [f"{label(row)}<br>{label(column)}: {text}" for column, text in zip(columns, line, strict=True)]
            for row, line in zip(rows, texts, strict=True)
        ],
    }
    down, across = np.indices(values.shape).reshape(2, -1).tolist()
    # A trace of its own takes the page's text colour; a heatmap would guess one from the opaque colour.
    numbers = {
        "type": "scatter",
        "mode": "text",
        "x": across,
        "y": down,
        "hoverinfo": "skip",
        "text": [text for line in texts for text in line],
        "textfont": {"size": 13},
    }
    slanted = len(columns) > 9 and max(map(len, columns)) > 3
    xaxis = {
        "tickvals": list(range(len(columns))),
        "ticktext": [label(name, 26) if slanted else wrapped(name, 14) for name in columns],
        "ticklabeloverflow": "allow",
        "tickangle": -35 if slanted else 0,
        "range": [-0.5, len(columns) - 0.5],
        "tickfont": {"size": 13},
        "side": "top",
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        "title": {"text": titles[1]},
    }
    yaxis = rows_axis([label(name, 36) for name in rows]) | {"title": {"text": titles[0]}}
    height = 34 * len(rows) + (130 if slanted else 56) + 30 * bool(titles[1])
    margin = {"l": 8, "r": 90 if slanted else 8, "t": 8, "b": 8}  # the last slanted label leans out
    return figure([cells, numbers], height, xaxis=xaxis, yaxis=yaxis, showlegend=False, margin=margin)
