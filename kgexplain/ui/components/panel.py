"""One explanation on the page: its sentence, the item's facts, the path graph and the waterfall."""

from collections.abc import Sequence

import streamlit as st

from kgexplain.api.run import Run
from kgexplain.explain.result import Explanation
from kgexplain.ui.components import graph, stand_ins, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, frame
from kgexplain.viz import facts, network, paths, report, waterfall
from kgexplain.viz.figure import file_stem

PATHS = 8
_SPLITS = {
    "By reason": "The thin bars are the largest parts of the reason above them.",
    "By history item": "A bar is all that comes through one of the user's items.",
    "By intent": "A bar is all that comes through one intent.",
    "By fact": "A bar is all that comes through one of the item's facts, on a path or not.",
}


@cache.derived(entries=512)
def explanation_of(run: Run, user: str | None, item: str, liked: Sequence[str] = ()) -> Explanation:
    """`run.explain`, shared by all sessions. `liked` is the history of a new visitor, whose user is None."""
    return run.explain(user, item, PATHS, adding=liked)


def answer(explanation: Explanation) -> None:
    """The plain sentence, with the rank and the shares beneath."""
    st.markdown(f"##### {md(explanation.sentence)}", anchors=False)
    fidelity = explanation.fidelity
    st.caption(md(fidelity.beside(explanation.shares) if fidelity else explanation.shares))


@frame.fragment
def explanation_panel(run: Run, explanation: Explanation, suffix: str = "") -> None:
    """Fits a column of 550 px or more. `suffix` tells apart the address keys of two panels on one page."""
    with st.container(gap="xsmall"):
        title_row = st.container(horizontal=True, vertical_alignment="center", wrap=False)
        title_row.subheader(md(explanation.item_name), anchor=False)
        if len(explanation.facts):
            st.html(facts.facts_line(explanation.facts))
    with st.container(gap="xsmall", border=True):
        answer(explanation)
        stand_ins.offer(run, suffix)
    offers = paths.views(explanation)
    view = widgets.heading_with_choice(
        "The stand-in's paths" if run.fidelity else "Paths", list(offers), f"paths{suffix}"
    )
    shown = offers.get(view, [])
    if caveat := paths.caveat([explanation]):
        st.warning(caveat, icon=":material/warning:")
    if shown:
        drawing = network.path_network(explanation.user, shown, totals=explanation.totals)
        graph.show(drawing, paths.how_to_read(explanation, shown), f"graph{suffix}")
    else:
        st.caption("No path from this user's history enters the score.")

    splits = waterfall.splits(explanation)
    split = widgets.heading_with_choice("What the score is made of", list(splits), f"split{suffix}")
    meaning = _SPLITS[split] if len(splits) > 1 else ""
    widgets.bars(waterfall.waterfall(splits[split], explanation.score), f"{waterfall.ADDS_UP} {meaning}")
    if split == "By intent":
        widgets.intents_verdict(run)

    if shown:
        widgets.heading("The paths drawn above")
        st.html(paths.path_table(shown))
    with title_row:
        _download(run, explanation, view, split, suffix)


def _download(run: Run, explanation: Explanation, view: str, split: str, suffix: str) -> None:
    verdict = widgets.intents_finding(run)["verdict"]
    stem = file_stem(f"{explanation.item_name} for {explanation.user or 'a visitor'}")
    st.download_button(
        "Download",
        lambda: report.explanation_html(explanation, verdict, view, split, run.caption),
        file_name=f"{stem}.html",
        mime="text/html",
        key=f"download{suffix}",
        on_click="ignore",
        icon=":material/download:",
        help="This explanation, as it is shown, in one HTML file that opens offline.",
    )
