"""What the Compare page's tabs share."""

from collections.abc import Sequence
from typing import cast

import streamlit as st

from kgexplain.analysis.comparison import METRICS, Comparison
from kgexplain.api.run import Run
from kgexplain.viz.comparison import metric_name

TABS = "compare.tab"
NO_HELD_OUT_ROWS = "This dataset holds no rows out, so its runs cannot be measured user by user."


def runs_in(comparison: Comparison) -> list[Run]:
    return cast(list[Run], list(comparison.runs.values()))


def choose_metric() -> str:
    return st.segmented_control(
        "Metric",
        METRICS,
        default=METRICS[0],
        required=True,
        format_func=metric_name,
        key="compare.metric",
        label_visibility="collapsed",
        persist_state="page",
    )


def choose_among(label: str, runs: Sequence[Run]) -> Run:
    """One of the runs, with a picker only where there is a choice."""
    by_name = {run.name: run for run in runs}
    if len(runs) == 1:
        return runs[0]
    return by_name[st.selectbox(label, list(by_name), key=f"compare.{label}", persist_state="page")]
