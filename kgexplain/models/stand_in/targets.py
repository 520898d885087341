"""What a stand-in is fitted to: each user's scores, centred and scaled, in a few directions."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from torch import Tensor
from torch.nn.functional import normalize, pad

from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import blocks
from kgexplain.ops import sparse

_BASIS_CELLS, _BASIS_USERS = 30_000_000, (512, 2048)
_BLOCK_CELLS, _MOMENTUM, _DRAWN, _HEIGHTS_EVERY = 4_000_000, 0.8, 0.3, 6


@dataclass(frozen=True)
class Targets:
    """The users' scores are about `places @ basis.T`."""

    histories: Histories
    places: np.ndarray  # [users, rank] of length 1
    basis: np.ndarray  # [items, rank] orthonormal columns; the first is the average user's direction

    @classmethod
    def of(cls, histories: Histories, places: Tensor, basis: Tensor) -> "Targets":
        """From any two factors. Directions that hold next to nothing are dropped."""
        places = places / places.norm(dim=1, keepdim=True).clamp(min=1e-12)
        spread, turn = torch.linalg.eigh(places.double().T @ places.double())
        turn = turn[:, spread >= 1e-7 * spread[-1]].flip(1)
        average = places.double().mean(0) @ turn
        facing, lengths = torch.linalg.qr(torch.column_stack([average, torch.eye(len(average))]))
        turn = (turn @ facing * (-1 if lengths[0, 0] < 0 else 1)).float()
        return cls(histories, (places @ turn).numpy(), (basis @ turn).contiguous().numpy())


def from_scores(model: Model, histories: Histories, rank: int) -> Targets:
    """The leading directions of a sample's scores, by subspace iteration, and everyone's place in them."""
    sample = _standard(model, histories[: int(np.clip(_BASIS_CELLS // histories.n_items, *_BASIS_USERS))])
    basis = _random(histories.n_items, min(rank, *sample.shape))
    for _ in range(3):
        basis = torch.linalg.qr(sample.T @ torch.linalg.qr(sample @ basis).Q).Q
    others = [_standard(model, block) @ basis for _, block in blocks(histories[len(sample) :])]
    return Targets.of(histories, torch.cat([sample @ basis, *others]), basis)


def from_lists(
    histories: Histories, heights: csr_array, rank: int, passes: int, *, hides_own: bool
) -> Targets:
    """Complete the lists to scores of low rank, by alternating least squares with momentum.

    A listed item starts at its height above 0, of which only the order is kept.
    Of any other item it is only known that it lies below 0, or, if the model `hides_own` items of the
    history, nothing. Each pass draws the users a little to where their histories would place them.
    """
    columns = np.flatnonzero(np.bincount(heights.indices, minlength=histories.n_items))
    listed, own = heights[:, columns], histories.excluded.maximum(histories.liked).sign()[:, columns]
    own = csr_array(own - own * listed.sign()) * hides_own
    own.eliminate_zeros()
    start = listed + own * float(np.quantile(heights.data, 0.95))
    basis = _random(len(columns), min(rank, *listed.shape))
    for _ in range(3):
        places = torch.linalg.qr(torch.from_numpy(sparse.times(start, basis.numpy()))).Q
        basis = torch.linalg.qr(torch.from_numpy(sparse.times(start.T.tocsr(), places.numpy()))).Q
    now = before = torch.from_numpy(sparse.times(start, basis.numpy())), basis

    size = max(_BLOCK_CELLS // len(columns), 1)
    pieces = [
        (rows, listed[rows].tocoo(), own[rows].tocoo())
        for rows in (slice(first, first + size) for first in range(0, len(histories), size))
    ]
    liked = histories.liked[:, columns]
    for number in range(1, passes + 1):
        left = torch.cat([(1 + _MOMENTUM) * now[0], -_MOMENTUM * before[0]], 1)
        right, places, pull = torch.cat([now[1], before[1]], 1), torch.empty_like(now[0]), 0 * now[1]
        for rows, known, free in pieces:
            filled = left[rows] @ right.T
            cells = filled.numpy()
            if number % _HEIGHTS_EVERY == 0:
                known.data = _in_order(cells[known.row, known.col], known)
            kept = cells[free.row, free.col]
            filled.clamp_(max=0)
            cells[free.row, free.col], cells[known.row, known.col] = kept, known.data
            places[rows] = filled @ now[1]
            pull.addmm_(filled.T, places[rows])
        basis, lengths = torch.linalg.qr(pull)
        inverse = torch.linalg.pinv(places.double().T @ places.double(), rtol=1e-9, hermitian=True)
        places = places @ (inverse @ lengths.double().T).float()
        before, now = now, (places.lerp(_placed(liked, basis, places), _DRAWN), basis)

    basis, lengths = torch.linalg.qr(now[1] - now[1].mean(0))
    everywhere = basis.new_zeros(histories.n_items, basis.shape[1])
    everywhere[torch.from_numpy(columns)] = basis
    return Targets.of(histories, now[0] @ lengths.T, everywhere)


def _in_order(values: np.ndarray, known: coo_array) -> np.ndarray:
    """Each row's `values`, sorted into the order of its known heights, ending near 0 and with their sum."""
    row, heights = known.row, np.empty_like(values)
    heights[np.lexsort((known.data, row))] = values[np.lexsort((values, row))]
    lowest = np.full(known.shape[0], np.inf, np.float32)
    np.minimum.at(lowest, row, values)
    heights += 1e-3 - lowest[row]
    return (heights * np.bincount(row, known.data)[row] / np.bincount(row, heights)[row]).astype(np.float32)


def _placed(liked: csr_array, basis: Tensor, places: Tensor) -> Tensor:
    """`places`, as far as a linear map of each history's summed `basis` rows predicts their directions."""
    held = normalize(
        torch.from_numpy(sparse.times(liked, pad(basis, (0, 1), value=len(basis) ** -0.5).numpy()))
    )
    held = pad(held, (0, 1), value=1.0).double()
    gram = held.T @ held
    gram.diagonal().add_(1e-3 * len(held) / held.shape[1])
    predicted = held @ torch.linalg.solve(gram, held.T @ normalize(places).double())
    return normalize(predicted.float()) * places.norm(dim=1, keepdim=True)


def _standard(model: Model, histories: Histories) -> Tensor:
    """An item without a score stands with the user's lowest."""
    scores = torch.from_numpy(model.scores(histories))
    scores = scores.maximum(scores.nan_to_num(neginf=torch.inf).amin(1, keepdim=True))
    scores -= scores.mean(1, keepdim=True)
    return scores / scores.norm(dim=1, keepdim=True).clamp(min=1e-20)


def _random(*shape: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng(0).standard_normal(shape, dtype=np.float32))
