"""The tabs about agreement between runs, and about one user's two lists."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.column_config import NumberColumn

from kgexplain.analysis.comparison import TOP, Comparison
from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import panel, selection, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.compare.shared import choose_among, runs_in
from kgexplain.ui.runtime import cache, navigation, url
from kgexplain.viz import comparison as figures
from kgexplain.viz.ranks import rank_lines

ONE_USER = "One user"
_DISAGREEMENTS = "compare.disagreements"


def agreement(comparison: Comparison) -> None:
    left, right = st.columns((4, 5), gap="large")
    with left:
        widgets.heading("List overlap")
        widgets.chart(
            _overlap(comparison),
            "The share of a user's top 10 that two runs have in common, on average.",
            "compare.overlap",
        )
    with right:
        widgets.heading("Where they disagree most")
        with st.container(horizontal=True):
            first, second = _choose_pair(comparison)
        table = _disagreements(comparison, first.name, second.name)

        def open_user() -> None:
            chosen = st.session_state[_DISAGREEMENTS]["selection"]
            for row in [*chosen["rows"], *(row for row, _ in chosen["cells"])][:1]:
                url.put(user=table["user"].iloc[row], item=None, tab=ONE_USER)

        columns = {
            "user": "User",
            "history": "History",
            "overlap": NumberColumn("In common", format="percent"),
        }
        for column, run in ("ndcg_first", first), ("ndcg_second", second):
            columns[column] = NumberColumn(run.name, format="%.3f")
        modes = ["single-row", "single-cell"]
        widgets.table(table, columns, key=_DISAGREEMENTS, on_select=open_user, selection_mode=modes)
        st.caption(
            "The users whose top 10s share least, with their NDCG@20 under each run. "
            "Click one to see both lists."
        )


def one_user(comparison: Comparison) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = selection.choose_user(runs_in(comparison)[1])
        pair = _choose_pair(comparison)
    names = pair[0].name, pair[1].name
    ranks = comparison.ranks(user, *names)
    if ranks.empty:
        raise UnsupportedError("This user has every item already.")
    chart = st.container()
    agreed = ranks.loc[(ranks["rank_first"] + ranks["rank_second"]).idxmin(), "item"]
    item = selection.choose_item(pair[0], agreed, list(ranks["item"]), "Explain this item under both runs")
    colours = figures.run_colours(comparison)
    with chart:
        widgets.bars(
            rank_lines(ranks, names, (colours[names[0]], colours[names[1]]), TOP, item),
            "A line joins an item's two ranks. Grey lines are in both top 10s; coloured ones are in one "
            "only, and “other” is the rank under the other run. ✓ marks a held-out item that the user chose.",
        )
    for side, (column, run) in enumerate(zip(st.columns(2, gap="large"), pair, strict=True)):
        with column:
            with st.container(
                horizontal=True, horizontal_alignment="distribute", vertical_alignment="center", border=True
            ):
                st.markdown(f"**{md(run.name)}**", width="content")
                navigation.link_to_explanation("Open on the Explain page", run.name, user, item)
            panel.explanation_panel(run, panel.explanation_of(run, user, item), str(side + 1))


def _choose_pair(comparison: Comparison) -> tuple[Run, Run]:
    runs = runs_in(comparison)
    if len(runs) == 2:
        return runs[0], runs[1]
    first = choose_among("First run", "first", runs)
    return first, choose_among("Second run", "second", [run for run in runs if run is not first])


@cache.derived()
def _overlap(comparison: Comparison) -> go.Figure:
    return figures.overlap_figure(comparison)


@cache.derived()
def _disagreements(comparison: Comparison, first: str, second: str) -> pd.DataFrame:
    return comparison.disagreements(first, second, n=50)
