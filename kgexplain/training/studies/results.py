"""A study's finished trials, and their means with intervals over seeds."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from kgexplain.errors import KgexplainError
from kgexplain.training.studies.study import Outcome, Study, Trial

_COLUMNS = {
    "key": "str",
    "series": "str",
    "x": "str",
    "model": "str",
    "settings": "str",
    "train_share": "float64",
    "graph_share": "float64",
    "seed": "int64",
    "error": "str",
    "seconds": "float64",
    "epochs": "Int64",
    "validation": "float64",
}
_SUMMARY = ["series", "x", "seeds", "mean", "low", "high", "change", "change_low", "change_high"]


@dataclass(frozen=True, repr=False)
class StudyResult:
    study: Study
    outcomes: dict[str, Outcome]  # by trial key
    seconds: float = 0.0  # spent on it so far, by the clock

    def __repr__(self) -> str:
        return f"StudyResult({self.study.name!r}, {self.status})"

    @cached_property
    def finished(self) -> list[tuple[Trial, Outcome]]:
        return [
            (trial, self.outcomes[trial.key]) for trial in self.study.trials if trial.key in self.outcomes
        ]

    @property
    def fraction(self) -> float:
        """How much of the study is done: of its trials, or of its time budget if that is further."""
        by_time = self.seconds / self.study.budget if self.study.budget and self.finished else 0.0
        return min(max(len(self.finished) / len(self.study.trials), by_time), 1.0)

    @property
    def complete(self) -> bool:
        return self.fraction == 1

    @property
    def status(self) -> str:
        done, failed = len(self.finished), sum(outcome.error is not None for _, outcome in self.finished)
        text = f"{done} of {len(self.study.trials)} trials"
        if budget := self.study.budget:
            text = f"{done} trial{'s' * (done != 1)} in {self.seconds:.0f} s, with a budget of {budget:g} s"
        return f"{text}, {failed} failed" if failed else text

    @cached_property
    def metrics(self) -> list[str]:
        """Their names, with the one that validation uses first."""
        found = [name for _, outcome in self.finished for name in outcome.metrics or ()]
        return list(dict.fromkeys([self.study.measure, *found]))

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per finished trial, with a column per metric."""
        rows = [
            vars(trial.point)
            | vars(outcome)
            | {"key": trial.key, "seed": trial.seed, "settings": json.dumps(trial.point.settings)}
            | (outcome.metrics or {})
            for trial, outcome in self.finished
        ]
        types = _COLUMNS | dict.fromkeys(self.metrics, "float64")
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    @property
    def best(self) -> Trial | None:
        """The trial with the highest validation score, among those on the whole data."""
        scored = [pair for pair in self.finished if pair[0].point.is_plain and pair[1].validation is not None]
        return max(scored, key=lambda pair: pair[1].validation or 0)[0] if scored else None

    def best_to_keep(self) -> Trial:
        if self.best is None:
            raise KgexplainError(
                f"The study {self.study.name!r} has no finished trial on the whole data to keep."
            )
        return self.best

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """A row per combination: the mean over seeds with its 95% interval, and the same for the change.

        The change is taken seed by seed: from the series' first value, or without an axis from the first
        series. One seed gives no interval.
        """
        metric = metric or self.study.measure
        if metric not in (known := [*self.metrics, "validation", "seconds"]):
            raise KgexplainError(f"The study has no metric {metric!r}. It has: {', '.join(known)}.")
        values: dict[tuple[str, str], dict[int, float]] = {}
        scored = self.trials.dropna(subset=[metric, "validation"])
        for series, x, seed, value in scored[["series", "x", "seed", metric]].to_numpy(object):
            values.setdefault((series, x), {})[seed] = value

        rows, first = [], self.study.points[0]
        for point in self.study.points:
            if here := values.get((point.series, point.x)):
                reference = values.get((point.series if self.study.axis else first.series, first.x), {})
                changes = [here[seed] - reference[seed] for seed in here if seed in reference]
                intervals = _interval(list(here.values())), _interval([] if here is reference else changes)
                rows.append((point.series, point.x, len(here), *intervals[0], *intervals[1]))
        return pd.DataFrame(rows, columns=_SUMMARY)

    @property
    def reference(self) -> str:
        """What the summary's changes are measured from."""
        first = self.study.points[0]
        return f"{self.study.axis} = {first.x}" if self.study.axis else first.series

    def to_dict(self, metric: str | None = None) -> dict[str, Any]:
        trials = _records(self.trials.assign(settings=[trial.point.settings for trial, _ in self.finished]))
        about = {
            key: getattr(self.study, key) for key in ("name", "dataset", "title", "claim", "axis", "budget")
        }
        return about | {
            "complete": self.complete,
            "seconds": self.seconds,
            "metric": metric or self.study.measure,
            "summary": _records(self.summary(metric)),
            "best": next((row for row in trials if self.best and row["key"] == self.best.key), None),
            "trials": trials,
        }


def _interval(values: list[float]) -> tuple[float, float, float]:
    """The mean and Student's 95% interval; a bootstrap of three seeds would be far too narrow."""
    if len(values) < 2:
        return values[0] if values else np.nan, np.nan, np.nan
    mean = float(np.mean(values))
    half = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return mean, mean - half, mean + half


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
