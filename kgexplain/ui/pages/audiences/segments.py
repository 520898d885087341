"""The tab about groups of users."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.column_config import NumberColumn, TextColumn

from kgexplain.analysis.segments import Segments
from kgexplain.api.run import Run
from kgexplain.ui.components import controls, widgets
from kgexplain.ui.runtime import cache, navigation
from kgexplain.viz.segments import MOST_DOTS, accuracy_figure, beta_map

_GROUPINGS = ("By intent", "By activity")
_NDCG = NumberColumn("NDCG@20", format="%.3f")
_COLUMNS = {
    "segment": "Segment",
    "users": NumberColumn("Users", format="localized"),
    "ndcg": _NDCG,
    "typical": TextColumn("Typical items"),
    "example": "Example user",
}
_SERVED = {"user": "User", "history": "History", "held_out": "Held out", "ndcg": _NDCG}


def show(run: Run) -> None:
    found = _segments(run)
    by_intent = False
    if len(found.by_intent):
        first = _GROUPINGS[not found.intents_matter]
        by_intent = _GROUPINGS[0] == controls.switch("Group users", "group", _GROUPINGS, first)
    table = found.by_intent if by_intent else found.by_activity
    row = widgets.pick_row(
        table.assign(typical=table["typical_items"].map(" · ".join)), _COLUMNS, "segments.table"
    )
    st.caption(
        (
            "Users by the intent with their largest β. "
            if by_intent
            else "Users by the length of their history. "
        )
        + "Typical items are unusually common in a segment. Click a row to explain its example user."
    )
    if row is not None:
        navigation.jump_to_explanation(run.name, row["example"])

    left, right = st.columns(2, gap="large")
    if table["ndcg"].notna().any():
        with left:
            widgets.heading("Accuracy")
            widgets.bars(
                _accuracy(run, by_intent),
                "Further right is better served. A line is the 95% interval; under 20 users there is none.",
            )
        with left if len(found.by_intent) else right:
            _served(run, found, table)
    if len(found.by_intent):
        with right:
            _map(run, found)


def _map(run: Run, found: Segments) -> None:
    widgets.heading("Map of β")
    sampled = f" It shows a random {MOST_DOTS:,} users." if len(found.users) > MOST_DOTS else ""
    event = widgets.chart(
        _beta_map(run),
        "Each dot is a user, pulled towards each intent by their weight β on it, and coloured by the leading "
        f"one. Dots near the middle mix several.{sampled} Click a dot to explain that user.",
        "segments.map",
        on_select="rerun",
        selection_mode="points",
    )
    widgets.intents_verdict(run)
    for point in event.selection.points[:1]:
        navigation.jump_to_explanation(run.name, found.users["user"].iloc[point["customdata"]])


def _served(run: Run, found: Segments, table: pd.DataFrame) -> None:
    widgets.heading("Best and worst served")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        end = controls.switch("Served", "served", ("Worst", "Best"))
        segment = controls.select(
            "Segment",
            "segment",
            table["segment"],
            placeholder="In all segments",
            label_visibility="collapsed",
        )
    users = (found.best_served if end == "Best" else found.worst_served)(8, segment)
    row = widgets.pick_row(users, _SERVED, "segments.served")
    st.caption("By NDCG@20 on each user's held-out items. Click a row to open that user's explanation.")
    if row is not None:
        navigation.jump_to_explanation(run.name, row["user"])


@cache.derived(entries=8)
def _segments(run: Run) -> Segments:
    return run.segments()


@cache.derived()
def _accuracy(run: Run, by_intent: bool) -> str:
    found = _segments(run)
    return accuracy_figure(found.by_intent if by_intent else found.by_activity, by_intent)


@cache.derived()
def _beta_map(run: Run) -> go.Figure:
    return beta_map(_segments(run))
