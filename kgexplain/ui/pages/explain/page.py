"""The Explain page: one user's list, the questions about it, and what the model knows of the user."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import controls, panel, pickers, selection, tables, viewing, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.explain import tabs, what_if
from kgexplain.ui.pages.explain.subject import Subject, popular_items
from kgexplain.ui.runtime import url
from kgexplain.viz.intents import beta_bars

_LENGTHS = ("10", "20")


def render() -> None:
    viewing.header("Explain", "Why was this item recommended to this user?")
    if (subject := _choose_subject()) is None:
        st.info(
            "Pick a few items that the visitor likes. Nothing is stored or retrained.",
            icon=":material/person_add:",
        )
        return
    with st.container(key="explain"):  # style.css puts the third beneath the first, where there is room
        ranking, answer, context = st.container(), st.container(), st.container()
    with ranking:
        k = int(widgets.heading_with_choice("Recommended", _LENGTHS, "k"))
        top = subject.top(k)
        item = url.get("item") or next(iter(top["item"]), None)
        _ranking(
            top.assign(name=subject.labels(top["item"])), item, is_cold=not subject.history()["liked"].any()
        )
    with context:
        if subject.run.can("intents"):
            _beta(subject)
        _history(subject)
    with answer:
        if item is None:
            raise UnsupportedError(f"{_why_empty(subject.run)}, so nothing is left to recommend.")
        if url.get("item"):
            selection.known("item", subject.run.data.items, item)
        controls.tabs(_questions(subject, item, k))


def _choose_subject() -> Subject | None:
    first, second, third, fourth = st.container(key="bar").columns(
        [2, 3, 5, 1.6], vertical_alignment="bottom"
    )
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
        user, liked = None, []
        if visiting:
            liked = pickers.pick_many("Likes", run.data.items, "likes", suggested=popular_items(run))
        else:
            user = selection.choose_user(run)
    subject = Subject(viewing.apply(run), user, selection.all_known("likes", run.data.items, liked))
    return subject if user or liked else None


def _why_empty(run: Run) -> str:
    if run.rules:
        return "The rules leave this user no item"
    return (
        "This user has every item already" if run.info.verified else "The imported model lists no item here"
    )


def _questions(subject: Subject, item: str, k: int) -> dict[str, Callable[[], None]]:
    questions = {
        tabs.WHY: lambda: panel.explanation_panel(subject.run, subject.explain(item)),
        "Whole list": lambda: tabs.whole_list(subject, k),
        "What if": lambda: what_if.render(subject, item, k),
        "Why not": lambda: tabs.why_not(subject, item, k),
    }
    if (own := subject.run.exact).can("graph_task"):
        questions["MKR's view"] = lambda: tabs.mkr_view(replace(subject, run=own), item, k)
    return questions


def _ranking(top: pd.DataFrame, item: str | None, is_cold: bool) -> None:
    if is_cold:
        basis = "".join(f": it goes by “{note}”" for note in top["note"].dropna()[:1])
        st.info(
            f"This user has liked nothing yet, so the list is not personal{basis}.",
            icon=":material/person_add:",
        )
    labels = {
        row["item"]: f"**{row['rank']}**&ensp;{md(row['name'])}"
        + f" :gray-badge[{row['note']}]" * (pd.notna(row["note"]) and not is_cold)
        + " :green-badge[✓ hit]" * row.get("hit", False)
        for row in top.to_dict("records")
    }
    with st.container(key="ranking"):
        controls.radio(
            "Recommended items", "item", labels, item, label_visibility="collapsed", width="stretch"
        )


def _beta(subject: Subject) -> None:
    widgets.heading("Intents (β)")
    widgets.bars(beta_bars(subject.beta()), "The intents that the model weighs most for this user.")
    widgets.intents_verdict(subject.run, brief=True)


def _history(subject: Subject) -> None:
    history = subject.history()
    disliked = int((~history["liked"]).sum())
    widgets.heading(f"History: {count(len(history), 'item')}" + f", {disliked:,} disliked" * bool(disliked))
    if history.empty:
        return
    optional = {"rating": tables.Column("Rating", "g"), "count": "Times", "last": "Last"}
    tells = history.reindex(columns=[*optional]).assign(
        count=lambda own: own["count"].where(own["count"] > 1)
    )
    columns = {"name": "Item"} | {name: one for name, one in optional.items() if tells[name].notna().any()}
    history = history.assign(name=subject.labels(history["item"]))
    marked = history.assign(name=history["name"].where(history["liked"], history["name"] + " (disliked)"))
    file = f"history of {subject.user or 'a visitor'}"
    tables.show(marked, columns, "history", file=file, page_size=12)
