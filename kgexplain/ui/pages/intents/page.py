"""The Intents page: what each intent attends to, who has it, and whether any of that matters."""

from typing import NamedTuple

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.ui.components import controls, selection, widgets
from kgexplain.ui.runtime import cache, frame, navigation
from kgexplain.viz import intents as charts


class _View(NamedTuple):
    alpha: go.Figure
    beta: go.Figure
    independence: go.Figure
    table: pd.DataFrame
    relations: int


def render() -> None:
    frame.header("Intents", "Which motives did the model learn, and who has them?")
    run = selection.run_bar()
    view = _view(run)
    widgets.intents_verdict(run)
    controls.tabs(
        {
            "Relations (α)": lambda: _alpha(run, view),
            "Users (β)": lambda: _beta(run, view),
            "Independence": lambda: _independence(view),
        },
    )


def _alpha(run: Run, view: _View) -> None:
    reading = (
        "Each row is an intent, and shows how it shares its attention α among the relations. An intent is "
        "named after the relations that get most; a row of even colour prefers none."
    )
    if view.relations > charts.MOST_RELATIONS:
        reading += f" The {charts.MOST_RELATIONS} most attended of {view.relations} relations are shown."
    widgets.chart(view.alpha, reading, "intents.alpha")
    _table(run, view)


def _beta(run: Run, view: _View) -> None:
    reading = (
        "Each thin column is one user's β, which sums to 100%. Solid blocks of colour are users who follow "
        "one intent; level stripes mean that everyone has much the same mixture."
    )
    if len(run.data.users) > charts.MOST_USERS:
        reading += f" An even sample of {charts.MOST_USERS} of the {len(run.data.users):,} users is shown."
    widgets.chart(view.beta, reading, "intents.beta")
    navigation.link("audiences", "See these groups as segments →")


def _independence(view: _View) -> None:
    reading = (
        "The distance correlation between each two intents' vectors: 0 is independent, and 1 alike. "
        "A strong cell off the diagonal marks two intents whose vectors say much the same."
    )
    widgets.chart(view.independence, reading, "intents.independence", width=820)


def _table(run: Run, view: _View) -> None:
    def share(title: str) -> object:
        return st.column_config.ProgressColumn(
            title, min_value=0, max_value=1, format="percent", color="blue"
        )

    widgets.heading("Who has each intent")
    columns = {
        "intent": "Intent",
        "mean": share("Mean β"),
        "leads": share("Users for whom it leads"),
        "user": "User who leans on it most",
    }
    row = widgets.pick_row(view.table, columns, "intents.table", height="content")
    st.caption("Click a row to open that user's explanation.")
    if row is not None:
        navigation.jump_to_explanation(run.name, row["user"])


@cache.derived()
def _view(run: Run) -> _View:
    intents = run.intents()
    return _View(
        charts.alpha_heatmap(intents),
        charts.beta_across_users(intents),
        charts.independence_heatmap(intents),
        charts.intent_table(intents).round(3),
        len(intents.relation_names),
    )
