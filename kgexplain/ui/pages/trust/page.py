"""The Trust page: each audit finding's verdict, beside the evidence for one of them."""

from collections.abc import Callable
from functools import partial

import plotly.graph_objects as go
import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.api.run import Run
from kgexplain.audit import Audit
from kgexplain.audit.finding import SMALLEST_GAIN
from kgexplain.jobs import queue
from kgexplain.ui.components import controls, job_panel, selection, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import frame
from kgexplain.viz import audit as charts

_DOTS = "A dot is the mean, and its line the 95% interval."
_GAINS = (
    f"{_DOTS} It is measured on held-out rows. Blue is a clear gain: wholly right of zero, and at least "
    f"{SMALLEST_GAIN:.0%} of the accuracy."
)
_READINGS = {  # finding -> tab, how to read its chart
    "faithfulness": (
        "Faithfulness",
        "On the left, history items are removed; on the right, only they are kept. For faithful "
        "explanations the solid line lies below the others on the left, and above them on the right. Bands "
        "are 95% intervals.",
    ),
    "stand_in": (
        "Stand-in",
        "The history items that the stand-in names are removed (left) or kept (right), and the real model is "
        "asked again. The solid line should lie below the others on the left, and above on the right.",
    ),
    "intents": ("Intents", f"Each user's own β against another user's. {_GAINS}"),
    "paths": ("Paths", f"{_DOTS} Hubs are the best-connected 1% of nodes: a path through one says little."),
    "planted": (
        "Planted motives",
        "Simulated users, by the motive planted in them and the relation that the model weights most for "
        "them. Those on the diagonal were found.",
    ),
    "graph": ("Graph", f"The run against the same model on the best of three shuffled graphs. {_GAINS}"),
    "relations": ("Relations", f"The model was trained again with one relation's facts shuffled. {_GAINS}"),
    "seeds": ("Seeds", f"The model was trained again from other seeds. {_DOTS}"),
}


def render() -> None:
    frame.header("Trust", "When can this run's explanations be believed?")
    run = selection.run_bar()
    st.caption("**Backtest:** gains in accuracy are measured on held-out rows, without rules.")
    job = queue.latest("audit", run.name)  # first: if it ends while the page is drawn, it is still watched
    audit = run.last_audit()
    keys = [key for key in dict.fromkeys([*_READINGS, *audit.findings]) if key in audit.findings]
    if "planted" in keys and not run.data.notes.get("planted"):  # only simulated users have such motives
        keys.remove("planted")
    left, right = st.columns([5, 6], gap="large")
    with left:
        for key in keys:
            with st.container(gap="xsmall"):
                st.markdown(f"**{md(audit.findings[key]['question'])}**")
                widgets.verdict(audit.findings[key])
    with right:
        charted = [
            key for key in keys if key in _READINGS and set(audit.findings[key]["evidence"]) - {"fidelity"}
        ]
        if charted:
            controls.tabs({_READINGS[key][0]: partial(_evidence, run, audit, key) for key in charted})
        if not audit.complete:
            with st.container(border=True), frame.guarded():
                _offer_retraining(run, job)


def _evidence(run: Run, audit: Audit, key: str) -> None:
    relations, evidence = run.data.relations, audit.findings[key]["evidence"]
    names = dict(zip(relations.ids, relations.names, strict=True))
    figures: dict[str, Callable[..., go.Figure | str]] = {
        "faithfulness": charts.faithfulness_curves,
        "stand_in": charts.faithfulness_curves,
        "intents": charts.intent_gain,
        "paths": charts.path_measures,
        "planted": partial(charts.planted_against_found, relation_names=names),
        "graph": charts.graph_gains,
        "relations": charts.relation_gains,
        "seeds": charts.seed_agreement,
    }
    if isinstance(drawn := figures[key](evidence), str):
        widgets.bars(drawn, _READINGS[key][1])
    else:
        widgets.chart(drawn, _READINGS[key][1], f"trust.{key}")
    if key in ("faithfulness", "stand_in"):
        with st.container(horizontal=True):
            _metric(
                "Necessity", evidence["necessity"], "Leaves the top 10 without its three best history items"
            )
            _metric("Sufficiency", evidence["sufficiency"], "Stays in the top 10 with only those three")
        st.caption(f"Measured on {evidence['cases']:,} recommendations.")
    elif key == "intents":
        _metric("Top 10 changed", evidence["top10_changed"], "With another user's β")
    elif key == "planted":
        _metric("Motives found", evidence["recovered"], "Among all simulated users")


def _metric(name: str, interval: dict[str, float], meaning: str) -> None:
    with st.container(border=True, gap=None):
        st.metric(name, f"{interval['mean']:.0%}")
        st.caption(f"{meaning}. 95% interval {interval['low']:.0%} to {interval['high']:.0%}.")


def _offer_retraining(run: Run, job: queue.Job | None) -> None:
    st.markdown(
        "**Not checked yet:** Does the graph help? Which relations matter? Do the intents hold across seeds?"
    )
    if workspace.read_only():
        st.caption("These checks train the model again, which this read-only dashboard does not do.")
        return
    st.caption(
        f"These checks train the model again up to 13 times; one training took {run.info.seconds:,.1f} s. "
        "They go on if you leave the page, and the result is stored with the run."
    )
    if job and job.arguments["digest"] == run.info.digest and job.state != "done":
        job_panel.watch(job, job_panel.status)
        if job.state == "running" or job.resumable:
            return
    if st.button("Run the full audit", type="primary"):
        background.start_audit(run.info)
        st.rerun()
