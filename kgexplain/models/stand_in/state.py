"""What a stand-in has learned, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from kgexplain.data.dataset import TEST
from kgexplain.models.grounded.state import FactFit, Grounding


@dataclass(frozen=True)
class Manner:
    """How the model seems to read a history."""

    half_life: float = np.inf  # of a like's weight, in events
    dislike: float = 0.0  # what a dislike weighs, where a like weighs 1
    frequency: float = 0.0  # the power of the number of an item's events
    crowding: float = 0.0  # how much less an item weighs where the history has many like it
    last_split: float = TEST  # an imported model may never have seen the later rows


@dataclass(frozen=True)
class Links:
    """score(u, i) = (Σ_j h_j source_j) · target_i + bias · target_i0 + again(u, i).

    The columns of `target` are orthonormal, and the first is the average user's scores.
    """

    manner: Manner
    source: np.ndarray  # [items, rank]
    target: np.ndarray  # [items, rank]
    bias: float
    again: np.ndarray  # as in the grounded model's mixture


@dataclass(frozen=True)
class Fitted:
    links: Links
    facts: FactFit  # what paths and tastes account for of the links
    grounding: Grounding
    users: np.ndarray  # those in the fit
    reproduced: np.ndarray  # of the top 10 of each user who was left out
