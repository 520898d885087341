"""The two baselines that a graph model has to beat."""

import numpy as np
from pydantic import Field

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Config, Judge, Model
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term
from kgexplain.models.together import LikedTogether


class Popularity(Term):
    """One value an item, the same for everybody."""

    kinds = ("popularity",)

    def __init__(self, values: np.ndarray) -> None:
        self.values = values.astype(np.float32)

    def scores(self, histories: Histories) -> np.ndarray:
        return np.tile(self.values, (len(histories), 1))

    def parts(self, pairs: Pairs) -> list[Parts]:
        return [Parts.whole("popularity", self.values[pairs.item])]


class Popular(Model):
    name = "popular"
    summary = "Baseline: the items that most users have."
    reads_history = False
    reads_graph = False

    def terms(self) -> dict[str, Term]:
        return {"popularity": Popularity(self.data.popularity / len(self.data.users))}


class EASEConfig(Config):
    l2: float | None = Field(None, gt=0, description="λ, the ridge penalty; by default tuned on validation.")


class EASE(Model):
    name = "ease"
    summary = "Baseline: items liked together, with no graph."
    config_type = EASEConfig
    reads_graph = False

    def __init__(self, data: Dataset, config: EASEConfig, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        self.together = LikedTogether()

    def terms(self) -> dict[str, Term]:
        return {"together": self.together}

    def prepare(self, judge: Judge, rng: np.random.Generator) -> None:
        self.together.tune(self.data.train, judge, self.config.l2)

    def reread_history(self) -> None:
        self.together.fit(self.data.train, float(self.together.penalty))
