"""KGIN (Wang et al., WWW 2021): intents over relations, and relational path aggregation."""

from collections.abc import Iterator
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Model, table
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.kgin.attribution import VectorTerm
from kgexplain.models.kgin.vectors import KGINConfig, Vectors
from kgexplain.models.terms import Term


class LearnedIntents(Intents):
    def __init__(self, vectors: Vectors) -> None:
        super().__init__(vectors.graph.data)
        self._vectors = vectors

    @property
    def alpha(self) -> np.ndarray:
        return self._vectors.frozen.alpha.numpy()

    @property
    def vectors(self) -> np.ndarray:
        return self._vectors.frozen.intents.numpy()

    def own_beta(self, histories: Histories) -> np.ndarray:
        return self._vectors.learned_beta(histories).numpy()


class KGIN(Model):
    name = "kgin"
    summary = "KGIN as published: intents over relations, and messages along the graph."
    config_type = KGINConfig
    config: KGINConfig
    needs_stand_in = True

    def __init__(self, data: Dataset, config: KGINConfig, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        self.vectors = Vectors(self.graph, config, rng)
        self.attention = table(rng, config.intents, 2 * self.graph.n_relations, spread=1.0)  # w_rp

    def terms(self) -> dict[str, Term]:
        return {"vectors": VectorTerm(self.vectors, LearnedIntents(self.vectors))}

    @property
    def intents(self) -> Intents | None:
        return LearnedIntents(self.vectors) if self.config.use_intents and len(self.data.relations) else None

    @property
    def abilities(self) -> set[str]:
        return super().abilities | {"fact_vectors"}

    @classmethod
    def memory_needed(cls, data: Dataset, config: KGINConfig) -> dict[str, int]:
        return Vectors.memory_needed(data, config)

    def use(self, device: torch.device, ops: ModuleType | None = None) -> None:
        super().use(device, ops)
        self.vectors.use(device, self.ops)

    def losses(self, epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        return (self.loss(users, items, rng) for users, items in self.vectors.batches(rng))

    def loss(self, users: np.ndarray, items: np.ndarray, rng: np.random.Generator) -> Tensor:
        """α(r, p) = softmax over r of w_rp, and w is among the parameters that the paper penalises."""
        loss = self.vectors.loss(users, items, rng, self.attention.softmax(1))
        return (
            loss + self.config.l2 * self.attention.square().sum()
            if self.config.l2_on == "parameters"
            else loss
        )

    def freeze(self) -> None:
        self.vectors.freeze(self.attention.softmax(1))
