"""The baselines that a graph model has to beat."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Config, Judge, Model
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term
from kgexplain.models.together import LikedTogether
from kgexplain.ops.sparse import look_up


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


class TimesHad(Term):
    """How often the user has had the item itself, each event by its weight."""

    kinds = ("again",)

    def scores(self, histories: Histories) -> np.ndarray:
        return histories.fold(histories.weight.clip(min=0)).toarray()

    def parts(self, pairs: Pairs) -> list[Parts]:
        counts = pairs.histories.fold(pairs.histories.weight.clip(min=0))
        return [Parts.whole("again", look_up(counts, pairs.row, pairs.item))]

    def by_history(self, pairs: Pairs) -> list[Parts]:
        return [replace(parts, source=pairs.item) for parts in self.parts(pairs)]


class MostBought(Model):
    name = "most-bought"
    summary = "Baseline where people come back to items: each user's own most bought, then everybody's."
    reads_graph = False

    def terms(self) -> dict[str, Term]:
        return {
            "again": TimesHad(),
            "popularity": Popularity(self.data.popularity / (len(self.data.users) + 1)),
        }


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
        self.together.tune(Histories.stored(self.data).liked, judge, self.config.l2)

    def reread_history(self) -> None:
        self.together.fit(Histories.stored(self.data).liked, float(self.together.penalty))
