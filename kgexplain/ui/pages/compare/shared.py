"""What the Compare page's tabs share."""

from collections.abc import Sequence
from typing import cast

from kgexplain.analysis.comparison import METRICS, Comparison
from kgexplain.api.run import Run
from kgexplain.ui.components import controls
from kgexplain.viz.comparison import metric_name

NO_HELD_OUT_ROWS = "This dataset holds no rows out, so its runs cannot be measured user by user."


def runs_in(comparison: Comparison) -> list[Run]:
    return cast(list[Run], list(comparison.runs.values()))


def choose_metric() -> str:
    return controls.switch("Metric", "metric", {metric: metric_name(metric) for metric in METRICS})


def choose_among(label: str, key: str, runs: Sequence[Run]) -> Run:
    """One of the runs, with a picker only where there is a choice."""
    by_name = {run.name: run for run in runs}
    return runs[0] if len(runs) == 1 else by_name[controls.select(label, key, list(by_name))]
