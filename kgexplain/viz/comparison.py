"""Figures of a comparison. A run keeps its colour in all of them, and the baselines are grey."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.analysis.comparison import Comparison
from kgexplain.viz.bars import interval_rows
from kgexplain.viz.figure import figure, label, shorten
from kgexplain.viz.markup import Bar, bar_rows, heatmap
from kgexplain.viz.palette import FAINT, GREY, series_colour

_NAME = 32  # characters of a run's name


def metric_name(metric: str) -> str:
    """Such as "NDCG@20" or "Recall@20"."""
    return metric.upper() if metric.startswith(("ndcg", "mrr", "auc")) else metric.capitalize()


def run_colours(comparison: Comparison) -> dict[str, str]:
    """The baseline with the best validation score is the darker grey."""
    baselines = {name: one for name, one in comparison.contenders.items() if name not in comparison.runs}
    best = max(baselines, key=lambda name: baselines[name].history[-1]["validation"], default=None)
    greys = {name: GREY if name == best else FAINT for name in baselines}
    return greys | {name: series_colour(position) for position, name in enumerate(comparison.runs)}


def intervals_figure(comparison: Comparison, metric: str) -> str:
    table = comparison.intervals(metric)
    return interval_rows(list(table["run"]), table, _solid(comparison, table["run"]), metric_name(metric))


def differences_figure(comparison: Comparison, metric: str) -> str:
    """Each lead in the colour of the run that has it."""
    table = comparison.differences(metric)
    names = [
        f"{_short(comparison, row.run)} over {_short(comparison, row.against)}" for row in table.itertuples()
    ]
    return interval_rows(
        names, table, _solid(comparison, table["run"]), f"Lead in {metric_name(metric)}", "+.3f"
    )


def grouped_figure(comparison: Comparison, table: pd.DataFrame, axis_title: str) -> go.Figure:
    """The `mean` by group, with a bar and an interval for each run."""
    colours, bars = run_colours(comparison), []
    for name, rows in table.groupby("run", sort=False):
        sizes = {"array": rows["high"] - rows["mean"], "arrayminus": rows["mean"] - rows["low"]}
        bars.append(
            go.Bar(
                x=[label(group).replace(" (", "<br>(") for group in rows["group"]],
                y=rows["mean"],
                error_y=sizes | {"color": GREY, "thickness": 1.2, "width": 3},
                name=label(name, _NAME),
                marker={"color": colours[name]},
                hovertext=label(name),
                hovertemplate="%{hovertext}: %{y:.3f}<extra></extra>",
            )
        )
    axes = {"xaxis": {"type": "category", "fixedrange": True}, "yaxis": _axis(axis_title)}
    return figure(bars, 330, barmode="group", **axes)


def grouped_bars(comparison: Comparison, table: pd.DataFrame, column: str, title: str = "") -> str:
    """HTML: `column`, a share, with a bar for each run under each group. All are on one scale."""
    colours, table = run_colours(comparison), table.dropna(subset=column)
    return "".join(
        bar_rows(
            [
                Bar(_short(comparison, run), 0, value, colours[run], f"{value:.1%}")
                for run, value in zip(rows["run"], rows[column], strict=True)
            ],
            reach=table[column].max(),
            title=f"{group}: {title}" if title else str(group),
        )
        for group, rows in table.groupby("group", sort=False)
    )


def curves_figure(comparison: Comparison) -> go.Figure:
    """Validation against time. A diamond is a finished model; a baseline is a level line."""
    curves, colours, traces = comparison.curves(), run_colours(comparison), []
    end = curves.loc[curves["run"].isin(comparison.runs), "seconds"].max()
    for name, rows in curves.groupby("run", sort=False):
        shared = {"name": label(name, _NAME), "legendgroup": label(name)}
        shared["hovertemplate"] = "%{y:.3f} after %{x:.1f} s"
        epochs, last = rows[rows["loss"].notna()], rows.iloc[-1]
        if name not in comparison.runs:
            line = {"color": GREY, "dash": "dash" if colours[name] == GREY else "dot"}
            shared["hovertemplate"] = "%{y:.3f}"
            traces.append(
                go.Scatter(x=[0, end], y=[last["validation"]] * 2, mode="lines", line=line, **shared)
            )
            continue
        dots = {"mode": "lines+markers", "marker": {"size": 4}, "line": {"color": colours[name]}}
        traces.append(
            go.Scatter(x=epochs["seconds"], y=epochs["validation"], showlegend=False, **dots, **shared)
        )
        diamond = {"symbol": "diamond", "size": 13, "color": colours[name]}
        traces.append(
            go.Scatter(x=[last["seconds"]], y=[last["validation"]], mode="markers", marker=diamond, **shared)
        )
    measure = "Validation AUC" if comparison.is_click else "Validation NDCG@20"
    return figure(
        traces, 420, xaxis=_axis("Seconds of training"), yaxis=_axis(measure) | {"rangemode": "normal"}
    )


def overlap_figure(comparison: Comparison) -> str:
    table = comparison.overlap()
    names = [_short(comparison, name) for name in table.index]
    return heatmap(table.to_numpy(), names, names, ".0%", most=1)


def shares_figure(shares: np.ndarray, colour: str) -> go.Figure:
    """How the entity's share is spread over recommendations."""
    counts, edges = np.histogram(shares, 20, (0, 1))
    bars = go.Bar(
        x=edges[:-1] + 0.025, y=counts, marker={"color": colour}, hovertemplate="%{y}<extra></extra>"
    )
    across = _axis("The entity's share of a score") | {"tickformat": ".0%", "range": [0, 1]}
    return figure([bars], 220, xaxis=across, yaxis=_axis("Recommendations"), bargap=0.08)


def _solid(comparison: Comparison, names: pd.Series) -> list[str]:
    """Colours for thin marks, on which the fainter grey would vanish."""
    colours = run_colours(comparison)
    return [colours[name] if name in comparison.runs else GREY for name in names]


def _short(comparison: Comparison, name: str) -> str:
    """A run without its dataset's name in front, unless that makes two alike; a baseline by its model."""
    short = {
        key: key.removeprefix(f"{comparison.data.name}-") if key in comparison.runs else one.model
        for key, one in comparison.contenders.items()
    }
    return shorten(short[name] if len(set(short.values())) == len(short) else name, _NAME)


def _axis(title: str) -> dict:
    return {"title": {"text": title}, "fixedrange": True, "rangemode": "tozero"}
