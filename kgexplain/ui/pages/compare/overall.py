"""The tabs about all users: accuracy, groups, what the lists are like, and learning."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgexplain.analysis.comparison import Comparison
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import tables, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.compare.shared import NO_HELD_OUT_ROWS, choose_metric
from kgexplain.ui.runtime import cache
from kgexplain.viz import comparison as figures
from kgexplain.viz.comparison import metric_name

_MEASURES = {
    "coverage": ("Coverage", ".1%", "the share of items that reach someone's top 20."),
    "novelty": ("Novelty", ".2f", "how rare the listed items are; one more is half as many users."),
    "diversity": ("Diversity", ".3f", "0 if a list's items have the same facts, 1 if they share none."),
    "popularity_bias": (
        "Popularity bias",
        ".2f",
        "how popular the listed items are, as a multiple of the items in users' histories.",
    ),
    "gini": ("Concentration", ".2f", "0 if all items are listed equally often, 1 if one takes all (Gini)."),
}


def accuracy(comparison: Comparison) -> None:
    table, judged = comparison.metrics(), len(comparison.held_out.users)
    columns = {
        name: tables.Column(metric_name(name), ".4f")
        for name in table.loc[:, "model":"seconds"].columns[1:-1]
    }
    seconds = {"seconds": tables.Column("Seconds to train", ".1f")} | (
        {"verified": "Verified"} if "verified" in table else {}
    )
    rows = "test" if comparison.data.test.nnz else "validation"
    tables.show(
        table,
        {"run": "Run", "model": "Model"} | columns | seconds,
        "metrics",
        f"Measured on {rows} rows; higher is better. A graph model has to beat the baselines: *ease* uses no "
        "graph, and *popular* gives everyone the same items."
        + " *most-bought* gives users what they bought most." * comparison.data.repeats
        + " These runs follow the click protocol; the charts rank all items on its split."
        * comparison.is_click,
        page_size=20,
    )
    if not judged:
        raise UnsupportedError(NO_HELD_OUT_ROWS)
    verdict, level, leads = _accuracy(comparison, choose_metric())
    st.markdown(verdict)
    left, right = st.columns(2, gap="large")
    with left:
        widgets.bars(
            level,
            f"A dot is the mean over {count(judged, 'user')}, and its line is the 95% interval.",
        )
    with right:
        widgets.bars(
            leads,
            "Each lead is measured user by user. One whose line crosses zero may be chance. "
            "The intervals do not cover retraining with another seed.",
        )


def groups(comparison: Comparison) -> None:
    if not len(comparison.held_out.users):
        raise UnsupportedError(NO_HELD_OUT_ROWS)
    widgets.heading("By user activity")
    widgets.chart(
        _by_activity(comparison, choose_metric()),
        "Users in groups of about equal size, by the length of their history, with 95% intervals. "
        "A graph should help most on the left, where little is known of a user.",
        "compare.activity",
    )
    widgets.heading("By item popularity")
    sentences = (
        "The share of each group's held-out rows that a run finds. The head, middle and tail each hold a "
        "third of the training rows.",
        "Where a run's recommendations go. One that followed the users' own histories would give each "
        "group a third.",
    )
    for number, column in enumerate(st.columns(2, gap="large")):
        with column:
            widgets.bars(_by_popularity(comparison)[number], sentences[number])


def beyond_accuracy(comparison: Comparison) -> None:
    table = _beyond_accuracy(comparison)
    columns = {key: tables.Column(title, style) for key, (title, style, _) in _MEASURES.items()}
    tables.show(table, {"run": "Run"} | columns, "measures", page_size=20)
    st.markdown("\n".join(f"- **{title}:** {meaning}" for title, _, meaning in _MEASURES.values()))
    if (sampled := table["diversity_users"].iloc[0]) < len(comparison.data.users):
        st.caption(f"Diversity is measured on a random {count(sampled, 'user')}, and the rest on all.")


def learning(comparison: Comparison) -> None:
    widgets.chart(
        _curves(comparison),
        "Higher and further left is better. Each dot is an epoch, and a diamond is the finished model. "
        "Times compare only "
        "between runs from one machine.",
        "compare.curves",
    )


@cache.derived()
def _accuracy(comparison: Comparison, metric: str) -> tuple[str, str, str]:
    verdict = md(comparison.conclusion(metric).replace(f" {metric}", f" {metric_name(metric)}"))
    return (
        verdict,
        figures.intervals_figure(comparison, metric),
        figures.differences_figure(comparison, metric),
    )


@cache.derived()
def _by_activity(comparison: Comparison, metric: str) -> go.Figure:
    table = comparison.by_activity(metric)
    table["group"] = [f"{row.group} ({count(row.users, 'user')})" for row in table.itertuples()]
    return figures.grouped_figure(comparison, table, metric_name(metric))


@cache.derived()
def _by_popularity(comparison: Comparison) -> list[str]:
    table, titles = comparison.by_popularity(), {"recall": "Recall@20", "share": "Share of all top 20s"}
    return [figures.grouped_bars(comparison, table, column, title) for column, title in titles.items()]


@cache.derived()
def _beyond_accuracy(comparison: Comparison) -> pd.DataFrame:
    return comparison.beyond_accuracy()


@cache.derived()
def _curves(comparison: Comparison) -> go.Figure:
    return figures.curves_figure(comparison)
