"""The tabs about agreement between runs, and about one user's two lists."""

import numpy as np
import pandas as pd
import streamlit as st

from kgexplain.analysis.comparison import TOP, Comparison
from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import controls, panel, pickers, selection, stand_ins, tables, viewing, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.compare.shared import choose_among, choose_metric, runs_in
from kgexplain.ui.runtime import cache, navigation, url
from kgexplain.viz import comparison as figures
from kgexplain.viz.ranks import rank_lines

ONE_USER = "One user"


def agreement(comparison: Comparison) -> None:
    left, right = st.columns((6, 4), gap="large")
    with left:
        widgets.heading("Whom each run serves better")
        _wins(comparison)
    with right:
        widgets.heading("List overlap")
        widgets.bars(
            _overlap(comparison), "The share of a user's top 10 that two runs have in common, on average."
        )


def _wins(comparison: Comparison) -> None:
    with st.container(horizontal=True):
        first, second = (run.name for run in _choose_pair(comparison))
    metric = choose_metric()
    users = _by_user(comparison, first, second, metric)
    groups = {
        "first": (f"{first} wins", users[users["lead"] > 0]),
        "second": (f"{second} wins", users[users["lead"] < 0].iloc[::-1]),
        "level": ("Level", users[users["lead"] == 0]),
        "all": ("All", users.sort_values("overlap", kind="stable")),
    }
    labels = {key: f"{md(title)}: **{len(rows):,}**" for key, (title, rows) in groups.items()}
    title, rows = groups[
        controls.switch("Users", "wins", labels, "first" if users["lead"].count() else "all")
    ]
    columns = {"user": "User", "history": "History", "first": first, "second": second}
    tables.show(
        rows,
        columns
        | {"lead": tables.Column("Lead", "+.3f"), "overlap": tables.Column("Top 10 in common", ".0%")},
        "wins",
        f"Each user's {figures.metric_name(metric)}, and the lead of {md(first)}. Click one for both lists.",
        opens=tables.Opens(["user"], _open_user),
        file=f"{first} and {second}: {title}",
    )


def _open_user(user: str) -> None:
    url.put(user=user, item=None, tab=ONE_USER)
    st.rerun()


def one_user(comparison: Comparison) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = selection.choose_user(runs_in(comparison)[1])
        pair = _choose_pair(comparison)
    names = pair[0].name, pair[1].name
    ranks = pickers.told_apart(comparison.ranks(user, *names))
    if ranks.empty:
        raise UnsupportedError("This user has every item already.")
    chart = st.container()
    agreed = ranks.loc[
        (ranks["rank_first"] + ranks["rank_second"]).astype(float).fillna(np.inf).idxmin(), "item"
    ]
    item = selection.choose_item(pair[0], agreed, list(ranks["item"]), "Explain this item under both runs")
    colours = figures.run_colours(comparison)
    with chart:
        widgets.bars(
            rank_lines(ranks, names, (colours[names[0]], colours[names[1]]), TOP, item),
            "A line joins an item's two ranks. Grey lines are in both top 10s; coloured ones are in one "
            "only, and “other” is the rank under the other run. ✓ marks a hit.",
        )
    explained = [*map(stand_ins.through, pair)] if stand_ins.choose(pair) else pair
    for side, (column, run) in enumerate(zip(st.columns(2, gap="large"), explained, strict=True)):
        with column:
            with st.container(
                horizontal=True, horizontal_alignment="distribute", vertical_alignment="center", border=True
            ):
                st.markdown(f"**{md(run.name)}**", width="content")
                navigation.link(
                    "explain",
                    "Open on the Explain page",
                    **viewing.keys_of(run),
                    user=user,
                    likes=None,
                    item=item,
                )
            panel.explanation_panel(run, panel.explanation_of(run, user, item), str(side + 1))


def _choose_pair(comparison: Comparison) -> tuple[Run, Run]:
    runs = runs_in(comparison)
    if len(runs) == 2:
        return runs[0], runs[1]
    first = choose_among("First run", "first", runs)
    return first, choose_among("Second run", "second", [run for run in runs if run is not first])


@cache.derived()
def _overlap(comparison: Comparison) -> str:
    return figures.overlap_figure(comparison)


@cache.derived()
def _by_user(comparison: Comparison, first: str, second: str, metric: str) -> pd.DataFrame:
    return comparison.by_user(first, second, metric)
