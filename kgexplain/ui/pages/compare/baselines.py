"""On large data, the baselines take up to minutes to fit. A job does it while the page is used."""

import streamlit as st

from kgexplain import workspace
from kgexplain.analysis.comparison.contenders import BASELINES, is_at_hand
from kgexplain.api import background
from kgexplain.api.run import Run
from kgexplain.ui.components import job_panel


def available(runs: list[Run]) -> tuple[str, ...]:
    """The baselines that the page can have now. It says why any is missing, and redraws when they are ready.

    If the job leaves no result, the page fits them itself.
    """
    at_hand, data = tuple(model for model in BASELINES if is_at_hand(model, runs[0])), runs[0].data
    if at_hand == BASELINES:
        return BASELINES
    if workspace.read_only():
        st.info(
            "Some baselines are left out: they have not been fitted for this dataset, and a read-only "
            "dashboard trains nothing. `kgexplain compare` fits them.",
            icon=":material/info:",
        )
        return at_hand
    is_quick = not job_panel.is_needed(data)
    if is_quick or (job := background.start_baselines([run.info for run in runs])).state != "running":
        return BASELINES
    st.info(
        "The baselines are being fitted, once for this dataset. They appear here when they are ready.",
        icon=":material/hourglass_top:",
    )
    job_panel.watch(job, lambda _: None)
    return ()
