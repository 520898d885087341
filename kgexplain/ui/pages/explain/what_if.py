"""The Explain page's what-if: edit the history or the intent weights, or let a counterfactual do it."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.data.vocab import Vocab
from kgexplain.errors import KgexplainError, UnsupportedError
from kgexplain.explain.counterfactual import LARGEST
from kgexplain.explain.scenario import Edits
from kgexplain.ui.components import controls, pickers, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.explain.subject import Subject, popular_items
from kgexplain.ui.runtime import cache, url
from kgexplain.viz.moves import describe_move, move_table

_SLIDERS = 8  # in view, for the user's largest weights
_RESET = dict.fromkeys(("without", "adding", "beta", "cause"))


def render(subject: Subject, item: str, k: int) -> None:
    run = subject.run
    if not run.can("what_if"):
        raise UnsupportedError(
            f"{run.info.model} cannot respond to a what-if: its scores are fixed by training and do not "
            "read the user's history. For the same reason it has no counterfactual. Choose another run."
        )
    counterfactual = st.container()
    edits = _edits(subject)
    is_edited = any(edits.values())
    if edits["without"] and not {*subject.history()["item"], *edits["adding"]} - {*edits["without"]}:
        raise UnsupportedError("No history is left, so there is nothing to rank from. Keep or add an item.")
    edits["adding"] = [*subject.liked, *edits["adding"]]
    after = run.explain(subject.user, item, 0, **edits) if is_edited else subject.explain(item)
    with counterfactual.container(border=True):
        _counterfactual(subject, item, k, edits, is_listed=after.rank is not None and after.rank <= k)
    if not is_edited:
        st.caption(
            "Change something to see the list re-rank, by an exact new forward pass without retraining."
        )
        return

    widgets.heading(f"The top {k} after the change")
    st.markdown(f"**{md(after.item_name)}** {describe_move(subject.explain(item).rank, after.rank)}.")
    moves = _moves(subject, k, edits)
    columns = {"rank": "Rank", "name": "Item", "was": "Was", "change": "Move"}
    table = move_table(moves.assign(name=subject.labels(moves["item"])), k, edits["without"])
    widgets.text_table(table, columns, numbers=["rank", "was"])
    st.caption(
        "This is an exact new forward pass, without retraining. ▲ marks places gained and ▼ places lost. "
        f"A removed item is {'ranked as if never had' if run.data.repeats else 'not recommended back'}."
    )


def _counterfactual(subject: Subject, item: str, k: int, edits: Edits, is_listed: bool) -> None:
    """The search starts from the user's own edits, and what it finds joins them under the key `cause`."""
    name, cause = md(subject.explain(item).item_name), url.get_all("cause")
    own = [one for one in edits["without"] if one not in (cause or ())]
    search = partial(_search, subject.run, subject.user, item, k, own, edits["adding"], edits["beta"])
    if cause is not None and cause == (search() or []):
        names = " · ".join(f"**{md(one)}**" for one in subject.labels(pd.Series(cause)))
        st.markdown(
            f"Without {count(len(cause), 'more item' if own else 'item')}, **{name}** leaves the top {k}: "
            f"{names}. This was verified by recomputing. None is spare, though a smaller set may exist."
            if cause
            else f"No set of up to {LARGEST} history items that was tried drops **{name}** from the top {k}."
        )
    elif not is_listed:
        edited = " after the change" * any(map(url.get_all, ("without", "adding", "beta")))
        st.markdown(f"**{name}** is not in the top {k}{edited}, so no history item holds it there.")
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Which history items keep **{name}** in the top {k}?", width="stretch")
            if st.button("Find a counterfactual", type="primary"):
                found = search() or []
                url.put(without=[*map(str, own), *found] or None, cause=found)
                st.rerun()


def _edits(subject: Subject) -> Edits:
    run, history = subject.run, subject.history()
    left, right = st.columns(2)
    with left:
        added = [one for one in url.get_all("adding") or () if one in run.data.items]
        ids = dict.fromkeys([*history["item"], *added])
        own = Vocab("history item", ids, subject.labels(pd.Series([*ids])))
        without = pickers.pick_many("Remove from the history", own, "without")
    with right:
        adding = pickers.pick_many(
            "Add to the history", run.data.items, "adding", suggested=popular_items(run)
        )
    by_hand = run.can("edit_intents") and url.get_all("beta") is not None
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        if run.can("edit_intents"):
            controls.show_toggle(
                "Set the intent weights", "by_hand", by_hand, lambda on: url.put(beta=[] if on else None)
            )
        st.button(
            "Reset",
            icon=":material/undo:",
            disabled=not (without or adding or by_hand),
            on_click=url.put,
            kwargs=_RESET,
        )
    return Edits(without=without, adding=adding, beta=_weights(subject) if by_hand else None)


def _weights(subject: Subject) -> list[float]:
    """The address holds the moved sliders, such as "2:0.5". The others keep their unrounded weights."""
    own, moved = subject.beta(), dict(one.partition(":")[::2] for one in url.get_all("beta") or ())
    try:
        weights = [min(max(0.0, float(moved.get(str(n), mine))), 1.0) for n, mine in enumerate(own, 1)]
    except ValueError as error:
        raise KgexplainError("The intent weights in this link are not numbers.") from error

    def move(number: int, weight: float) -> None:
        url.put(beta=[f"{n}:{value}" for n, value in (moved | {str(number): str(weight)}).items()])

    def sliders(places: Iterable[int]) -> None:
        with st.grid(4, min_column_width=170, vertical_alignment="bottom"):
            for place in places:
                name, number = md(own.index[place]), place + 1
                controls.show_slider(
                    name, f"beta{number}", round(weights[place], 2), partial(move, number), max_value=1.0
                )

    order = np.argsort(-own.to_numpy(), kind="stable").tolist()
    sliders(order[:_SLIDERS])
    if others := sorted(order[_SLIDERS:]):
        with st.expander(f"The other {count(len(others), 'intent')}"):
            sliders(others)
    st.caption("The weights start at the user's own β, and are scaled to sum to 1.")
    widgets.intents_verdict(subject.run, brief=True)
    return weights


def _moves(subject: Subject, k: int, edits: Edits) -> pd.DataFrame:
    if subject.user is not None:
        return subject.run.what_if(subject.user, k, **edits)
    everything = len(subject.run.data.items)  # a visitor has no stored list to start from, so join two
    before, after = subject.top(everything), subject.run.recommend(None, everything, **edits)
    both = after.merge(before.rename(columns={"rank": "was"}), "outer", on=["item", "name"])
    both = both.astype({"rank": "Int64", "was": "Int64"})
    return both[((both["rank"] <= k) | (both["was"] <= k)).fillna(False)].sort_values("rank")


@cache.derived(entries=128, spinner="Searching")
def _search(
    run: Run,
    user: str | None,
    item: str,
    k: int,
    without: Sequence[object],
    adding: Sequence[object],
    beta: Sequence[float] | None,
) -> list[str] | None:
    return run.counterfactual(user, item, k, without=without, adding=adding, beta=beta)
