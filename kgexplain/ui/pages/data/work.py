"""The import that a visitor is waiting for. It is a job, so it goes on if they leave."""

from collections.abc import Callable

import streamlit as st

from kgexplain.errors import KgexplainError
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.ui.components import job_panel
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import internals, url

TAB, BROWSE, UPLOAD, PUBLIC = "tab", "Datasets", "Import your files", "Public datasets"
VIEW, REPORT = "about", "Import report"
_WORK, _FAILURE, _IMPORTED = "data.work", "data.failure", "data.imported"


def follow(job: Job, tab: str | None, on_success: Callable[[], None] | None = None) -> None:
    """Show an import's progress in place of the tabs. Success opens its report; failure returns to `tab`."""
    with internals.uninterrupted():
        forget_failure()
        st.session_state[_WORK] = job.id, tab, on_success
    st.rerun()


def in_progress() -> bool:
    """Draw the running import, if there is one. Call it before the tabs, as it chooses the one to open."""
    jobs = {job.id: job for job in queue.list_jobs() if job.kind in ("import", "fetch")}
    running = next((id_ for id_, job in jobs.items() if job.state == "running"), None)  # as after a reload
    id_, tab, on_success = st.session_state.get(_WORK, (running, None, None))
    if (job := jobs.get(id_)) is not None and job.state == "running":
        st.session_state.setdefault(_WORK, (id_, tab, on_success))
        with st.container(border=True):
            st.markdown(f"Importing **{md(job.name)}**")
            job_panel.watch(job, job_panel.status)
            st.caption("You can use the other pages or close the tab meanwhile.")
        return True
    with internals.uninterrupted():
        st.session_state.pop(_WORK, None)
        if job is not None:
            _conclude(job, tab, on_success)
    return False


def _conclude(job: Job, tab: str | None, on_success: Callable[[], None] | None) -> None:
    if job.state == "done":
        st.session_state[_IMPORTED] = job.name
        url.put(dataset=job.name, run=None, user=None, item=None, tab=BROWSE, about=REPORT)
        if on_success:
            on_success()
    elif job.state == "cancelled":
        url.put(tab=tab or BROWSE)
        queue.remove_job(job.id)
    elif tab:
        st.session_state[_FAILURE] = tab, job.error
        url.put(tab=tab)
    else:
        job_panel.status(job)


def failure(tab: str) -> KgexplainError | None:
    """Why the last import from this tab stopped."""
    where, error = st.session_state.get(_FAILURE, (None, None))
    return error if where == tab else None


def forget_failure() -> None:
    st.session_state.pop(_FAILURE, None)


def just_imported(name: str) -> bool:
    return st.session_state.get(_IMPORTED) == name
