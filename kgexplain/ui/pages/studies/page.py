"""The Studies page: run a grid of settings in the background, and read its results as they come in."""

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background, deleting
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store
from kgexplain.training.studies import store
from kgexplain.training.studies.results import StudyResult
from kgexplain.ui.components import confirm, controls, job_panel, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.studies import study_form
from kgexplain.ui.runtime import cache, frame, navigation, url
from kgexplain.viz.studies import study_chart
from kgexplain.viz.study_tables import best_sentence, summary_table

_METRICS = {
    "graph_rmse": "Lower is better, but shorter vectors lower it too: check it against tail\\_auc.",
    "tail_auc": "This is the chance that a held-out fact's true tail outscores a random entity.",
    "intent_dcor": "This is how alike two intents are: 0 is independent, 1 is the same.",
    "seconds": "This is the time of a trial, on one thread.",
}


def render() -> None:
    frame.header("Studies", "Which settings matter on your data, and do the papers' claims hold there?")
    if workspace.read_only():
        _results()
        return
    controls.tabs(
        {"Results": _results, "New study": _new_study}, default=None if store.study_names() else "New study"
    )


def _new_study() -> None:
    if study := study_form.choose_study():
        url.put(tab="Results", study=background.start_study(study).name)
        st.rerun()


def _results() -> None:
    if not (names := store.study_names()):
        st.info("No study has been run yet.", icon=":material/science:")
        return
    running = [job.name for job in queue.list_jobs() if (job.kind, job.state) == ("study", "running")]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.select("Study", "study", names, next(iter(running), None), width=420)
        confirm.delete_button(deleting.delete_study, name)
    if (job := queue.latest("study", name)) and job.state == "running":
        job_panel.watch(job, lambda latest: _study(store.load_study(name), latest))
    else:
        _study(result := store.load_study(name), job)
        _best(result)


def _study(result: StudyResult, job: Job | None) -> None:
    study = result.study
    current = any(
        (data.name, data.fingerprint) == (study.dataset, study.fingerprint) for data in cache.datasets()
    )
    st.subheader(
        md(f"{study.title}, on {'an earlier version of ' * (not current)}{study.dataset}"), anchor=False
    )
    claim = f"**The paper's claim:** {md(study.claim)} " if study.claim else ""
    st.markdown(f"{claim}:gray[{md(result.status)}.]")
    unfinished = job and job.state != "done" and (job.state == "running" or not result.complete)
    if job and unfinished:
        job_panel.status(job)
    if (
        not (result.complete or unfinished)
        and not workspace.read_only()
        and st.button("Run the remaining trials")
    ):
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
            metric = controls.select("Metric", "metric", [*result.metrics, "seconds"])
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


def _best(result: StudyResult) -> None:
    """Only a run of the best trial as it is now counts as kept: the study may have grown since."""
    if (best := result.best) is None or not (sentence := best_sentence(result)):
        return
    study = result.study
    wanted = study.dataset, study.fingerprint, best.point.model, best.seed
    # The job before the runs: if it ends between the two, it is still watched.
    job = next((job for job in queue.list_jobs() if job.arguments.get("trial") == best.key), None)
    alike = [run for run in cache.runs() if (run.dataset, run.fingerprint, run.model, run.seed) == wanted]
    kept = [run for run in alike if best.point.settings.items() <= run.config.items()]
    with st.container(border=True):
        st.markdown(md(sentence))
        if kept:
            st.caption(f"It is saved as the run {md(kept[0].name)}.")
            if st.button(f"Explain {md(kept[0].name)}", type="primary"):
                navigation.jump("explain", dataset=study.dataset, run=kept[0].name)
            return
        if job and job.state != "done":
            job_panel.watch(job, job_panel.status)
        if workspace.read_only() or (job and job.state == "running"):
            return
        with st.container(horizontal=True, vertical_alignment="bottom"):
            suggested = run_store.free_name(run_store.default_name(study.name, "best"))
            name = controls.text("Run name", "keep", placeholder=suggested, width=420).strip()
            keep = st.button("Keep it as a run")
        if keep:
            background.start_keeping(study.name, name or None)
            url.put(keep=None)
            st.rerun()
