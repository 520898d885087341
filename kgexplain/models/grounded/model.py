"""Grounded KGIN, this project's extension: intents weight real paths, and those paths are the score."""

from functools import cached_property
from itertools import product

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Judge, all_dots
from kgexplain.models.grounded.intents import GroundedIntents
from kgexplain.models.grounded.paths import PathTerm
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.model import KGIN, KGINConfig
from kgexplain.models.together import LikedTogether
from kgexplain.ops import sparse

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


class GroundedKGIN(KGIN):
    """ŷ = k · KGIN's score + g · Σ_r w_u(r) m_r(u, i) + c · Σ_j B_ji.

    `prepare` fits B, α and β; the epochs train KGIN's vectors under that α and β; `finish` chooses
    k, g and c on validation.
    """

    name = "kgin-grounded"
    summary = "KGIN whose intents weight real graph paths, plus items liked together."
    config_type = GroundedConfig
    config: GroundedConfig
    mixture: Tensor  # k, g, c

    def __init__(self, data: Dataset, config: GroundedConfig, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        self.together = LikedTogether(dropout=1.0, damping=0.5)
        self.register_buffer("mixture", torch.tensor([1.0, 0.0, 0.0]))

    @cached_property
    def paths(self) -> PathTerm:
        return PathTerm(self.graph)

    def build_indexes(self) -> None:
        _ = self.paths

    def _add_intents(self, rng: np.random.Generator | None) -> None:
        self.grounding = GroundedIntents()

    def prepare(self, judge: Judge, rng: np.random.Generator) -> None:
        self.together.tune(self.data.train, judge, self.config.together_l2)
        intents = self.config.intents or min(max(self.graph.n_relations, 1), MOST_INTENTS)
        self.grounding.fit(self.paths, self.data.train, intents if self.config.use_intents else 1, rng)

    def finish(self, judge: Judge) -> None:
        """Try every mixture on a grid. Each is judged with its neighbours, which steadies the choice."""
        active = np.flatnonzero(np.diff(self.data.train.indptr))
        sample = Histories.stored(self.data, active[:: -(-len(active) // 256)])
        spread = np.array([np.median(term.std(1)) or term.std() for term in self.terms(sample)])
        grid = np.arange(0, 1 + _STEP / 2, _STEP)
        shares = np.array([(k, g, 1 - k - g) for k, g in product(grid, grid) if k + g < 1 + _STEP / 2]).clip(
            min=0
        )
        shares[:, 1] = shares[:, 1].clip(min=_STEP / 4)  # graph paths always take some part
        weights = np.divide(shares, spread, out=np.zeros_like(shares), where=spread > 0)
        closeness = np.exp(-np.square(shares[:, None] - shares[None]).sum(2) / (2 * _STEP**2))
        steadied = closeness @ judge.of_mixtures(self.terms, weights) / closeness.sum(1)
        steadied[shares[:, 0] > self.config.most_embedding + 1e-9] = -np.inf
        # Dividing by 4 brings top scores near 1, which keeps their float32 error small.
        self.mixture = torch.tensor(weights[steadied.argmax()] / 4, dtype=torch.float32)

    def reread_history(self) -> None:
        self.together.fit(self.data.train, float(self.together.penalty))
        self.grounding.user_evidence = self.grounding.evidence(self.paths, self.data.train)

    def alpha(self) -> Tensor:
        """[P, R]: a relation and its inverse share one α."""
        return self.grounding.alpha().to(self.device)

    def intent_vectors(self) -> Tensor:
        return self.alpha() @ self.relations.view(2, -1, self.config.dim).mean(0)

    def training_beta(self, intents: Tensor) -> Tensor:
        return self.grounding.beta(self.grounding.user_evidence).to(self.device)

    def beta(self, profiles: Histories) -> Tensor:
        if profiles.edited:
            return self.grounding.beta(self.grounding.evidence(self.paths, profiles.history))
        return self.grounding.beta(self.grounding.user_evidence[torch.tensor(profiles.users)])

    def terms(self, profiles: Histories) -> list[np.ndarray]:
        """[n, items] each, before k, g and c: KGIN's score, the graph paths, and liked together."""
        user = self.user_pass(profiles)
        return [
            all_dots(user.vectors, self.frozen.items),
            self.paths.scores(profiles.history, self.grounding.relation_weights(user.beta).numpy()),
            self.together.scores(profiles),
        ]

    def scores(self, profiles: Histories) -> np.ndarray:
        """The terms are added up in one array, which is far quicker than mixing three."""
        (k, g, c), user = self.mixture.tolist(), self.user_pass(profiles)
        scores = all_dots(k * user.vectors, self.frozen.items)
        if g:  # not while it is still training
            self.paths.scores(
                profiles.history, g * self.grounding.relation_weights(user.beta).numpy(), scores
            )
        return sparse.product(c * profiles.history, self.together.matrix, scores) if c else scores
