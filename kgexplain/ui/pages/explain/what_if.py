"""The Explain page's what-if: edit the history or the intent weights, or let a counterfactual do it."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.explain.counterfactual import LARGEST
from kgexplain.explain.scenario import Edits
from kgexplain.ui.components import pickers, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.explain.subject import Subject, popular_items
from kgexplain.ui.runtime import cache, frame
from kgexplain.viz.moves import describe_move, move_table


@frame.fragment
def render(subject: Subject, item: str, k: int) -> None:
    run = subject.run
    if not run.can("what_if"):
        raise UnsupportedError(
            f"{run.info.model} cannot respond to a what-if: its scores are fixed by training and do not "
            "read the user's history. For the same reason it has no counterfactual. Choose another run."
        )
    with st.container(border=True):
        _counterfactual(subject, item, k)
    edits = _edits(subject)
    if not (edits["without"] or edits["adding"] or edits["beta"]):
        st.caption(
            "Change something to see the list re-rank, by an exact new forward pass without retraining."
        )
        return

    edits["adding"] = [*subject.liked, *edits["adding"]]
    moves = _moves(subject, k, edits)
    widgets.heading(f"The top {k} after the change")
    before, after = subject.explain(item), run.explain(subject.user, item, 0, **edits)
    st.markdown(f"**{md(before.item_name)}** {describe_move(before.rank, after.rank)}.")
    columns = {"rank": "Rank", "name": "Item", "was": "Was", "change": "Move"}
    widgets.text_table(move_table(moves, k), columns, numbers=["rank", "was"])
    st.caption(
        "This is an exact new forward pass, without retraining. ▲ marks places gained and ▼ places lost. "
        "A removed item is not recommended back."
    )


def _counterfactual(subject: Subject, item: str, k: int) -> None:
    own, asked = subject.explain(item), "what_if.asked"
    name, question = md(own.item_name), (subject.key, item, k)
    if own.rank is None or own.rank > k:
        st.markdown(f"**{name}** is not in the top {k}, so no history item holds it there.")
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"Which history items keep **{name}** in the top {k}?", width="stretch")
        if st.button("Find a counterfactual", type="primary"):
            st.session_state[asked] = question
            if found := _search(subject.run, subject.user, item, k, subject.liked):
                _reset(subject, without=found)
    if st.session_state.get(asked) != question:
        return
    if found := _search(subject.run, subject.user, item, k, subject.liked):
        names = " · ".join(f"**{md(subject.run.data.items.name(one))}**" for one in found)
        st.markdown(
            f"Without {count(len(found), 'item')} it leaves the top {k}: {names}. This was verified by "
            "recomputing. None of them is spare, though a smaller set may exist."
        )
    else:
        st.markdown(
            f"None found: no set of up to {LARGEST} history items that was tried drops it from the top {k}."
        )


def _edits(subject: Subject) -> Edits:
    run, history = subject.run, subject.history()
    names = pickers.distinct_names(history["item"], history["name"])
    left, right = st.columns(2)
    without = left.multiselect(
        "Remove from the history",
        list(names),
        format_func=lambda id_: names.get(id_, id_),
        key=_key(subject, "without"),
        placeholder="Type a name",
        filter_mode="contains",
        select_all=False,
        wrap=True,
    )
    with right:
        adding = pickers.pick_many(
            "Add to the history", run.data.items, _key(subject, "adding"), suggested=popular_items(run)
        )
    by_hand = run.can("intents") and st.toggle("Set the intent weights", key=_key(subject, "by_hand"))
    return Edits(without=without, adding=adding, beta=_weights(subject) if by_hand else None)


def _weights(subject: Subject) -> list[float]:
    columns, weights = st.columns(4), []
    for place, (name, own) in enumerate(subject.beta().items()):
        start = round(own, 2)
        moved = columns[place % 4].slider(md(name), 0.0, 1.0, start, 0.01, key=_key(subject, f"beta{place}"))
        weights.append(own if moved == start else moved)  # an untouched slider keeps the unrounded weight
    st.caption("The weights start at the user's own β, and are scaled to sum to 1.")
    widgets.intents_verdict(subject.run)
    return weights


def _moves(subject: Subject, k: int, edits: Edits) -> pd.DataFrame:
    if subject.user is not None:
        return subject.run.what_if(subject.user, k, **edits)
    everything = len(subject.run.data.items)  # a visitor has no stored list to start from, so join two
    before, after = subject.top(everything), subject.run.recommend(None, everything, **edits)
    both = after.merge(before.rename(columns={"rank": "was"}), "outer", on=["item", "name"])
    both = both.astype({"rank": "Int64", "was": "Int64"})
    return both[((both["rank"] <= k) | (both["was"] <= k)).fillna(False)].sort_values("rank")


def _reset(subject: Subject, without: list[str]) -> None:
    for name, value in {"without": list(without), "adding": [], "by_hand": False}.items():
        st.session_state[_key(subject, name)] = value


def _key(subject: Subject, name: str) -> str:
    return f"what_if.{name}{subject.key}"


@cache.derived(entries=128, spinner="Searching")
def _search(run: Run, user: str | None, item: str, k: int, liked: Sequence[str]) -> list[str] | None:
    return run.counterfactual(user, item, k, adding=liked)
