"""Find an item or a value in the facts, and see what it is joined to."""

import pandas as pd
import streamlit as st

from kgexplain.data import stats
from kgexplain.data.store import DatasetInfo
from kgexplain.ui.components import controls, graph, pickers, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.data.statistics import require_facts
from kgexplain.ui.runtime import cache, frame
from kgexplain.viz.neighbourhood import neighbourhood_network

_MATCHES, _DRAWN, _LISTED, _NAMED = 50, 12, 1000, 5


@frame.fragment
def render(info: DatasetInfo) -> None:
    require_facts(info)
    left, right = st.columns(2)
    with left:
        text = controls.text(
            "Search items and values", "search", type="search", live="120ms", placeholder="Name or id"
        ).strip()
    found = _search(info, text)
    if bare := _items_without_facts(info, text) if text else []:
        listed = ", ".join(f"**{md(name)}**" for name in bare[:_NAMED]) + " and others" * (len(bare) > _NAMED)
        st.info(f"In the dataset, but without facts: {listed}.", icon=":material/link_off:")
    elif found.empty:
        st.info(f"No item or value is called “{md(text)}”.", icon=":material/search_off:")
    if found.empty:
        return
    names = pickers.distinct_names(found["entity"], found["name"])
    facts = dict(zip(found["entity"], found["facts"], strict=True))
    matches = f"First {_MATCHES} matches" if len(found) == _MATCHES else f"Matches: {len(found)}"
    labels = {id_: f"{name} ({count(facts[id_], 'fact')})" for id_, name in names.items()}
    with right:
        entity = controls.select(matches if text else "Or one of the best connected", "match", labels)
    drawn = _neighbourhood(info, entity, _DRAWN)
    some = f" {len(drawn)} of its {facts[entity]:,} facts are drawn." if len(drawn) < facts[entity] else ""
    how = f"Each line is a fact, read from left to right: a thing, a relation, a value.{some}"
    graph.show(neighbourhood_network(entity, drawn), how, "data.neighbourhood")
    if (table := st.expander("Its facts as a table", key="data.facts", on_change="rerun")).open:
        with table:
            columns = {"head_name": "Thing", "relation_name": "Relation", "tail_name": "Value"}
            widgets.table(_neighbourhood(info, entity, _LISTED), columns)
            if facts[entity] > _LISTED:
                st.caption(f"The first {_LISTED:,} are listed.")


@cache.derived(entries=128)
def _search(info: DatasetInfo, text: str) -> pd.DataFrame:
    return stats.search_entities(info, text, _MATCHES)


@cache.derived(entries=128)
def _items_without_facts(info: DatasetInfo, text: str) -> list[str]:
    return stats.search_items_without_facts(info, text, _NAMED + 1)


@cache.derived(entries=128)
def _neighbourhood(info: DatasetInfo, entity: str, limit: int) -> pd.DataFrame:
    return stats.neighbourhood(info, entity, limit)
