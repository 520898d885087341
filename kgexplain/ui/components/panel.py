"""One explanation on the page: its sentence, path graph, waterfall and table of paths."""

from collections.abc import Sequence

import streamlit as st

from kgexplain.api.run import Run
from kgexplain.explain.result import Explanation
from kgexplain.ui.components import graph, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, frame
from kgexplain.viz import network, paths, report, waterfall
from kgexplain.viz.figure import file_stem

PATHS = 8
_SPLITS = {
    "By reason": "Blue is graph paths, orange is items liked together, and grey is on no path.",
    "By history item": "A bar is all that comes through one of the user's items.",
    "By intent": "A bar is all that comes through one intent.",
    "By fact": "A bar is all that comes through one of the item's facts, on a path or not.",
}


@cache.derived(entries=512)
def explanation_of(run: Run, user: str | None, item: str, liked: Sequence[str] = ()) -> Explanation:
    """`run.explain`, shared by all sessions. `liked` is the history of a new visitor, whose user is None."""
    return run.explain(user, item, PATHS, adding=liked)


@frame.fragment
def explanation_panel(run: Run, explanation: Explanation, suffix: str = "") -> None:
    """Fits a column of 550 px or more. `suffix` tells apart the address keys of two panels on one page."""
    title_row = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    title_row.subheader(md(explanation.item_name), anchor=False)
    st.markdown(md(explanation.sentence))
    offers = paths.views(explanation)
    title = "Supporting evidence" if paths.is_evidence(explanation.paths) else "Paths"
    view = widgets.heading_with_choice(title, list(offers), f"paths{suffix}")
    shown = offers.get(view, [])
    if caveat := paths.caveat([explanation]):
        st.warning(caveat, icon=":material/warning:")
    if shown:
        drawing = network.path_network(explanation.user, shown)
        graph.show(drawing, paths.how_to_read(explanation, shown), f"graph{suffix}")
    else:
        st.caption("No path leads from this user's history to the item.")

    splits = waterfall.splits(explanation)
    split = widgets.heading_with_choice("What the score is made of", list(splits), f"split{suffix}")
    colours = _SPLITS[split] if len(splits) > 1 else ""
    widgets.bars(waterfall.waterfall(splits[split], explanation.score), f"{waterfall.ADDS_UP} {colours}")
    if split == "By intent":
        widgets.intents_verdict(run)

    if shown:
        widgets.heading("The paths drawn above")
        st.html(paths.path_table(shown))
    with title_row:
        _download(run, explanation, view, split, suffix)


def _download(run: Run, explanation: Explanation, view: str, split: str, suffix: str) -> None:
    verdict = run.last_audit().findings["intents"]["verdict"]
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
