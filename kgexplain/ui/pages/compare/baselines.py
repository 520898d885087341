"""On large data, the baselines take up to minutes to fit. Another process does it while the page is used."""

import subprocess

import streamlit as st

from kgexplain.analysis.comparison.contenders import BASELINES, is_at_hand
from kgexplain.api.run import Run
from kgexplain.jobs.payload import ONE_THREAD
from kgexplain.jobs.queue import start_command
from kgexplain.ui.runtime import cache

_QUICK_ITEMS, _QUICK_ROWS = 2000, 200_000  # up to here, it takes about half a second
_POLL_SECONDS = 2


def is_slow(run: Run) -> bool:
    large = len(run.data.items) > _QUICK_ITEMS or run.data.train.nnz > _QUICK_ROWS
    return large and not all(is_at_hand(model, run) for model in BASELINES)


def being_fitted(runs: list[Run]) -> bool:
    """Start the fit if it is needed, say so while it runs, and redraw the page at its end.

    If that process leaves no result, as in a workspace that cannot be written, the page fits them itself.
    """
    if not is_slow(runs[0]) or (process := _fit(runs[0].info.split_key, runs)).poll() is not None:
        return False
    st.info(
        "The baselines are being fitted, once for this dataset. They appear here when they are ready.",
        icon=":material/hourglass_top:",
    )
    st.fragment(lambda: process.poll() is None or st.rerun(), run_every=_POLL_SECONDS)()
    return True


@cache.derived()
def _fit(split: tuple[str, int | None], _runs: list[Run]) -> subprocess.Popen[bytes]:
    """One process for each split, whichever runs ask for it."""
    return start_command("compare", "--", _runs[0].name, _runs[1].name, env=ONE_THREAD)
