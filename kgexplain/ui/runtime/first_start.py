"""The demo that fills an empty workspace. A job builds it, and every session watches its progress."""

from pathlib import Path

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.jobs import queue
from kgexplain.ui.components import job_panel


def request() -> None:
    """Build the demo now, in a workspace that has other data."""
    background.start_demo()


def ensure() -> None:
    """Return if the workspace is ready. While the demo is being built, show that in place of the page."""
    if workspace.read_only():
        return
    _begin(workspace.home())
    if (job := queue.latest("demo")) is None or job.state in ("done", "cancelled"):
        return
    if job.state != "running":
        job_panel.status(job)
        job_panel.button(job, "Go on without the demo", queue.remove_job)
        return
    st.title("Setting up the demo", anchor=False)
    st.markdown(
        "This happens once. The demo has well-known films, whose facts are model-written, and "
        "simulated viewers. Three recommenders are now being trained on it, on this machine."
    )
    job_panel.watch(job, job_panel.status)
    st.stop()


@st.cache_resource(show_spinner=False)
def _begin(home: Path) -> None:
    """Once a server, so that a deleted demo stays deleted."""
    job = queue.latest("demo")
    empty = not any(any((home / kind).glob("[!.]*")) for kind in ("datasets", "checkpoints"))
    if job and job.state == "interrupted":
        queue.resume_job(job.id)
    elif empty:
        background.start_demo()
