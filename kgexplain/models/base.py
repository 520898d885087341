"""What every model offers to the trainer and to the explanations."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from kgexplain.data.dataset import TEST, Dataset
from kgexplain.data.graph import Graph
from kgexplain.errors import UnsupportedError
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.newcomers import popular_lately
from kgexplain.models.ranking import Scorer
from kgexplain.models.terms import Term
from kgexplain.ops import fused, portable

CPU = torch.device("cpu")

ABILITIES = {
    "what_if": "its scores respond to an edited history",
    "sources": "its scores can be split by history item",
    "intents": "it has α and β",
    "edit_intents": "its scores respond to another β",
    "facts": "the item's facts enter its scores",
    "fact_vectors": "a fact counts through a learned vector, also where no history item has it",
    "graph_task": "it also learns to predict facts",
    "exact": "the parts of its scores are the model's own, not a stand-in's",
    "stand_in": "its own parts name few reasons or none, so a stand-in is offered",
}


class Config(BaseModel):
    """Settings of every model. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    protocol: Literal["ranking", "ctr"] = Field(
        "ranking", description="Rank all items, or tell clicks from sampled non-clicks as the MKR paper does."
    )

    @property
    def by_epochs(self) -> bool:
        return False

    @property
    def idle(self) -> set[str]:
        """The settings that play no part beside these values."""
        return set()


class GradientConfig(Config):
    """Settings of the models that learn by gradient descent."""

    dim: int = Field(64, ge=2, le=1024, description="Size of each vector.")
    epochs: int = Field(200, ge=1, description="Most passes over the training rows.")
    patience: int = Field(8, ge=1, description="Fewest epochs without a better validation score to stop.")
    learning_rate: float = Field(0.01, gt=0, description="Adam's step size.")
    batch_size: int | None = Field(None, ge=1, description="Rows a step; by default, 4 to 24 steps an epoch.")
    negatives: int = Field(16, ge=1, le=1024, description="Unseen items sampled for each training row.")

    @property
    def by_epochs(self) -> bool:
        return True


class Judge(Protocol):
    """Validation rows, as far as a model may use them to choose among its own settings."""

    @property
    def validation(self) -> Any:
        """Their `histories` and, as a csr of ones, their held-out `items`."""

    def report(self, message: str) -> None:
        """Say what a long step is doing."""

    def __call__(self, scorer: Scorer) -> float:
        """The validation score; higher is better."""

    def of_mixtures(self, scorers: Sequence[Scorer], weights: np.ndarray) -> np.ndarray:
        """The validation score of Σ_t weights[m, t] · scorers[t], for each mixture m."""


