"""A whole model from outside the package: items that the history's items are often seen beside."""

import numpy as np
from pydantic import Field

from kgexplain.models import register
from kgexplain.models.base import Config, Model
from kgexplain.models.baselines import Popularity
from kgexplain.models.terms import Parts, Term


class SeenBeside(Term):
    kinds, on_paths = ("seen_beside",), True

    def __init__(self, train):
        self.counts = (train.T @ train).toarray() / train.shape[0]
        np.fill_diagonal(self.counts, 0)

    def scores(self, histories):
        return histories.liked @ self.counts

    def parts(self, pairs):
        pair, source, weight = pairs.sources(pairs.histories.liked)
        return [Parts("seen_beside", pair, weight * self.counts[source, pairs.item[pair]], source)]


class NeighboursConfig(Config):
    damping: float = Field(0.5, description="How much popularity counts against an item.")


@register
class Neighbours(Model):
    name, summary = "neighbours", "Items often seen beside the user's own."
    config_type, reads_graph = NeighboursConfig, False

    def freeze(self):
        popularity = Popularity(self.data.popularity / len(self.data.users))
        self._terms = {"beside": SeenBeside(self.data.train), "popularity": popularity}

    def terms(self):
        return self._terms

    def weights(self):
        return {"beside": 1.0, "popularity": -self.config.damping}
