"""The Studies page: run a grid of settings in the background, and read its results as they come in."""

import streamlit as st

from kgexplain.api import background, deleting
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store
from kgexplain.training.studies import store
from kgexplain.training.studies.results import StudyResult
from kgexplain.ui.components import confirm, job_panel, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.studies import study_form
from kgexplain.ui.runtime import frame, navigation
from kgexplain.viz.studies import study_chart
from kgexplain.viz.study_tables import best_sentence, summary_table

_TAB, _CHOSEN = "studies.tab", "studies.chosen"
_METRICS = {
    "graph_rmse": "Lower is better, but shorter vectors lower it too: check it against tail\\_auc.",
    "tail_auc": "This is the chance that a held-out fact's true tail outscores a random entity.",
    "intent_dcor": "This is how alike two intents are: 0 is independent, 1 is the same.",
    "seconds": "This is the time of a trial, on one thread.",
}


def render() -> None:
    frame.header("Studies", "Which settings matter on your data, and do the papers' claims hold there?")
    if frame.read_only():
        _results()
        return
    if started := st.session_state.pop("studies.started", None):
        st.session_state.update({_TAB: "Results", _CHOSEN: started})
    elif _TAB not in st.session_state and not store.study_names():
        st.session_state[_TAB] = "New study"
    frame.tabs({"Results": _results, "New study": _new_study}, key=_TAB)


def _new_study() -> None:
    if study := study_form.choose_study():
        st.session_state["studies.started"] = background.start_study(study).name
        st.rerun()


def _results() -> None:
    if not (names := store.study_names()):
        st.info("No study has been run yet.", icon=":material/science:")
        return
    all_jobs = queue.list_jobs()
    running = [
        job.name for job in all_jobs if (job.kind, job.state) == ("study", "running") and job.name in names
    ]
    if st.session_state.get(_CHOSEN) not in names:
        st.session_state[_CHOSEN] = [*running, *names][0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Study", names, key=_CHOSEN, width=420)
        confirm.delete_button(deleting.delete_study, name)

    if name in running:
        job = next(job for job in all_jobs if (job.kind, job.name, job.state) == ("study", name, "running"))
        job_panel.watch(job, lambda latest: _study(store.load_study(name), latest))
        return
    result = store.load_study(name)
    _study(result, next((job for job in all_jobs if (job.kind, job.name) == ("study", name)), None))
    best = name, result.best and result.best.key  # a run kept before the study grew may not be its best
    _best(
        result,
        next((j for j in all_jobs if (j.arguments.get("study"), j.arguments.get("trial")) == best), None),
    )


def _study(result: StudyResult, job: Job | None) -> None:
    study = result.study
    st.subheader(md(f"{study.title}, on {study.dataset}"), anchor=False)
    claim = f"**The paper's claim:** {md(study.claim)} " if study.claim else ""
    st.markdown(f"{claim}:gray[{md(result.status)}.]")
    if job and (job.state == "running" or (job.resumable and not result.complete)):
        job_panel.status(job)
    elif not result.complete and not frame.read_only() and st.button("Run the remaining trials"):
        background.start_study(study)
        st.rerun()

    if any(outcome.error is None for _, outcome in result.finished):
        _charts(result)
    failed = result.trials.dropna(subset="error")
    if len(failed):
        st.markdown("**Failed trials**, which the means leave out")
        columns = {"series": "Series"} | ({"x": study.axis} if study.axis else {})
        widgets.table(failed, columns | {"seed": "Seed", "error": "What went wrong"})


def _charts(result: StudyResult) -> None:
    study, metric = result.study, None
    left, right = st.columns([4, 5], gap="large")
    with right:
        if not study.budget:
            metric = st.selectbox("Metric", [*result.metrics, "seconds"], key=f"studies.metric.{study.name}")
        table = summary_table(result, metric)
        columns: dict[str, object] = {column: column for column in table}
        if "series" in table:  # sized by itself, the column cuts off its longest names
            width = 30 + 6 * max(map(len, ["series", *table["series"]]))
            columns["series"] = st.column_config.TextColumn(width=width)
        widgets.table(table, columns, key=f"studies.table.{study.name}", height="content")
        st.caption(
            "The best trials by validation. Test rows play no part in the choice."
            if study.budget
            else "A change is measured seed by seed. If it is smaller than its ±, it may be chance."
        )
    if study.budget:
        how = "Each dot is one choice of settings, and the first is the defaults. Higher is better."
    else:
        bars = "bars are 95% intervals" if study.seeds > 1 else "one seed gives no interval"
        meaning = _METRICS.get(metric or "", f"Higher is better; measured on {study.measured_on} rows.")
        how = f"Each point is a mean over the seeds, and {bars}. {meaning}"
    with left:
        widgets.chart(study_chart(result, metric), how, "studies.chart")


def _best(result: StudyResult, job: Job | None) -> None:
    if not (sentence := best_sentence(result)):
        return
    with st.container(border=True):
        st.markdown(md(sentence))
        if job:
            job_panel.watch(job, job_panel.status)
        if frame.read_only() or (job and job.state == "running"):
            return
        with st.container(horizontal=True, vertical_alignment="bottom"):
            suggested = run_store.free_name(run_store.default_name(result.study.name, "best"))
            name = st.text_input("Run name", placeholder=suggested, key="studies.keep", width=420).strip()
            keep = st.button("Keep it as a run")
            if job and job.made and st.button(f"Explain {md(job.name)}", type="primary"):
                navigation.jump("explain", run=job.name)
        if keep:
            background.start_keeping(result.study.name, name or None)
            st.rerun()
