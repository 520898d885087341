"""A stand-in as a model of its own."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kgexplain.data.dataset import SPLITS, TEST, Dataset
from kgexplain.models.base import Model
from kgexplain.models.grounded.intents import GroundedIntents
from kgexplain.models.grounded.paths import PathWeights, Slots
from kgexplain.models.grounded.tastes import Membership
from kgexplain.models.grounded.terms import PathTerm, TasteTerm
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.stand_in.fidelity import Fidelity, reproduced
from kgexplain.models.stand_in.state import Fitted
from kgexplain.models.stand_in.terms import Linked, RemainderTerm, StandingTerm
from kgexplain.models.stand_in.weighing import Raising
from kgexplain.models.terms import Term


class StandIn(Model):
    """ŷ = popularity + Σ_j h_j link(j, i) + again. The graph goes first: paths and tastes take what they
    account for of each link, and liked together is the rest. So they divide a score, and do not change it.
    """

    name = "stand-in"
    summary = "Explainable terms, fitted to another model."

    def __init__(self, real: Model, source: Dataset, fitted: Fitted) -> None:
        super().__init__(real.data, real.config, None)
        self.real, self.fitted, self.linked = real, fitted, Linked(source, real.data, fitted.links)
        self.serves_newcomers = real.serves_newcomers

    def terms(self) -> dict[str, Term]:
        return self._terms

    def scores(self, histories: Histories) -> np.ndarray:
        return self.with_newcomers(self.linked.scores(histories), histories)

    @property
    def intents(self) -> Intents | None:
        return self._intents if self._intents.shown else None

    @property
    def abilities(self) -> set[str]:
        return super().abilities - {"exact", "edit_intents"} | {"stand_in"}

    def without_facts(self, data: Dataset) -> Model:
        return self

    @cached_property
    def fidelity(self) -> Fidelity:
        last = int(self.fitted.links.manner.last_split)
        return Fidelity.of(
            self.fitted.reproduced, "all" if last == TEST else " and ".join(SPLITS[: last + 1])
        )

    def fidelities(self, histories: Histories) -> list[Fidelity]:
        """With each history's own share, which no rule affects."""
        shares, in_fit = np.full(len(histories), np.nan), np.isin(histories.users, self.fitted.users)
        if not histories.edited:
            shares = reproduced(self.real.scores, self.scores, Histories.stored(self.data, histories.users))
        elif "what_if" in self.real.abilities:
            shares = reproduced(self.real.scores, self.scores, replace(histories, barred=None))
        return [
            replace(self.fidelity, user=None if np.isnan(share) else share, user_in_fit=fitted)
            for share, fitted in zip(shares.tolist(), in_fit.tolist(), strict=True)
        ]

    @cached_property
    def _paths(self) -> PathWeights:
        return PathWeights(Slots.of(self.real.graph), self.fitted.facts.paths, self.fitted.grounding.group)

    @cached_property
    def _intents(self) -> GroundedIntents:
        tastes, likes = (
            Membership(self._paths.slots, self.fitted.facts.tastes),
            Raising.of(self.linked.weighing),
        )
        return GroundedIntents(
            self.fitted.grounding, self._paths, tastes, likes, len(self.data.relations) > 0
        )

    @cached_property
    def _terms(self) -> dict[str, Term]:
        intents = self._intents
        paths = PathTerm(self._paths, intents.reading, intents)
        tastes = TasteTerm(intents.reading, intents) if intents.tastes.count else None
        terms = {"graph": paths, "together": RemainderTerm(self.linked, paths, tastes)}
        return terms | ({"tastes": tastes} if tastes else {}) | {"popularity": StandingTerm(self.linked)}
