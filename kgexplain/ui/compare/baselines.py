"""On large data, fitting `ease` takes up to minutes. Another process does it while the page is used."""

import subprocess

import streamlit as st

from kgexplain.api import Run
from kgexplain.explain.comparison.contenders import is_at_hand
from kgexplain.training.jobs import start_command
from kgexplain.ui import cache

_QUICK_ITEMS, _QUICK_ROWS = 2000, 200_000  # up to here, it takes about half a second
_POLL_SECONDS = 2


def is_slow(run: Run) -> bool:
    large = len(run.data.items) > _QUICK_ITEMS or run.data.train.nnz > _QUICK_ROWS
    return large and not is_at_hand("ease", run)


def being_fitted(runs: list[Run]) -> bool:
    """Start the fit if it is needed, say so while it runs, and redraw the page at its end.

    If that process leaves no result, as in a workspace that cannot be written, the page fits `ease` itself.
    """
    if not is_slow(runs[0]) or (process := _fit(runs[0].info.split_key, runs)).poll() is not None:
        return False
    st.info(
        "The baseline *ease* is being fitted, once for this dataset. It appears here when it is ready.",
        icon=":material/hourglass_top:",
    )
    st.fragment(lambda: process.poll() is None or st.rerun(), run_every=_POLL_SECONDS)()
    return True


@cache.derived()
def _fit(split: tuple[str, int | None], _runs: list[Run]) -> subprocess.Popen[bytes]:
    """One process for each split, whichever runs ask for it."""
    return start_command("compare", "--", _runs[0].name, _runs[1].name)
