"""Choosing between a model's own parts and its stand-in's reasons, and waiting for the stand-in's fit."""

from collections.abc import Sequence

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.jobs import queue
from kgexplain.ui.components import controls, job_panel
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, url

KEY, OWN, STAND_IN = "reasons", "own", "stand-in"
_LABELS = {OWN: "The model's own parts", STAND_IN: "A stand-in's reasons"}


def is_offered(run: Run) -> bool:
    """An imported model has only its stand-in, and a model that names its own reasons needs none."""
    return run.exact.can("stand_in") and run.exact.can("exact")


def choose(runs: Sequence[Run]) -> bool:
    """Whether the address asks for stand-ins, with a switch if any of the runs offers one."""
    return any(map(is_offered, runs)) and controls.switch("Reasons", KEY, _LABELS) == STAND_IN


def offer(run: Run, suffix: str) -> None:
    """For where the model's own parts explain little."""
    if (
        is_offered(run)
        and not run.fidelity
        and st.button("Find reasons with a stand-in", f"offer{suffix}", type="primary")
    ):
        url.put(**{KEY: STAND_IN})
        st.rerun()


def through(run: Run) -> Run:
    """The run with its stand-in's reasons, if it offers one. Until that is fitted, the page ends here."""
    return require(run).through_stand_in if is_offered(run) else run


def require(run: Run) -> Run:
    if run.has_stand_in:
        return run
    if workspace.read_only():
        raise UnsupportedError(
            f"The stand-in of {run.name} has not been fitted, and a read-only dashboard trains nothing."
        )
    if not job_panel.is_needed(run.data):
        _fit(run.without_rules)
        return run
    job = queue.latest("stand-in", run.name)
    if job is None or job.state == "done" or job.arguments["digest"] != run.info.digest:
        job = background.start_stand_in(run.info)
    job_panel.watch(job, job_panel.status)
    raise UnsupportedError(
        f"The reasons appear once the stand-in of {run.name} is fitted. That is done once."
    )


def notice(run: Run) -> None:
    """Whose reasons these are, as a warning where the fidelity is poor."""
    if fidelity := run.fidelity:
        show, icon = (st.warning, ":material/warning:") if fidelity.poor else (st.info, ":material/info:")
        show(md(fidelity.sentence), icon=icon)


@cache.derived(spinner="Fitting a stand-in, once for this run")
def _fit(run: Run) -> None:
    run.fit_stand_in()
