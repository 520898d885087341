"""How much of MKR's scores comes through the item's entity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.errors import UnsupportedError
from kgexplain.evaluation.groups import records, sample_of
from kgexplain.explain.result import KINDS
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.runs.record import TrainedRun

MOST_RECOMMENDATIONS = 500


@dataclass(frozen=True, eq=False)
class EntityShare:
    """A part's share is its size over the sum of the three parts' sizes, signs aside."""

    parts: pd.DataFrame  # kind, name, mean (signed), share
    shares: np.ndarray  # [sampled] the entity's share of each recommendation
    recommendations: int  # in all users' top 10; `shares` is a sample of them where it is shorter

    @property
    def share(self) -> float:
        return float(self.parts.set_index("kind").loc["entity", "share"])

    def to_dict(self) -> dict[str, Any]:
        counts = {"recommendations": self.recommendations, "sampled": len(self.shares)}
        return {"share": self.share, "parts": records(self.parts)} | counts


def entity_share(run: TrainedRun) -> EntityShare:
    """MKR's three-way split over the users' top 10s.

    The entity's vector is also trained by the recommendation task, so a large share does not show
    that the graph's facts help. The audit answers that.
    """
    if "entity" not in run.model.kinds:
        raise UnsupportedError(f"Only MKR has an entity's share, and {run.name!r} is a {run.info.model} run.")
    listed = np.argwhere(run.lists[:, :10] >= 0)
    if not len(listed):
        raise UnsupportedError(f"The run {run.name!r} has nothing left to recommend.")
    users, places = sample_of(listed, MOST_RECOMMENDATIONS).T
    parts = pd.DataFrame(
        Attribution.of(run.model, Histories.stored(run.data, users), run.lists[users, places]).totals
    )
    sizes = parts.abs()
    table = pd.DataFrame(
        {
            "name": [KINDS[kind] for kind in parts],
            "mean": parts.mean(),
            "share": sizes.sum() / sizes.sum().sum(),
        }
    )
    shares = (sizes["entity"] / sizes.sum(axis=1)).fillna(0).to_numpy()
    return EntityShare(table.reset_index(names="kind"), shares, len(listed))
