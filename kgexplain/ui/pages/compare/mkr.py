"""MKR's own view: the share that comes through the entity, and its predicted tails."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgexplain.analysis.audience import most_recommended
from kgexplain.analysis.comparison import Comparison
from kgexplain.analysis.entity_share import EntityShare
from kgexplain.api.run import Run
from kgexplain.ui.components import selection, tables, widgets
from kgexplain.ui.pages.compare.shared import choose_among, runs_in
from kgexplain.ui.runtime import cache
from kgexplain.viz.bars import signed_bars
from kgexplain.viz.comparison import shares_figure
from kgexplain.viz.palette import kind_colour


def inside(comparison: Comparison) -> None:
    run = choose_among(
        "MKR run", "inside", [run for run in runs_in(comparison) if "graph_rmse" in run.metrics]
    )
    left, right = st.columns(2, gap="large")
    with left:
        widgets.heading("Through the entity")
        found, parts, spread = _share(run)
        st.markdown(
            f"**{found.share:.0%}** of MKR's top-10 scores comes through the item's entity. Clicks train "
            "that vector too, so only the audit on the Trust page can show that the facts help."
        )
        sampled = len(found.shares)
        basis = f"a random {sampled:,} of" if sampled < found.recommendations else "all"
        widgets.bars(
            parts,
            f"A score's three parts, averaged over {basis} {found.recommendations:,} recommendations.",
        )
        widgets.chart(
            spread, "A share is the part's size among the three, signs aside.", "compare.mkr.spread"
        )
    with right:
        widgets.heading("Predicted tails")
        popular = list(most_recommended(run)["item"])
        tails = _tails(run, selection.choose_item(run, popular[0], popular))
        if tails.empty:
            st.info("This item has no facts in the graph.")
            return
        columns = {
            "relation": "Relation",
            "name": "Predicted tail",
            "score": "Score",
            "stored": "Stored fact",
        }
        tables.show(tails, columns, "tails", page_size=15)
        st.caption(
            f"What MKR's graph task guesses for each of the item's relations; {tails['stored'].sum()} of "
            f"these {len(tails)} guesses are stored facts. They enter no recommendation's score."
        )


@cache.derived()
def _share(run: Run) -> tuple[EntityShare, str, go.Figure]:
    found = run.entity_share()
    colours = [kind_colour(kind) for kind in found.parts["kind"]]
    parts = signed_bars(found.parts.rename(columns={"mean": "value"}), "Mean part of the score", colours)
    return found, parts, shares_figure(found.shares, kind_colour("entity"))


@cache.derived(entries=64)
def _tails(run: Run, item: str) -> pd.DataFrame:
    return run.predicted_tails(item)
