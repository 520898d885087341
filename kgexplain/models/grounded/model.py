"""Grounded KGIN, this project's extension: intents weight real paths, and those paths are the score."""

from collections.abc import Iterator
from itertools import product
from types import ModuleType

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Judge, Model
from kgexplain.models.grounded.attribution import PathTerm
from kgexplain.models.grounded.intents import GroundedIntents, Grounding
from kgexplain.models.grounded.paths import PathWeights
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.kgin.attribution import VectorTerm
from kgexplain.models.kgin.vectors import KGINConfig, Vectors
from kgexplain.models.terms import Term
from kgexplain.models.together import LikedTogether

MOST_INTENTS = 8
_STEP = 0.1  # of the grid on which the three terms' shares are chosen


class GroundedConfig(KGINConfig):
    intents: int | None = Field(  # type: ignore[assignment]
        None, ge=1, le=64, description=f"P; by default one per relation, up to {MOST_INTENTS}."
    )
    together_l2: float | None = Field(
        None, gt=0, description="Ridge penalty of the liked-together weights; by default tuned on validation."
    )
    most_embedding: float = Field(
        0.6,
        ge=0,
        le=1,
        description="Largest share of the mixture for KGIN's vectors, which paths hardly carry.",
    )


class GroundedKGIN(Model):
    """ŷ = k · KGIN's score + g · Σ_r w_u(r) m_r(u, i) + c · Σ_j B_ji.

    `prepare` fits B, α and β; the epochs train KGIN's vectors under that α and β; `finish` chooses
    k, g and c on validation.
    """

    name = "kgin-grounded"
    summary = "KGIN whose intents weight real graph paths, plus items liked together."
    config_type = GroundedConfig
    config: GroundedConfig
    mixture: Tensor  # the terms' weights, in their order

    def __init__(self, data: Dataset, config: GroundedConfig, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        self.paths, self.vectors = PathWeights(self.graph), Vectors(self.graph, config, rng)
        self.grounding, self.together = Grounding(), LikedTogether(dropout=1.0, damping=0.5)
        self.register_buffer("mixture", torch.tensor([1.0, 0.0, 0.0]))
        self._intents = GroundedIntents(self.grounding, self.paths, self.vectors)

    def terms(self) -> dict[str, Term]:
        return {
            "vectors": VectorTerm(self.vectors, self._intents),
            "graph": PathTerm(self.paths, self._intents),
            "together": self.together,
        }

    def weights(self) -> dict[str, float]:
        return dict(zip(self.terms(), self.mixture.tolist(), strict=True))

    @property
    def intents(self) -> Intents | None:
        return self._intents if self.config.use_intents and len(self.data.relations) else None

    @classmethod
    def memory_needed(cls, data: Dataset, config: GroundedConfig) -> dict[str, int]:
        return Vectors.memory_needed(data, config)

    def use(self, device: torch.device, ops: ModuleType | None = None) -> None:
        super().use(device, ops)
        self.vectors.use(device, self.ops)

    def prepare(self, judge: Judge, rng: np.random.Generator) -> None:
        self.together.tune(self.data.train, judge, self.config.together_l2)
        intents = self.config.intents or min(max(self.graph.n_relations, 1), MOST_INTENTS)
        self.grounding.fit(self.paths, self.data.train, intents if self.config.use_intents else 1, rng)

    def losses(self, epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        alpha = self.grounding.alpha().to(self.device)
        beta = self.grounding.beta(self.grounding.user_evidence).to(self.device)
        return (self.vectors.loss(*batch, rng, alpha, beta) for batch in self.vectors.batches(rng))

    def freeze(self) -> None:
        self.vectors.freeze(self.grounding.alpha().to(self.device))

    def finish(self, judge: Judge) -> None:
        """Try every mixture on a grid. Each is judged with its neighbours, which steadies the choice."""
        active = np.flatnonzero(np.diff(self.data.train.indptr))
        sample = Histories.stored(self.data, active[:: -(-len(active) // 256)])
        scorers = [term.scores for term in self.terms().values()]
        spread = np.array([np.median(term.std(1)) or term.std() for term in (of(sample) for of in scorers)])
        grid = np.arange(0, 1 + _STEP / 2, _STEP)
        shares = np.array([(k, g, 1 - k - g) for k, g in product(grid, grid) if k + g < 1 + _STEP / 2]).clip(
            min=0
        )
        shares[:, 1] = shares[:, 1].clip(min=_STEP / 4)  # graph paths always take some part
        weights = np.divide(shares, spread, out=np.zeros_like(shares), where=spread > 0)
        closeness = np.exp(-np.square(shares[:, None] - shares[None]).sum(2) / (2 * _STEP**2))
        steadied = closeness @ judge.of_mixtures(scorers, weights) / closeness.sum(1)
        steadied[shares[:, 0] > self.config.most_embedding + 1e-9] = -np.inf
        # Dividing by 4 brings top scores near 1, which keeps their float32 error small.
        self.mixture = torch.tensor(weights[steadied.argmax()] / 4, dtype=torch.float32)

    def reread_history(self) -> None:
        self.together.fit(self.data.train, float(self.together.penalty))
        self.grounding.user_evidence = self.grounding.evidence(self.paths, self.data.train)
