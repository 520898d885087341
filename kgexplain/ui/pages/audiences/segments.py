"""The tab about groups of users."""

from typing import NamedTuple

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgexplain.analysis.segments import Segments
from kgexplain.api.run import Run
from kgexplain.ui.components import controls, segment_tables, tables, widgets
from kgexplain.ui.components.segment_tables import BY_ACTIVITY, BY_INTENT, segments_of
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, navigation, url
from kgexplain.viz.segments import MOST_DOTS, accuracy_figure, beta_map

_FEW = 7  # segments, whose accuracy leaves room for the map beneath
_COLUMNS = {"segment": "Segment", "users": "Users", "ndcg": "NDCG@20", "typical": "Typical items"}


class _Grouping(NamedTuple):
    table: pd.DataFrame  # a row for each segment
    members: pd.Series  # each user's segment
    meaning: str


def show(run: Run) -> None:
    found = segments_of(run)
    groupings = _groupings(run, found)
    first = BY_INTENT if found.intents_matter else BY_ACTIVITY
    chosen = controls.select("Group the users", "group", groupings.keys(), first, width=360)
    table, members, meaning = groupings[chosen]
    tables.show(
        table.assign(typical=table["typical_items"].map(" · ".join)).drop(columns="typical_items"),
        _COLUMNS,
        "segments",
        f"{meaning} Typical items are unusually common in a segment. Click one to list its users.",
        opens=tables.Opens(["segment"], _list_users),
        file=f"segments {chosen}",
        page_size=12,
    )
    left, right = st.columns(2, gap="large")
    with left:
        widgets.heading("Users, the worst served first")
        segment = controls.select(
            "Segment",
            "segment",
            table["segment"],
            placeholder="In all segments",
            label_visibility="collapsed",
        )
        users = found.users if segment is None else found.users[members == segment]
        segment_tables.users(run, users.sort_values(["ndcg", "held_out"], ascending=[True, False]), segment)
    with right:
        if table["ndcg"].notna().any():
            widgets.heading("Accuracy in the backtest" + ", without the rules" * bool(run.rules))
            widgets.bars(
                accuracy_figure(table),
                "Further right is better served. A line is the 95% interval; under 20 users there is none.",
            )
    if chosen == BY_INTENT:
        if found.users["intent"].isin(found.beta.columns).any():
            with left if len(table) > _FEW else right:
                _map(run, found)
        with right:
            widgets.intents_verdict(run)


def _groupings(run: Run, found: Segments) -> dict[str, _Grouping]:
    groupings = {}
    if len(found.by_intent):
        largest_first = found.by_intent.sort_values("users", ascending=False, kind="stable")
        groupings[BY_INTENT] = _Grouping(largest_first, found.users["intent"], segment_tables.LEADING)
    meaning = "Users by the length of their history."
    groupings[BY_ACTIVITY] = _Grouping(found.by_activity, found.users["activity"], meaning)
    for name, table in found.by_attribute.items():
        title = f"By {name}" + " (attribute)" * (f"By {name}" in (BY_INTENT, BY_ACTIVITY))
        groupings[title] = _Grouping(table, found.attributes[name], f"Users by their attribute “{md(name)}”.")
    return groupings


def _list_users(segment: str) -> None:
    url.put(segment=segment)
    st.rerun()


def _map(run: Run, found: Segments) -> None:
    widgets.heading("Map of β")
    event = widgets.chart(
        _beta_map(run),
        f"The largest segments, with up to {MOST_DOTS:,} of their users. Each dot is pulled towards the "
        "intents on which its β is above the average, so dots near the middle mix several. "
        "Click one to explain that user.",
        "segments.map",
        on_select="rerun",
        selection_mode="points",
    )
    for point in event.selection.points[:1]:
        navigation.jump_to_explanation(run.name, found.users["user"].iloc[point["customdata"]])


@cache.derived()
def _beta_map(run: Run) -> go.Figure:
    return beta_map(segments_of(run))
