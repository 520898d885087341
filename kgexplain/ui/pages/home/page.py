"""The Home page: what this is, an example, and the datasets and runs at hand."""

import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.data.sources.demo import DEMO
from kgexplain.data.store import DatasetInfo
from kgexplain.runs import store as run_store
from kgexplain.ui.components import example, panel, selection, tables, viewing, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.runtime import cache, first_start, frame, navigation

_GUIDE = {
    "explain": "One user's list: paths, exact parts, what-if and why-not.",
    "trust": "Whether the graph, the intents and the explanations hold up.",
    "compare": "Which run is better, for whom, and what drives each.",
    "data": "Bring your own interactions, with or without a graph.",
}


def render() -> None:
    st.title("Why was this item recommended?", anchor=False)
    st.markdown(
        "kgexplain trains knowledge-graph recommenders (MKR, KGIN and its own `kgin-grounded`) and splits "
        "each score exactly into its reasons. A path is shown as a reason only if it moved the score."
    )
    with st.container(border=True, gap="xsmall"), frame.guarded():
        _example()
    for column, (path, purpose) in zip(st.columns(len(_GUIDE)), _GUIDE.items(), strict=True):
        with column.container(border=True, height="stretch", gap="xsmall"):
            navigation.link(path, f"**{path.title()}**")
            st.caption(purpose)

    widgets.heading("Datasets and runs")
    for problem in [*cache.broken_datasets().values(), *cache.broken_runs().values()]:
        st.warning(md(problem), icon=":material/warning:")
    datasets = cache.datasets()
    for info in datasets:
        with st.container(border=True):
            _dataset(info)
    if not workspace.read_only() and DEMO not in [info.name for info in datasets]:
        st.button("Add the film demo", on_click=first_start.request, icon=":material/movie:")


def _example() -> None:
    if (info := selection.default_run()) is None:
        st.markdown("No model has been trained yet.")
        navigation.link("train", "Train one")
        return
    run = cache.run(info.name)
    user = example.telling_user(run)
    st.caption(f"An example from the run {md(run.name)}, in today's view")
    for item in run.recommend(user, 1)["item"]:
        explanation = panel.explanation_of(run, user, item)
        st.subheader(f"Why {md(explanation.item_name)}?", anchor=False)
        panel.answer(explanation)
    with st.container(horizontal=True):
        if st.button("Open this example", type="primary", icon=":material/route:"):
            navigation.jump("explain", **viewing.keys_of(run), user=user, likes=None, item=None)
        if run.can("what_if") and st.button("Try it as a new visitor", icon=":material/person_add:"):
            navigation.jump("explain", run=run.name, likes=[], item=None)


def _dataset(info: DatasetInfo) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        nouns = {"users": "user", "items": "item", "interactions": "interaction", "triples": "fact"}
        st.markdown(
            f"**{md(info.name)}**  \n" + " · ".join(count(info.counts[k], n) for k, n in nouns.items())
        )
        for note in filter(None, map(info.notes.get, ("about", "credit"))):
            st.caption(md(note))
    with right:
        if not (runs := selection.runs_of(info.name)):
            st.caption("No model has been trained on it yet.")
            return
        rows = pd.DataFrame(
            {
                "run": run.name,
                "model": run.model,
                "accuracy": _accuracy(run),
                "created": run.created[:10],
            }
            for run in runs
        )
        columns = {
            "run": "Run",
            "model": "Model",
            "accuracy": "Accuracy in the backtest",
            "created": "Trained",
        }
        opens = tables.Opens(["run"], lambda run: navigation.jump("explain", run=run))
        tables.show(rows, columns, f"runs.{info.name}", opens=opens)


def _accuracy(run: run_store.RunInfo) -> str:
    metric = "auc" if run.config["protocol"] == "ctr" else "ndcg@20"
    if metric not in run.metrics:
        return "not measured"
    earlier = ", on earlier data" * selection.is_outdated(run)
    return f"{metric.upper()} {run.metrics[metric]:.3f}{earlier}" + ", unverified" * (not run.verified)
