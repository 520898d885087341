"""What a model with intents offers: α, β and names."""

from typing import NamedTuple

import numpy as np

from kgexplain.data.dataset import Dataset
from kgexplain.models.histories import Histories


class Leaders(NamedTuple):
    """What stands for an intent, the largest first."""

    relation: np.ndarray  # [facts]
    node: np.ndarray  # [facts] each fact's entity, as a node of the graph
    share: np.ndarray  # [facts] of all that the intent holds
    items: np.ndarray


class Intents:
    """Write `alpha` and `own_beta`."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    @property
    def alpha(self) -> np.ndarray:
        """[P, R], or [P, 2R] with the inverse relations apart. Rows sum to 1."""
        raise NotImplementedError

    def own_beta(self, histories: Histories) -> np.ndarray:
        """[n, P]. Rows sum to 1."""
        raise NotImplementedError

    def beta(self, histories: Histories) -> np.ndarray:
        """The β that is in the score: an edited one, or else the model's own."""
        return self.own_beta(histories) if histories.beta is None else histories.beta.astype(np.float32)

    @property
    def vectors(self) -> np.ndarray:
        """[P, d], on which the intents' independence is measured."""
        return self.alpha

    @property
    def kinds(self) -> list[str]:
        """Of each intent: "relation", "taste" or "habit". A habit's α is even, and plays no part."""
        return ["relation"] * len(self.alpha)

    @property
    def names(self) -> list[str]:
        """Such as "1 · directed by"."""
        return [
            f"{number} · {self.relation_label(alpha)}" for number, alpha in enumerate(self.alpha, start=1)
        ]

    def leaders(self, intent: int, count: int = 8) -> Leaders:
        """Up to `count` facts and items; none, where an intent weighs only relations."""
        return Leaders(*(np.zeros(0, int),) * 4)

    def relation_label(self, alpha: np.ndarray) -> str:
        """The relations that hold most of one intent's α."""
        relations, order = self.columns(self.data.relations.names), np.argsort(-alpha, kind="stable")
        leading = [relations[r] for r in order[:2] if alpha[r] >= alpha[order[0]] / 2]
        return " + ".join(leading) + ", …" * bool(alpha[order[: len(leading)]].sum() < 0.5)

    def columns(self, labels: np.ndarray) -> list[str]:
        """The relations' ids or names, for the columns of α."""
        return [*labels, *(f"{label} (inverse)" for label in labels)][: self.alpha.shape[1]]

    def by_relation(self, histories: Histories) -> np.ndarray:
        """[n, R]: Σ_p β(u, p) α(r, p), with each inverse added to its relation."""
        weights = self.beta(histories) @ self.alpha
        return weights.reshape(len(weights), -1, len(self.data.relations)).sum(1)
