"""What the grounded model has learned, as plain arrays, and how they enter its `state_dict`."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Generic, TypeVar, cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import nn

from kgexplain.models.together import ItemWeights

T = TypeVar("T")


@dataclass(frozen=True)
class FactWeights:
    """A path j → x → i weighs deg_r(j)^−fan · weight(r, x) · deg_r(i)^−½ · appeal(i)."""

    slots: np.ndarray  # [slots] their sorted keys
    weight: np.ndarray  # [slots]
    appeal: np.ndarray  # [items]
    fan: float
    new: np.ndarray  # [items] a mask; paths to these are also multiplied by `novelty`
    novelty: np.ndarray  # [slots]


@dataclass(frozen=True)
class Standings:
    """[items] each."""

    lately: np.ndarray  # its share of recent likes
    trend: np.ndarray  # that, over its share of all likes
    loyalty: np.ndarray  # the share of its likes that are repeats


@dataclass(frozen=True)
class Tastes:
    """Taste p is a weighting of facts."""

    slots: np.ndarray  # [facts] the keys of those that any taste weighs
    loadings: np.ndarray  # [facts, tastes]
    idf: np.ndarray  # [facts]
    length: np.ndarray  # [items] of each item's vector of facts
    floor: float  # an item whose facts reach this much belongs half to no taste
    appeal: np.ndarray  # [items]
    gain: np.ndarray  # [tastes]


@dataclass(frozen=True)
class Grounding:
    """The intents: first those that follow relations, then tastes, then habits.

    Relations come in groups, each with one gate: (Σ_p β(u, p) attention(p, group) / mass)^power · scale.
    """

    group: np.ndarray  # [relations]
    attention: np.ndarray  # [relation intents, groups]
    alpha: np.ndarray  # [relation intents, relations]
    prior: np.ndarray  # [groups] how readily a history item is put down to each
    usual: np.ndarray  # [groups] the mean share of a history that each accounts for
    evidence: np.ndarray  # [users, groups] each stored history's shares
    sharpness: float  # above 0, as in format 1, β is a softmax of the evidence times this
    traffic: np.ndarray  # [groups] each one's share in the weight of all paths
    personal: float  # how far β follows the evidence, and not the traffic
    power: float
    scale: np.ndarray  # [groups]
    mass: np.ndarray  # [5] the usual β of all relation intents, of all tastes, and of each habit
    habit_usual: np.ndarray  # [3] the mean strength of each habit


@dataclass(frozen=True)
class FactFit:
    """K[j, i] = popularity(i) + the paths from j to i + Σ_p m(j, p) · taste target(i, p)."""

    paths: FactWeights
    tastes: Tastes
    popularity: np.ndarray  # [items]

    def scaled(self, factor: np.ndarray | float) -> "FactFit":
        """With what each item gets multiplied by `factor`."""
        return FactFit(
            replace(self.paths, appeal=self.paths.appeal * factor),
            replace(self.tastes, appeal=self.tastes.appeal * factor),
            self.popularity * factor,
        )


@dataclass(frozen=True)
class Mixture:
    """How much of each term is in the score. A curve has one weight for each of `recency.HALF_LIVES`."""

    likes: np.ndarray  # the curve of liked together; the terms of K add their part of the next
    followed: np.ndarray  # the curve of followed by
    again: np.ndarray  # [half-lives, 2] plain, and times the item's loyalty and trend
    lately: float
    dislike: float
    length_power: float  # a history weighs its number of likes to this power

    def times(self, factor: float) -> "Mixture":
        return replace(self, **{name: getattr(self, name) * factor for name in _WEIGHTS})

    def plus(self, other: "Mixture") -> "Mixture":
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in _WEIGHTS})


_WEIGHTS = "likes", "followed", "again", "lately", "dislike"


@dataclass(frozen=True)
class Learned:
    facts: FactFit
    together: csr_array  # [items, items] each, from a history item to the item
    followed: csr_array
    disliked: csr_array
    followed_by_facts: float  # the multiple of K that was taken out of `followed`
    penalty: float  # λ of liked together
    graph_first: float  # what the facts' fit was multiplied by
    smoothed: float  # 1 if liked together has its low-rank part, else 0
    standings: Standings
    grounding: Grounding
    mixture: Mixture


class Held(nn.Module, Generic[T]):
    """A dataclass of arrays, floats, square sparse matrices and further such dataclasses, held as buffers."""

    def __init__(self, kind: type[T]) -> None:
        super().__init__()
        self._kind: Any = kind
        for field in fields(cast(Any, kind)):
            if is_dataclass(field.type):
                self.add_module(field.name, Held(cast(Any, field.type)))
            elif field.type is csr_array:
                self.add_module(field.name, ItemWeights())
            else:
                self.register_buffer(field.name, torch.zeros(1))

    def get(self) -> T:
        values = {}
        for field in fields(self._kind):
            held = getattr(self, field.name)
            if isinstance(held, torch.Tensor):
                values[field.name] = float(held) if field.type is float else held.cpu().numpy()
            else:
                values[field.name] = held.get() if isinstance(held, Held) else held.matrix
        return self._kind(**values)

    def set(self, value: T) -> None:
        for field in fields(self._kind):
            held, given = getattr(self, field.name), getattr(value, field.name)
            if isinstance(held, torch.Tensor):
                setattr(self, field.name, torch.from_numpy(np.array(given, order="C")))
            else:
                held.set(given) if isinstance(held, Held) else held.hold(given)
