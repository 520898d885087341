"""Ridge regression from a history to the model's scores: the links from item to item."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from kgexplain.data.dataset import TRAIN, VALID, Dataset
from kgexplain.models.grounded.recency import HALF_LIVES
from kgexplain.models.stand_in.state import Links, Manner
from kgexplain.models.stand_in.targets import Targets
from kgexplain.models.stand_in.weighing import Weighing
from kgexplain.ops import sparse

NO_AGAIN = np.zeros((3, 2))
_SHARED_PENALTY, _STEPS = 1e-3, 15
_MANNER_LIKES, _MANNER_USERS = 150_000, 1000
_CLEARLY_LESS = 0.99


def choose_manner(source: Dataset, targets: Targets, doubts_rows: bool) -> Manner:
    """One trait at a time, by how much of the scores is left over. Ties go to the plainer manner."""
    data, count = source.today(), np.searchsorted(targets.histories.starts, _MANNER_LIKES)
    sample = slice(max(count, _MANNER_USERS))
    histories, places = targets.histories[sample], torch.from_numpy(targets.places[sample])
    traits: dict[str, list] = {
        "last_split": [
            split for split in (VALID, TRAIN) if doubts_rows and (source.split == split + 1).any()
        ],
        "dislike": [1.0, -0.5] * bool(data.disliked.nnz),
        "frequency": [0.5, 1.0] * data.repeats,
        "half_life": [*HALF_LIVES[-2::-1]] * (data.timestamp is not None),
        "crowding": [1.0, 3.0, 10.0, 30.0, 100.0],
    }

    def left_over(manner: Manner) -> float:
        weights = Weighing(source, manner, targets.basis)(histories)
        return float(_shared(weights, targets.basis, places)[2].square().sum())

    best = Manner()
    least = left_over(best)
    for trait, values in traits.items():
        for manner in [replace(best, **{trait: float(value)}) for value in values]:
            if (left := left_over(manner)) < _CLEARLY_LESS * least:
                best, least = manner, left
    return best


def fit_links(source: Dataset, targets: Targets, manner: Manner, penalty: float) -> Links:
    """An item's `source` is a linear map of its `target`, which all items share, plus a part of its own."""
    weights = Weighing(source, manner, targets.basis)(targets.histories)
    turn, bias, left = _shared(weights, targets.basis, torch.from_numpy(targets.places))
    own = _ridge(weights, left, penalty * float(weights.data @ weights.data) / weights.shape[0])
    return Links(
        manner,
        (torch.from_numpy(_with_count(targets.basis)) @ turn + own).numpy(),
        targets.basis,
        bias,
        NO_AGAIN,
    )


def _shared(weights: csr_array, basis: np.ndarray, places: Tensor) -> tuple[Tensor, float, Tensor]:
    """The map from Σ_j h_j target_j to `places`, a bias for the first direction, and what they leave."""
    held = torch.from_numpy(sparse.times(weights, _with_count(basis)))
    features = torch.column_stack([held, torch.ones(len(held))]).double()
    gram, pull = features.T @ features, features.T @ places.double()
    gram.diagonal().add_(_SHARED_PENALTY * len(held) / held.shape[1])
    turn, first = torch.linalg.solve(gram[:-1, :-1], pull[:-1]), torch.linalg.solve(gram, pull[:, 0])
    turn[:, 0], bias = first[:-1], float(first[-1])
    left = places - held @ turn.float()
    left[:, 0] -= bias
    return turn.float(), bias, left


def _with_count(basis: np.ndarray) -> np.ndarray:
    """Centring the scores took out what all items have in common, so it comes back as a column."""
    return np.column_stack([basis, np.full(len(basis), len(basis) ** -0.5, np.float32)])


def _ridge(weights: csr_array, wanted: Tensor, penalty: float) -> Tensor:
    """[items, rank], by conjugate gradients for all columns at once."""
    back, penalty = weights.T.tocsr(), penalty + 1e-9
    diagonal = torch.from_numpy((weights * weights).sum(0) + penalty).float()[:, None]
    left = torch.from_numpy(sparse.times(back, wanted.numpy()))
    found, direction = torch.zeros_like(left), left / diagonal
    size = (left * direction).sum(0)
    for _ in range(_STEPS):
        moved = torch.from_numpy(sparse.times(back, sparse.times(weights, direction.numpy())))
        moved += penalty * direction
        step = size / ((direction * moved).sum(0) + 1e-30)
        found += step * direction
        left -= step * moved
        before, size = size, (left * left / diagonal).sum(0)
        direction = left / diagonal + size / (before + 1e-30) * direction
    return found
