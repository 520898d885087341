"""A background job on a page: its state and buttons, redrawn for as long as it runs."""

from collections.abc import Callable

import streamlit as st

from kgexplain import workspace
from kgexplain.data.dataset import Dataset
from kgexplain.errors import NotFoundError
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import frame, hints

_REDRAW_SECONDS = 0.7
_LOOKS = {
    "done": (st.success, ":material/check_circle:"),
    "gone": (st.info, ":material/history:"),
    "failed": (st.error, ":material/error:"),
    "cancelled": (st.info, ":material/pause_circle:"),
    "interrupted": (st.warning, ":material/warning:"),
}


def is_needed(data: Dataset) -> bool:
    """Whether a baseline or a stand-in takes too long on this data to be fitted while the page waits."""
    return len(data.items) > 2000 or data.train.nnz > 200_000


def watch(job: Job, draw: Callable[[Job], None], on_done: Callable[[], None] | None = None) -> None:
    """Call `draw` with the job as it is now, again and again while it runs. Its end redraws the page.

    `on_done` is called only for a visitor who is watching when the job succeeds.
    """

    def redraw() -> None:
        try:
            latest = queue.load_job(job.id)
        except NotFoundError:  # removed by another visitor
            st.rerun()
        with frame.guarded():
            if latest.state != job.state:
                if on_done and latest.state == "done":
                    on_done()
                st.rerun()
            draw(latest)

    st.fragment(redraw, run_every=_REDRAW_SECONDS if job.state == "running" else None)()


def status(job: Job) -> None:
    """A progress bar with Cancel, or how the job ended, with Resume."""
    with st.container(horizontal=True, vertical_alignment="center"):
        if job.state == "running":
            st.progress(job.fraction, md(job.message))
            button(job, "Cancel", queue.cancel_job)
            return
        show, icon = _LOOKS["gone" if job.state == "done" and not job.made else job.state]
        show(md(hints.for_page(job.error)), icon=icon)
        if job.resumable:
            button(job, "Resume", queue.resume_job)


def button(job: Job, label: str, action: Callable[[str], object]) -> None:
    """A button that acts on the job, unless the dashboard is read-only."""
    if not workspace.read_only() and st.button(label, key=f"job.{job.id}.{label}"):
        action(job.id)
        st.rerun()
