"""Exact splits of one score, by integer indexes. A model gets its own with `@split_score.register`."""

from dataclasses import dataclass, field
from functools import singledispatch

import numpy as np

from kgexplain.data.graph import Graph
from kgexplain.errors import UnsupportedError
from kgexplain.models.base import Model
from kgexplain.models.baselines import EASE, Popular
from kgexplain.models.histories import Histories


@dataclass
class Split:
    """`pathless`, `together` and `path_values` sum to the score. Each `by_…` is a further view of it."""

    pathless: dict[str, float] = field(default_factory=dict)  # by kind of part
    together: np.ndarray | None = None  # [history]
    graph: Graph | None = None
    path_edges: list[np.ndarray] = field(default_factory=list)  # as `find_paths` gives them
    path_values: list[np.ndarray] = field(default_factory=list)  # [paths] for each length
    is_evidence: bool = False  # `path_values` then rank the paths, and are no part of the score
    by_history: np.ndarray | None = None  # [history]
    by_intent: np.ndarray | None = None  # [P]
    by_fact: np.ndarray | None = None  # [the item's edges]

    @property
    def totals(self) -> dict[str, float]:
        carried = {}
        if self.graph is not None and not self.is_evidence:
            carried["graph"] = float(sum(values.sum() for values in self.path_values))
        if self.together is not None:
            carried["together"] = float(self.together.sum())
        return carried | self.pathless


@singledispatch
def split_score(model: Model, profile: Histories, item: int, longest: int | None = None) -> Split:
    """Split the score of `item` for a single profile. Paths past `longest` steps count as on no path."""
    raise UnsupportedError(f"{model.name} scores cannot be explained.")


@split_score.register
def _split_popular(model: Popular, profile: Histories, item: int, longest: int | None = None) -> Split:
    return Split(pathless={"popularity": float(model.scores(profile)[0, item])})


@split_score.register
def _split_ease(model: EASE, profile: Histories, item: int, longest: int | None = None) -> Split:
    together = model.together.onto(profile.history.indices, item)
    return Split(together=together, by_history=together)
