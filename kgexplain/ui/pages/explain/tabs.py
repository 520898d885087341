"""The Explain page's views of a whole list, of a gap between two items, and of MKR's graph task."""

import pandas as pd
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.explain.result import Explanation
from kgexplain.ui.components import graph, pickers, selection, tables, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.explain.subject import Subject, popular_items
from kgexplain.ui.runtime import cache, frame, url
from kgexplain.viz import network, paths
from kgexplain.viz.shares import parts_by_item
from kgexplain.viz.waterfall import waterfall

WHY = "Why this item"


@frame.fragment
def whole_list(subject: Subject, k: int) -> None:
    explanations = [subject.explain(item) for item in subject.top(k)["item"]]
    _in_one_graph(subject, explanations, k)
    widgets.heading("Each in a sentence")
    rows = pd.DataFrame(
        {"rank": one.rank, "name": one.item_name, "why": one.sentence} for one in explanations
    )
    columns = {"rank": "Rank", "name": "Item", "why": "Why"}
    file = f"list of {subject.user or 'a visitor'}"
    tables.show(rows.reindex(columns=[*columns]), columns, "list", file=file, page_size=k)


def _in_one_graph(subject: Subject, explanations: list[Explanation], k: int) -> None:
    mixed = any(not path.steps for one in explanations for path in paths.leading(one))
    views = ["Strongest", "Graph paths only"] if mixed and any(e.graph_paths for e in explanations) else []
    view = widgets.heading_with_choice(f"The top {k} in one graph", views, "paths")
    shown = network.list_paths(explanations, graph_only=view == "Graph paths only")
    if not shown:
        st.info("No path leads from this user's history to these items.", icon=":material/info:")
        return
    if caveat := paths.caveat(explanations):
        st.warning(caveat, icon=":material/warning:")
    reading = "The path of each item's first reason, with a second where it comes close."
    reading += " A wider line moves a score more."
    if missing := len(explanations) - len({path.nodes[-1] for path in shown}):
        reading += f" Left out, for want of such a path: {count(missing, 'item')}."
    ranks = {one.item: one.rank for one in explanations}
    graph.show(network.path_network(subject.user, shown, ranks), reading, "list.graph")


def why_not(subject: Subject, item: str, k: int) -> None:
    run, listed = subject.run, list(subject.top(k)["item"])
    left, right = st.columns(2)
    with left:
        selection.choose_item(run, item, popular_items(run), "Why, or why not")
    with right:
        against = pickers.pick_one("Rather than", run.data.items, "rival", suggested=listed, optional=True)
    st.caption(f"Pick any item. With no second one, it is set against the cut-off of the top {k}.")
    contrast = run.why_not(subject.user, item, against, k, adding=subject.liked)
    st.subheader(f"{md(contrast.item.item_name)} against {md(contrast.rival.item_name)}", anchor=False)
    st.markdown(md(contrast.sentence))
    splits = {"By kind": sorted(contrast.parts, key=lambda part: -part.value)} | (
        {"By history item": contrast.by_history} if contrast.by_history else {}
    )
    split = widgets.heading_with_choice("What the gap is made of", list(splits), "gap")
    widgets.bars(
        waterfall([part for part in splits[split] if part.value], contrast.gap, "Gap in score"),
        f"Solid bars favour {md(contrast.item.item_name)}, and hatched bars {md(contrast.rival.item_name)}. "
        "Together they make the gap exactly.",
    )
    for column, side in zip(st.columns(2), (contrast.item, contrast.rival), strict=True):
        with column.container(border=True, height="stretch", vertical_alignment="distribute"):
            st.markdown(f"**{md(side.item_name)}:** {md(side.sentence)}")
            st.caption(md(side.shares))
            opening = {"item": side.item, "tab": WHY}
            st.button("Show its paths", f"open{side is contrast.item}", on_click=url.put, kwargs=opening)


def mkr_view(subject: Subject, item: str, k: int) -> None:
    own = subject.explain(item)
    widgets.heading("What comes through the entity")
    if size := sum(map(abs, own.totals.values())):
        share = abs(own.totals["entity"]) / size
        st.markdown(
            f"For {md(own.item_name)}, its entity's part is **{share:.0%}** of the three parts' total size."
        )
    widgets.chart(
        parts_by_item([subject.explain(one) for one in subject.top(k)["item"]]),
        "Each score of the list in its three exact parts. Parts to the left of zero lower it.",
        "mkr.parts",
    )
    widgets.heading(f"Facts that MKR predicts for {md(own.item_name)}")
    tails = _predicted_tails(subject.run, item)
    if tails.empty:
        st.caption("This item is the head of no fact.")
        return
    columns = {"relation": "Relation", "name": "Predicted", "score": "Belief", "stored": "In the graph"}
    tables.show(tails, columns, "tails", page_size=15)
    st.caption(
        "The graph task's best guesses for each relation. They show what it learned, and are not reasons."
    )


@cache.derived(entries=64)
def _predicted_tails(run: Run, item: str) -> pd.DataFrame:
    return run.predicted_tails(item)
