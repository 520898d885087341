"""A study's results as a chart."""

import pandas as pd
import plotly.graph_objects as go

from kgexplain.training.studies.results import StudyResult
from kgexplain.viz.figure import figure, label, rows_axis, wrapped
from kgexplain.viz.palette import BLUE, GREY, ORANGE, series_colour
from kgexplain.viz.study_tables import in_axis_order

_AXIS_TITLES = {"train_share": "share of the training rows", "graph_share": "share of the triples"}
_SYMBOLS = "circle", "square", "diamond", "triangle-up", "x"


def study_chart(result: StudyResult, metric: str | None = None) -> go.Figure:
    """Means with 95% intervals: lines along the axis, or a row per series. For tuning, its course."""
    if result.study.budget:
        return _tuning(result)
    draw = _lines if result.study.axis else _rows
    return draw(result, result.summary(metric), metric or result.study.measure)


def _lines(result: StudyResult, summary: pd.DataFrame, metric: str) -> go.Figure:
    study = result.study
    planned = pd.DataFrame({"series": "", "x": [point.x for point in study.points]})
    place = {x: position for position, x in enumerate(in_axis_order(planned)["x"].unique())}
    names = list(dict.fromkeys(point.series for point in study.points))
    traces = []
    for position, name in enumerate(names):
        rows = in_axis_order(summary[summary["series"] == name])
        aside = (position - (len(names) - 1) / 2) * min(0.04, 0.4 / len(names))  # keeps the bars apart
        traces.append(
            go.Scatter(
                x=[place[x] + aside for x in rows["x"]],
                y=rows["mean"],
                name=label(name),
                mode="lines+markers",
                line={"color": series_colour(position)},
                marker={"size": 9, "symbol": _SYMBOLS[position % len(_SYMBOLS)]},
                error_y=_bars(rows),
                hovertext=_hover(rows),
                hoverinfo="text",
            )
        )
    x_axis = {
        "title": {"text": _AXIS_TITLES.get(study.axis, study.axis)},
        "tickvals": list(place.values()),
        "ticktext": list(map(label, place)),
        "range": [-0.3, len(place) - 0.7],
        "zeroline": False,
    }
    return figure(traces, 360, xaxis=x_axis, yaxis={"title": {"text": metric}}, showlegend=len(names) > 1)


def _rows(result: StudyResult, summary: pd.DataFrame, metric: str) -> go.Figure:
    row_of = {name: row for row, name in enumerate(summary["series"])}
    trials = result.trials[result.trials["series"].isin(row_of)]
    seeds = go.Scatter(
        x=trials[metric],
        y=trials["series"].map(row_of) + 0.2,
        name="one seed",
        mode="markers",
        marker={"color": GREY, "size": 6},
        customdata=trials["seed"],
        hovertemplate="seed %{customdata}: %{x:.4f}<extra></extra>",
    )
    means = go.Scatter(
        x=summary["mean"],
        y=list(row_of.values()),
        name="mean",
        mode="markers",
        marker={"color": BLUE, "size": 11},
        error_x=_bars(summary),
        hovertext=_hover(summary),
        hoverinfo="text",
    )
    y_axis = rows_axis([wrapped(name, 22) for name in row_of])
    x_axis = {"title": {"text": metric}, "showgrid": True}
    return figure([means, seeds], 110 + 60 * len(row_of), xaxis=x_axis, yaxis=y_axis)


def _tuning(result: StudyResult) -> go.Figure:
    trials = result.trials
    order = list(range(1, len(trials) + 1))
    best = go.Scatter(
        x=order,
        y=trials["validation"].cummax().ffill(),
        name="best so far",
        mode="lines",
        line={"color": ORANGE, "shape": "hv"},
        hoverinfo="skip",
    )
    each = go.Scatter(
        x=order,
        y=trials["validation"],
        name="a trial",
        mode="markers",
        marker={"color": BLUE, "size": 9},
        hovertext=[wrapped(settings, 44, 4) for settings in trials["series"]],
        hovertemplate="%{y:.4f}<br>%{hovertext}<extra></extra>",
    )
    x_axis = {"title": {"text": "trial"}, "dtick": 1 if len(order) < 12 else None}
    return figure(
        [best, each], 360, xaxis=x_axis, yaxis={"title": {"text": f"validation {result.study.measure}"}}
    )


def _bars(rows: pd.DataFrame) -> dict[str, object]:
    return {"array": rows["high"] - rows["mean"], "thickness": 1.5, "width": 4}


def _hover(rows: pd.DataFrame) -> list[str]:
    return [
        f"{label(series)}<br>{mean:.4f}" + ("" if pd.isna(low) else f" ({low:.4f} to {high:.4f})")
        for series, mean, low, high in rows[["series", "mean", "low", "high"]].to_numpy(object)
    ]
