"""On large data, the baselines take up to minutes to fit. A job does it while the page is used."""

import streamlit as st

from kgexplain import workspace
from kgexplain.analysis.comparison.contenders import BASELINES, is_at_hand
from kgexplain.api import background
from kgexplain.api.run import Run
from kgexplain.ui.components import job_panel

_QUICK_ITEMS, _QUICK_ROWS = 2000, 200_000  # up to here, it takes about half a second


def is_slow(run: Run) -> bool:
    large = len(run.data.items) > _QUICK_ITEMS or run.data.train.nnz > _QUICK_ROWS
    return large and not all(is_at_hand(model, run) for model in BASELINES)


def being_fitted(runs: list[Run]) -> bool:
    """Start the fit if it is needed, say so while it runs, and redraw the page at its end.

    If the job leaves no result, or the dashboard is read-only, the page fits them itself.
    """
    if workspace.read_only() or not is_slow(runs[0]):
        return False
    if (job := background.start_baselines([run.info for run in runs])).state != "running":
        return False
    st.info(
        "The baselines are being fitted, once for this dataset. They appear here when they are ready.",
        icon=":material/hourglass_top:",
    )
    job_panel.watch(job, lambda _: None)
    return True
