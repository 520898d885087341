"""A run's intents: α, β, their names and their independence."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch

from kgexplain.explain.result import reasons_from
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.independence import distance_correlation
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.runs.record import TrainedRun


@dataclass(frozen=True, eq=False)
class Intents:
    """The α and β that are in the score. Intents stand in the same order everywhere."""

    alpha: pd.DataFrame  # intents × relation ids; rows sum to 1
    beta: pd.DataFrame  # user ids × intents; rows sum to 1
    relation_names: list[str]  # for the columns of `alpha`
    independence: pd.DataFrame  # intents × intents distance correlation: 0 is independent, 1 alike
    verdict: str  # whether held-out rows show that the intents matter
    fidelity: Fidelity | None = None  # where they are a stand-in's

    @property
    def names(self) -> list[str]:
        return list(self.alpha.index)

    def to_dict(self) -> dict[str, Any]:
        tables = {key: getattr(self, key).to_dict("index") for key in ("alpha", "beta", "independence")}
        return tables | {"verdict": self.verdict} | reasons_from(self.fidelity)


def intents_of(run: TrainedRun) -> Intents:
    found, data = run.model.require_intents(), run.data
    names, alike = found.names, distance_correlation(torch.tensor(found.vectors))
    return Intents(
        alpha=pd.DataFrame(found.alpha.astype(float), names, found.columns(data.relations.ids)),
        beta=pd.DataFrame(found.beta(Histories.stored(data)).astype(float), data.users.ids, names),
        relation_names=found.columns(data.relations.names),
        independence=pd.DataFrame(alike.double().numpy(), names, names),
        verdict=run.fidelity.intents_sentence if run.fidelity else run.info.checks["intents"]["verdict"],
        fidelity=run.fidelity,
    )


def beta_of(run: TrainedRun, history: Histories) -> pd.Series:
    found = run.model.require_intents()
    return pd.Series(found.beta(history)[0].astype(float), index=found.names, name="beta")