class Model(nn.Module):
    """A recommender over one dataset: a named, weighted sum of terms. Only `terms` must be written.

    The trainer calls `prepare`, then `losses` and `freeze` once an epoch, then `finish`. A saved
    model is rebuilt from its data and config with no `rng`, given its `state_dict` by `restore`, and frozen.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    config_type: ClassVar[type[Config]] = Config
    reads_history: ClassVar[bool] = True  # whether scores respond to an edited history
    reads_graph: ClassVar[bool] = True
    gives_logits: ClassVar[bool] = False  # whether score 0 means a click probability of one half
    needs_stand_in: ClassVar[bool] = False  # whether its scores are mostly from vectors that name no reason
    explains_itself: ClassVar[bool] = True  # if not, it is always explained by its stand-in
    is_lists: ClassVar[bool] = False  # whether only each user's best items have a score

    def __init__(self, data: Dataset, config: Any, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.data, self.config = data, config
        self.serves_newcomers = config.protocol == "ranking"  # see `newcomers`
        self.device: torch.device = CPU
        self.ops: ModuleType = fused

    def terms(self) -> dict[str, Term]:
        """By name. It is called for every batch, so keep what is costly to build."""
        raise NotImplementedError

    def weights(self) -> dict[str, float]:
        """Each term's weight in the score."""
        return dict.fromkeys(self.terms(), 1.0)

    @property
    def intents(self) -> Intents | None:
        return None

    def weighted_terms(self) -> list[tuple[Term, float]]:
        """The terms that take part in the score."""
        weights = self.weights()
        return [(term, weights[name]) for name, term in self.terms().items() if weights[name]]

    def scores(self, histories: Histories) -> np.ndarray:
        """[histories, items] float32, in an array that the caller may overwrite."""
        return self.with_newcomers(summed_scores(self.weighted_terms(), histories), histories)

    def histories(self, users: np.ndarray | None = None, split: int = TEST) -> Histories:
        """The stored histories from which its lists are ranked."""
        return Histories.stored(self.data, users, split)

    def answers(self) -> np.ndarray:
        """[users] whether it has scores for them."""
        return np.ones(len(self.data.users), bool)

    def with_newcomers(self, scores: np.ndarray, histories: Histories) -> np.ndarray:
        if (empty := self.newcomers(histories)).any():
            scores[empty] = self.popular_lately[1]
        return scores

    def newcomers(self, histories: Histories) -> np.ndarray:
        """[n] whether a history gets what is popular lately, in place of the terms, for want of a like."""
        return histories.is_empty & self.serves_newcomers

    @cached_property
    def popular_lately(self) -> tuple[str, np.ndarray]:
        return popular_lately(self.data)

    @property
    def kinds(self) -> list[str]:
        """Of the parts of its scores; those on paths first."""
        terms = sorted(self.terms().values(), key=lambda term: not term.on_paths)
        return list(dict.fromkeys(kind for term in terms for kind in term.kinds))

    @property
    def abilities(self) -> set[str]:
        """Keys of ABILITIES. Work that needs one checks for it before it starts."""
        has = {
            "what_if": self.reads_history,
            "sources": self.reads_history,
            "intents": self.intents is not None,
            "edit_intents": self.intents is not None,
            "exact": self.explains_itself,
            "stand_in": self.needs_stand_in,
            "facts": "graph" in self.kinds,
        }
        return {ability for ability in has if has[ability]}

    def require_intents(self) -> Intents:
        if (intents := self.intents) is None:
            raise UnsupportedError(
                f"This {self.name} run has no intents. They need a graph, and a KGIN or a stand-in."
            )
        return intents

    @cached_property
    def graph(self) -> Graph:
        return Graph.of(self.data)

    def likely_tails(self, item: int, k: int) -> list[tuple[int, int, float, bool]]:
        """With a graph task: relation, entity, belief and whether it is stored, for k tails a relation."""
        raise UnsupportedError(f"Only MKR predicts tails, and this is a {self.name} run.")

    @classmethod
    def memory_needed(cls, data: Dataset, config: Any) -> dict[str, int]:
        """Rough bytes that training takes, by the setting that would lower them."""
        return {}

    def use(self, device: torch.device, ops: ModuleType | None = None) -> None:
        """Train on `device`. Scoring always runs on the CPU."""
        self.device, self.ops = device, ops or (fused if device == CPU else portable)
        self.to(device)

    def prepare(self, judge: Judge, rng: np.random.Generator) -> None:
        """Fit whatever needs no epochs."""

    def losses(self, epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """The loss of each step of one epoch."""
        return iter(())

    def epoch_loss(self, losses: list[float]) -> float:
        """What the learning curve shows of one epoch's losses."""
        return sum(losses) / max(len(losses), 1)

    def finish(self, judge: Judge) -> None:
        """Choose what can only be chosen once the best epoch is known."""

    def reread_history(self) -> None:
        """Fit again on more rows, with the settings that were chosen. The trainer then adds any epochs."""

    def without_facts(self, data: Dataset) -> "Model":
        """The same weights over `data`, which lacks some of the triples."""
        model = type(self)(data, self.config, None)
        model.restore(self.state_dict())
        model.freeze()
        return model

    def freeze(self) -> None:
        """Compute, from the current weights, what the terms need."""

    def extra_metrics(self) -> dict[str, float]:
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:
        restore_buffers(self, state)


def restore_buffers(module: nn.Module, state: dict[str, Tensor]) -> None:
    """Copy in a `state_dict`, whose buffers may have sizes that only fitting reveals."""
    for key, buffer in dict(module.named_buffers()).items():
        owner, _, leaf = key.rpartition(".")
        setattr(module.get_submodule(owner), leaf, torch.empty_like(state[key], device=buffer.device))
    module.load_state_dict(state)


def summed_scores(terms: Sequence[tuple[Term, float]], histories: Histories) -> np.ndarray:
    """Σ weight · term, added up in one array."""
    total = None
    for term, weight in terms:
        total = term.add_scores(histories, weight, total)
    return (
        np.zeros(histories.liked.shape, np.float32)
        if total is None
        else np.ascontiguousarray(total, np.float32)
    )


def table(rng: np.random.Generator | None, *shape: int, spread: float) -> nn.Parameter:
    """Normal initial weights, drawn without touching torch's global generator. Unset without `rng`."""
    if rng is None:
        return nn.Parameter(torch.from_numpy(np.empty(shape, np.float32)))
    return nn.Parameter(torch.from_numpy(rng.standard_normal(shape, dtype=np.float32) * np.float32(spread)))


def mean_square(vectors: Tensor, rows: np.ndarray) -> Tensor:
    """The mean of ‖vectors[row]‖² over `rows`, without gathering them."""
    counts = torch.from_numpy(np.bincount(rows, minlength=len(vectors))).to(vectors)
    return (counts @ vectors.square()).sum() / len(rows)


def all_dots(users: Tensor, items: Tensor) -> np.ndarray:
    """[users, items]: users @ items.T."""
    if len(users) < 32 or len(items) < 8192:
        return (users @ items.T).numpy()
    # As a convolution it runs on oneDNN, which at this size is twice as quick as MKL on AMD processors.
    return nn.functional.conv1d(items.T[None], users[:, :, None])[0].contiguous().numpy()
