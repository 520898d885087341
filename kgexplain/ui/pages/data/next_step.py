"""One click from a dataset to an explanation."""

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.data.store import DatasetInfo
from kgexplain.jobs import queue
from kgexplain.ui.components import job_panel, selection
from kgexplain.ui.runtime import internals, navigation

_JOBS = "data.jobs"  # (dataset, fingerprint) -> the job that this visitor started


def button(info: DatasetInfo) -> None:
    """Open the dataset's first run or, if this version has none, train the default model."""
    runs = [run for run in selection.runs_of(info.name) if run.fingerprint == info.fingerprint]
    if runs:
        if st.button("Open an explanation", type="primary", icon=":material/route:"):
            navigation.jump("explain", run=runs[0].name)
    elif not workspace.read_only():
        job = _job(info)
        if st.button(
            "Train and explain",
            type="primary",
            icon=":material/play_arrow:",
            disabled=job is not None and job.state == "running",
        ):
            with internals.uninterrupted():
                started = background.start_training(info.name)
                st.session_state.setdefault(_JOBS, {})[info.name, info.fingerprint] = started.id
            st.rerun()


def training(info: DatasetInfo) -> bool:
    """Draw the training that `button` started, and return whether there is one."""
    if (job := _job(info)) is None:
        return False
    if job.state == "running":
        job_panel.watch(job, job_panel.status, lambda: navigation.jump("explain", run=job.name))
        st.caption("The default model is training. Its first explanation opens here when it is done.")
    elif job.state != "done":
        job_panel.status(job)
    return True


def _job(info: DatasetInfo) -> queue.Job | None:
    id_ = st.session_state.get(_JOBS, {}).get((info.name, info.fingerprint))
    return id_ and next((job for job in queue.list_jobs() if job.id == id_), None)
