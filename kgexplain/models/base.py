"""What every model offers to the trainer and to the explanations."""

from collections.abc import Callable, Iterator
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from kgexplain.data.dataset import Dataset
from kgexplain.data.graph import Graph
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import Scorer
from kgexplain.ops import fused, portable

CPU = torch.device("cpu")

ABILITIES = {
    "what_if": "its scores respond to an edited history",
    "intents": "it has α and β",
    "facts": "the item's facts enter its scores",
    "fact_vectors": "a fact counts through a learned vector, also where no history item has it",
    "graph_task": "it also learns to predict facts",
}


class Config(BaseModel):
    """Settings of every model. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    protocol: Literal["ranking", "ctr"] = Field(
        "ranking", description="Rank all items, or tell clicks from sampled non-clicks as the MKR paper does."
    )


class GradientConfig(Config):
    """Settings of the models that learn by gradient descent."""

    dim: int = Field(64, ge=2, le=1024, description="Size of each vector.")
    epochs: int = Field(200, ge=1, description="Most passes over the training rows.")
    patience: int = Field(8, ge=1, description="Fewest epochs without a better validation score to stop.")
    learning_rate: float = Field(0.01, gt=0, description="Adam's step size.")
    batch_size: int | None = Field(None, ge=1, description="Rows a step; by default, 4 to 24 steps an epoch.")
    negatives: int = Field(16, ge=1, le=1024, description="Unseen items sampled for each training row.")


class Judge(Protocol):
    """Validation rows, as far as a model may use them to choose among its own settings."""

    def __call__(self, scorer: Scorer) -> float:
        """The validation score; higher is better."""

    def of_mixtures(self, terms: Callable[[Histories], list[np.ndarray]], weights: np.ndarray) -> np.ndarray:
        """The validation score of Σ_t weights[m, t] · terms[t], for each mixture m."""


class Model(nn.Module):
    """A recommender over one dataset.

    The trainer calls `prepare`, then `losses` and `freeze` once an epoch, then `finish`. A saved
    model is rebuilt from its data and config with no `rng`, given its `state_dict` by `restore`, and frozen.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    config_type: ClassVar[type[Config]] = Config
    reads_history: ClassVar[bool] = True  # whether scores respond to an edited history
    reads_graph: ClassVar[bool] = True
    gives_logits: ClassVar[bool] = False  # whether score 0 means a click probability of one half

    def __init__(self, data: Dataset, config: Any, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.data, self.config = data, config
        self.device: torch.device = CPU
        self.ops: ModuleType = fused

    @cached_property
    def graph(self) -> Graph:
        return Graph.of(self.data)

    @property
    def abilities(self) -> set[str]:
        return {"what_if"} if self.reads_history else set()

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

    def finish(self, judge: Judge) -> None:
        """Choose what can only be chosen once the best epoch is known."""

    def reread_history(self) -> None:
        """Recompute what is derived from the training rows, keeping what was learned and chosen."""

    def build_indexes(self) -> None:
        """Do now what the first question would derive from the data alone. It runs beside `freeze`."""

    def freeze(self) -> None:
        """Compute, from the current weights, what `scores` needs."""

    def scores(self, profiles: Histories) -> np.ndarray:
        """[profiles, items] float32, in an array that the caller may overwrite."""
        raise NotImplementedError

    def extra_metrics(self) -> dict[str, float]:
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:
        """Copy in a `state_dict`, whose buffers may have sizes that only fitting reveals."""
        for key in dict(self.named_buffers()):
            owner, _, leaf = key.rpartition(".")
            setattr(self.get_submodule(owner), leaf, torch.empty_like(state[key], device=self.device))
        self.load_state_dict(state)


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
