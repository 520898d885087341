"""The Explain page: one user's list on the left, and the questions about it on the right."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import controls, panel, pickers, selection, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.explain import tabs, what_if
from kgexplain.ui.pages.explain.subject import Subject, popular_items
from kgexplain.ui.runtime import frame, url
from kgexplain.viz.intents import beta_bars

_LENGTHS = ("10", "20")
_MOST_HISTORY = 200


def render() -> None:
    frame.header("Explain", "Why was this item recommended to this user?")
    if (subject := _choose_subject()) is None:
        st.info(
            "Pick a few items that the visitor likes. Nothing is stored or retrained.",
            icon=":material/person_add:",
        )
        return
    left, right = st.columns([3, 7], gap="large")
    with left:
        k = int(widgets.heading_with_choice("Recommended", _LENGTHS, "k"))
        top = subject.top(k)
        item = url.get("item") or next(iter(top["item"]), None)
        _ranking(top, item)
        if subject.run.can("intents"):
            _beta(subject)
        _history(subject)
    with right:
        if item is None:
            raise UnsupportedError("This user has every item already, so nothing is left to recommend.")
        if url.get("item"):
            selection.known("item", subject.run.data.items, item)
        controls.tabs(_questions(subject, item, k))


def _choose_subject() -> Subject | None:
    first, second, third, fourth = st.columns([2, 3, 5, 1.6], vertical_alignment="bottom")
    with first:
        dataset = selection.choose_dataset()
    with second:
        run = selection.choose_run(dataset)
    with fourth:
        visiting = controls.show_toggle(
            "New visitor",
            "visitor",
            url.get_all("likes") is not None,
            lambda on: url.put(likes=[] if on else None),
        )
    with third:
        if not visiting:
            return Subject(run, selection.choose_user(run))
        liked = pickers.pick_many("Likes", run.data.items, "likes", suggested=popular_items(run))
    return Subject(run, None, selection.all_known("likes", run.data.items, liked)) if liked else None


def _questions(subject: Subject, item: str, k: int) -> dict[str, Callable[[], None]]:
    questions = {
        tabs.WHY: lambda: panel.explanation_panel(subject.run, subject.explain(item)),
        "Whole list": lambda: tabs.whole_list(subject, k),
        "What if": lambda: what_if.render(subject, item, k),
        "Why not": lambda: tabs.why_not(subject, item, k),
    }
    if subject.run.can("graph_task"):
        questions["MKR's view"] = lambda: tabs.mkr_view(subject, item, k)
    return questions


def _ranking(top: pd.DataFrame, item: str | None) -> None:
    top = top.assign(hit=top.get("hit", False))
    labels = {
        id_: f"**{rank}**&ensp;{md(name)}{' :green-badge[✓ hit]' * hit}"
        for id_, rank, name, hit in top[["item", "rank", "name", "hit"]].to_numpy()
    }
    with st.container(key="ranking"):
        controls.radio(
            "Recommended items", "item", labels, item, label_visibility="collapsed", width="stretch"
        )
    hits = " A hit is an item that the user did go on to have, held out from training." * bool(
        top["hit"].any()
    )
    st.caption(f"Click an item to explain it.{hits}")


def _beta(subject: Subject) -> None:
    widgets.heading("Intents (β)")
    reading = "How much weight the model gives each intent for this user. The bars sum to 100%."
    widgets.bars(beta_bars(subject.beta()), reading)
    widgets.intents_verdict(subject.run)


def _history(subject: Subject) -> None:
    history = subject.history()
    widgets.heading(f"History: {count(len(history), 'item')}")
    heading = "Picked" if subject.user is None else "Most popular first"
    with st.container(height=380 if len(history) > 12 else "content", border=False):
        widgets.text_table(history.head(_MOST_HISTORY), {"name": heading})
    if len(history) > _MOST_HISTORY:
        st.caption(f"The first {_MOST_HISTORY} are listed. The What if tab searches them all.")
