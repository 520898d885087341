"""Grounded KGIN, this project's extension: intents weight real paths, and every part has a name."""

from collections.abc import Iterator
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Judge, Model, summed_scores
from kgexplain.models.grounded import fitting
from kgexplain.models.grounded.assembly import Assembly
from kgexplain.models.grounded.paths import Slots
from kgexplain.models.grounded.state import Held, Learned
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.kgin.attribution import VectorTerm
from kgexplain.models.kgin.vectors import KGINConfig, Vectors
from kgexplain.models.ranking import Scorer
from kgexplain.models.terms import Term

VECTOR_SETTINGS = KGINConfig.model_fields.keys() - {"protocol", "intents", "use_intents"}
_SHARE_ON_REQUEST = 0.6
_CLEAR_GAIN = 1.02


class GroundedConfig(KGINConfig):
    intents: int | None = Field(  # type: ignore[assignment]
        None,
        ge=1,
        le=64,
        description="P, half for relations and the rest for tastes; by default, what is found.",
    )
    together_l2: float | None = Field(
        None, gt=0, description="Ridge penalty of the liked-together weights; by default tuned on validation."
    )
    graph_first: float | None = Field(
        None, gt=0, le=1, description="How much facts take of what they can explain; by default 1 or 0.7."
    )
    most_embedding: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Largest share for KGIN's vectors; 0 trains none. Changing any of their settings "
        f"makes it {_SHARE_ON_REQUEST}.",
    )

    @model_validator(mode="before")
    @classmethod
    def _vectors_on_request(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"most_embedding": _SHARE_ON_REQUEST} | settings if VECTOR_SETTINGS & {*settings} else settings

    @property
    def by_epochs(self) -> bool:
        return self.most_embedding > 0

    @property
    def idle(self) -> set[str]:
        return set() if self.by_epochs else VECTOR_SETTINGS


class GroundedKGIN(Model):
    """ŷ = popularity + graph paths + tastes + liked together + followed by + again + dislikes.

    `prepare` fits them all. On request, epochs then train KGIN's vectors under the same α and β, and
    `finish` mixes them in if validation clearly gains.
    """

    name = "kgin-grounded"
    summary = "Intents weight real graph paths and tastes; habits and items liked together add the rest."
    config_type = GroundedConfig
    config: GroundedConfig
    mixture: Tensor  # the weights of the named terms together, and of the vectors

    def __init__(self, data: Dataset, config: GroundedConfig, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        self.slots, self.learned = Slots.of(self.graph), Held(Learned)
        self.vectors = Vectors(self.graph, config, rng) if config.by_epochs else None
        self.register_buffer("mixture", torch.tensor([1.0, 0.0]))

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.slots, self.learned.get(), self._has_intents)

    def terms(self) -> dict[str, Term]:
        if self.vectors is None or not self.mixture[1]:
            return self.assembly.terms
        return self.assembly.terms | {"vectors": VectorTerm(self.vectors, self.assembly.intents)}

    def weights(self) -> dict[str, float]:
        return {name: float(self.mixture[int(name == "vectors")]) for name in self.terms()}

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys([*super().kinds, *VectorTerm.kinds]))

    @property
    def intents(self) -> Intents | None:
        return self.assembly.intents if self._has_intents else None

    @classmethod
    def memory_needed(cls, data: Dataset, config: GroundedConfig) -> dict[str, int]:
        return Vectors.memory_needed(data, config) if config.by_epochs else {}

    def use(self, device: torch.device, ops: ModuleType | None = None) -> None:
        super().use(device, ops)
        if self.vectors is not None:
            self.vectors.use(device, self.ops)

    def restore(self, state: dict[str, Tensor]) -> None:
        super().restore(state)
        vars(self).pop("assembly", None)

    def prepare(self, judge: Judge, rng: np.random.Generator) -> None:
        config = self.config
        count = config.intents if self._has_intents else 1
        self._hold(fitting.fit(self.slots, judge, rng, count, config.graph_first, config.together_l2))
        if self.vectors is not None:
            self.mixture = self.mixture.new_tensor([0.0, 1.0])  # so that validation sees the vectors learn

    def reread_history(self) -> None:
        self._hold(fitting.refit(self.slots, self.learned.get()))

    def losses(self, epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        intents, vectors = self.assembly.intents, self.vectors
        if vectors is None or not self.mixture[1]:
            return iter(())
        alpha, beta = (
            torch.from_numpy(values).to(self.device)
            for values in (intents.alpha, intents.beta(Histories.stored(self.data)))
        )
        return (vectors.loss(*batch, rng, alpha, beta) for batch in vectors.batches(rng))

    def freeze(self) -> None:
        if self.vectors is not None:
            self.vectors.freeze(torch.from_numpy(self.assembly.intents.alpha).to(self.device))

    def finish(self, judge: Judge) -> None:
        if self.vectors is None:
            return
        named = partial(summed_scores, [(term, 1.0) for term in self.assembly.terms.values()])
        scorers: list[Scorer] = [named, VectorTerm(self.vectors, self.assembly.intents).scores]
        spread = [np.median(scorer(fitting.sample_of(self.data)).std(1)) for scorer in scorers]
        shares = np.linspace(0, self.config.most_embedding, 7)
        weights = np.column_stack([1 - shares, shares * spread[0] / (spread[1] + 1e-12)])
        found = judge.of_mixtures(scorers, weights)
        best = found.argmax() if found.max() > _CLEAR_GAIN * found[0] else 0
        self.mixture = torch.tensor(weights[best], dtype=torch.float32)

    @property
    def _has_intents(self) -> bool:
        return self.config.use_intents and len(self.data.relations) > 0

    def _hold(self, learned: Learned) -> None:
        self.learned.set(learned)
        vars(self).pop("assembly", None)
