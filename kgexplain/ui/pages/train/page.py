"""The Train page: start a job and watch its curves, or open a saved run."""

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.models import MODELS
from kgexplain.runs import store as run_store
from kgexplain.ui.components import controls, job_panel, selection, settings_form
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.train import import_form, saved_runs
from kgexplain.ui.runtime import frame, navigation, url


def render() -> None:
    frame.header(
        "Train", "Train a model and watch it learn, import one, or open a run that is already saved."
    )
    if workspace.read_only():
        st.info("This dashboard is read-only: training, upload and deletion are off.", icon=":material/lock:")
        saved_runs.render()
    else:
        controls.tabs(
            {"New run": _new_run, "Import a model": import_form.render, "Saved runs": saved_runs.render}
        )


def _new_run() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left, frame.guarded():
        _form()
    with right:
        _jobs()


def _form() -> None:
    first, second = st.columns(2)
    with first:
        dataset = selection.choose_dataset()
    with second:
        model = controls.select("Model", "model", list(MODELS))
    st.caption(md(MODELS[model].summary))
    first, second = st.columns(2)
    with first:
        suggested = run_store.free_name(run_store.default_name(dataset, model))
        name = controls.text("Run name", "name", placeholder=suggested).strip()
    with second:
        seed = controls.number("Seed", "seed", 0, min_value=0, help="The same seed gives the same run.")
    settings = settings_form.choose_settings(model)
    if st.button("Train", type="primary", icon=":material/play_arrow:"):
        url.put(job=background.start_training(dataset, model, name or None, settings, seed=seed).id)


def _jobs() -> None:
    found = {job.id: job for job in queue.list_jobs() if job.kind == "train"}
    if not found:
        st.info(
            "The learning curves appear here. Training runs in a process of its own, so you can use the "
            "other pages or close the tab meanwhile.",
            icon=":material/show_chart:",
        )
        return
    running = [id_ for id_, job in found.items() if job.state == "running"]
    # Streamlit knows an option by its label, which therefore must not hold the changing state.
    labels = {id_: f"{job.name} (job {id_})" for id_, job in found.items()}
    heading = f"Job ({len(running)} running)" if running else "Job"
    job_panel.watch(found[controls.select(heading, "job", labels, next(iter(running), None))], _job)


def _job(job: Job) -> None:
    st.caption(
        md(settings_form.describe(*(job.arguments[key] for key in ("model", "dataset", "seed", "config"))))
    )
    job_panel.status(job)
    saved_runs.curves(job.curve, job.arguments["config"], "train.curves")
    with st.container(horizontal=True):
        if job.made and st.button("Explain this run", type="primary"):
            navigation.jump("explain", dataset=job.arguments["dataset"], run=job.name)
        if job.state != "running":
            job_panel.button(job, "Remove from this list", queue.remove_job)
