"""KGIN's intents: α, β, their names and their independence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.errors import UnsupportedError
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.independence import distance_correlation
from kgexplain.models.kgin.model import KGIN
from kgexplain.runs.record import TrainedRun


@dataclass(frozen=True, eq=False)
class Intents:
    """The α and β that are in the score. Intents stand in the same order everywhere."""

    alpha: pd.DataFrame  # intents × relation ids; rows sum to 1
    beta: pd.DataFrame  # user ids × intents; rows sum to 1
    relation_names: list[str]  # for the columns of `alpha`
    independence: pd.DataFrame  # intents × intents distance correlation: 0 is independent, 1 alike
    verdict: str  # whether held-out rows show that the intents matter

    @property
    def names(self) -> list[str]:
        return list(self.alpha.index)

    def to_dict(self) -> dict[str, Any]:
        tables = {key: getattr(self, key).to_dict("index") for key in ("alpha", "beta", "independence")}
        return tables | {"verdict": self.verdict}


def intents(run: TrainedRun) -> Intents:
    """Each intent's relation attention α(r, p), and each user's intent weights β(u, p)."""
    model = intent_model(run.model)
    names, users = intent_names(model), run.data.users
    ids, relation_names = (
        _with_inverses(model, labels) for labels in (run.data.relations.ids, run.data.relations.names)
    )
    return Intents(
        alpha=pd.DataFrame(model.frozen.alpha.double().numpy(), index=names, columns=ids),
        beta=pd.DataFrame(all_beta(model).astype(float), index=users.ids, columns=names),
        relation_names=relation_names,
        independence=pd.DataFrame(distance_correlation(model.frozen.intents).double().numpy(), names, names),
        verdict=run.info.checks["intents"]["verdict"],
    )


def has_intents(model: Model) -> bool:
    return isinstance(model, KGIN) and model.config.use_intents and len(model.data.relations) > 0


def intent_model(model: Model) -> KGIN:
    if not (isinstance(model, KGIN) and has_intents(model)):
        raise UnsupportedError(
            f"This {model.name} run has no intents. They need kgin-grounded or kgin, and a graph."
        )
    return model


def intent_names(model: KGIN) -> list[str]:
    """Such as "1 · directed by": a number, and the relations that hold most of the intent's α."""
    relations, names = _with_inverses(model, model.data.relations.names), []
    for number, alpha in enumerate(model.frozen.alpha.numpy(), start=1):
        order = np.argsort(-alpha, kind="stable")
        leading = [relations[r] for r in order[:2] if alpha[r] >= alpha[order[0]] / 2]
        more = ", …" if alpha[order[: len(leading)]].sum() < 0.5 else ""
        names.append(f"{number} · {' + '.join(leading)}{more}")
    return names


def all_beta(model: KGIN) -> np.ndarray:
    """[users, P]."""
    data = model.data
    return model.beta(Histories(np.arange(len(data.users)), data.train, data.seen)).numpy()


def relation_weights(model: KGIN) -> np.ndarray:
    """[users, R]: Σ_p β(u, p) α(r, p), with each inverse added to its relation."""
    weights = all_beta(model) @ model.frozen.alpha.numpy()
    return weights.reshape(len(weights), -1, len(model.data.relations)).sum(1)


def _with_inverses(model: KGIN, labels: np.ndarray) -> list[str]:
    return [*labels, *(f"{label} (inverse)" for label in labels)][: model.frozen.alpha.shape[1]]
