"""What a study consists of."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

# What a grid can vary besides a model's settings, and the value that leaves the data as it is.
WHOLE_DATA: dict[str, float] = {"train_share": 1.0, "graph_share": 1.0}


@dataclass(frozen=True)
class Point:
    """One combination of settings, and its place in the chart."""

    series: str
    x: str  # the value on the study's axis; empty without one
    model: str
    settings: dict[str, Any]  # the whole config, so that a later change of defaults cannot alter it
    train_share: float = 1.0
    graph_share: float = 1.0
    task: str = "recommend"  # or "graph": MKR's other task, judged on held-out triples

    @property
    def is_plain(self) -> bool:
        """Whether `kgexplain train` would give the same model."""
        return self.task == "recommend" and self.train_share == self.graph_share == 1


@dataclass(frozen=True)
class Trial:
    point: Point
    seed: int
    key: str  # equal for trials that must give the same result


@dataclass(frozen=True)
class Outcome:
    """A finished trial. One that diverged has an error instead of figures."""

    seconds: float
    validation: float | None = None
    metrics: dict[str, float] | None = None
    epochs: int | None = None
    error: str | None = None


@dataclass(frozen=True)
class Study:
    name: str
    dataset: str
    fingerprint: str
    title: str
    claim: str  # what the paper reports, for a ready-made study
    axis: str  # the setting along the chart's x axis; empty where only the series differ
    points: list[Point]
    seeds: int
    measured_on: str  # "test", or "validation" where the dataset has no test rows
    budget: float | None = None  # seconds: a tuning study tries its points in order until they are spent

    @cached_property
    def trials(self) -> list[Trial]:
        """Seed by seed, so that an unfinished study already covers the grid."""
        return [Trial(p, seed, self._key(p, seed)) for seed in range(self.seeds) for p in self.points]

    @property
    def measure(self) -> str:
        """The metric that validation uses."""
        if self.points[0].task == "graph":
            return "tail_auc"
        return "auc" if self.points[0].settings["protocol"] == "ctr" else "ndcg@20"

    def _key(self, point: Point, seed: int) -> str:
        data = self.fingerprint, point.train_share, point.graph_share
        text = json.dumps([data, point.task, point.model, point.settings, seed], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]
