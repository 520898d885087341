"""The tabs about who gets an item, and what an entity drives."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from kgexplain.analysis.audience import Audience, most_recommended
from kgexplain.analysis.influence import Influence, leading_entities
from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import pickers, selection, tables, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, url
from kgexplain.viz.bars import largest, signed_bars
from kgexplain.viz.palette import kind_colour

_BARS = 8
_MEAN = "Mean part of the score"


def of_item(run: Run) -> None:
    popular = _most_recommended(run)
    with st.columns((5, 4))[0]:
        item = selection.choose_item(run, [*popular, run.data.items.ids[0]][0], popular)
    found = _audience(run, item)
    st.markdown(md(found.sentence))
    if not found.sampled:
        return
    left, right = st.columns(2, gap="large")
    with left:
        widgets.heading("Through what")
        widgets.bars(
            signed_bars(found.totals, _MEAN, [kind_colour(kind) for kind in found.totals["kind"]]),
            f"The parts add up to the item's mean score for these users, {found.totals['value'].sum():.3f}."
            + " No single fact or path enters this model's scores." * run.can("graph_task"),
        )
        if len(found.by_fact):
            facts, rest = largest(found.by_fact, _BARS, "facts")
            widgets.bars(
                signed_bars(facts, _MEAN),
                f"All that passes through each of the item's facts, on a path or not. Red lowers it.{rest}",
            )
            _vectors_caveat(run)
        if len(found.by_together):
            liked, rest = largest(found.by_together, 5, "items")
            widgets.bars(
                signed_bars(liked, _MEAN, [kind_colour("together")] * len(liked)),
                f"The items in these users' histories that add most by being liked together with it.{rest}",
            )
    with right:
        widgets.heading("Who gets it")
        users = found.users.assign(item=item)
        columns = {"user": "User", "rank": "Rank", "history": "History", "hit": "Hit"}
        _explainable(
            run,
            users,
            {name: columns[name] for name in columns if name in users},
            f"audience of {found.name}",
        )
        if len(found.by_intent):
            widgets.heading("Through which intents")
            intents, rest = largest(found.by_intent, _BARS, "intents")
            widgets.bars(
                signed_bars(intents, _MEAN, [kind_colour("intent")] * len(intents)),
                f"What passes through each intent. It overlaps the parts on the left.{rest}",
            )
            widgets.intents_verdict(run, brief=True)


def of_entity(run: Run) -> None:
    leading = _leading_entities(run)
    if not len(run.data.entities):
        raise UnsupportedError("This dataset has no graph.")
    suggested = list(leading["entity"])
    with st.columns((5, 4))[0]:
        start = [*suggested, run.data.entities.ids[0]][0]
        entity = pickers.pick_one("Entity", run.data.entities, "entity", start, suggested=suggested)
    found = _influence(run, entity or start)
    st.markdown(md(found.sentence))
    _vectors_caveat(run)
    left, right = st.columns(2, gap="large")
    if found.reached:
        with left:
            widgets.heading("The items that it lifts")
            columns = {"name": "Item", "users": "Users", "value": tables.Column("Adds", "+.3f")}
            tables.show(
                pickers.told_apart(found.items),
                columns | {"total": tables.Column("In all", "+.2f")},
                "lifted",
                "What passes through this entity into an item's score, on average and over all who get it.",
                opens=tables.Opens(["item"], _open_item),
                file=f"items lifted by {found.name}",
            )
        with right:
            widgets.heading("The recommendations that it drives")
            columns = {"user": "User", "name": "Item", "rank": "Rank", "value": tables.Column("Adds", "+.3f")}
            _explainable(
                run,
                pickers.told_apart(found.recommendations),
                columns,
                f"recommendations through {found.name}",
            )
    if len(leading):
        with left:
            widgets.heading("The entities that drive most")
            widgets.bars(
                signed_bars(leading.head(_BARS), _MEAN),
                "What an entity adds to a top-10 score on average, over a random "
                f"{leading['sampled'].iloc[0]:,} recommendations. A common entity takes part in many.",
            )


def _open_item(item: str) -> None:
    url.put(item=item, tab=None)
    st.rerun()


def _vectors_caveat(run: Run) -> None:
    if run.can("fact_vectors"):
        st.info(
            "In KGIN a fact counts through its entity's learned vector, also for a user with no item that "
            "has it. These values do not show that users follow the entity.",
            icon=":material/info:",
        )


def _explainable(run: Run, rows: pd.DataFrame, columns: Mapping[str, Any], file: str) -> None:
    """A table whose rows, each with a user and an item, open their explanations."""
    caption = "Click a heading to sort, and a row to open its explanation."
    tables.show(rows, columns, "audience", caption, opens=tables.to_explanation(run.name, "item"), file=file)


@cache.derived()
def _most_recommended(run: Run) -> list[str]:
    return list(most_recommended(run)["item"])


@cache.derived()
def _audience(run: Run, item: str) -> Audience:
    return run.audience(item)


@cache.derived()
def _leading_entities(run: Run) -> pd.DataFrame:
    return leading_entities(run)


@cache.derived()
def _influence(run: Run, entity: str) -> Influence:
    return run.influence(entity)
