"""How much each like of a history weighs: later ones more, by curves that validation mixes."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from kgexplain.models.histories import Histories
from kgexplain.ops import sparse

HALF_LIVES = np.array([1, 3, 12, np.inf])  # in events
FLAT = np.array([0, 0, 0, 1.0])  # the curve on which all likes weigh the same
_FORGOTTEN = 10  # half-lives


@dataclass(frozen=True)
class Likes:
    """The events that are likes, oldest first."""

    row: np.ndarray
    item: np.ndarray
    weight: np.ndarray
    entry: np.ndarray  # its place among the entries of `histories.liked`
    place: np.ndarray  # among all these events; those of one history and moment share their mean place
    ties: np.ndarray  # how many share that moment
    age: np.ndarray  # places before the history's last moment


_known: "WeakKeyDictionary[Histories, Likes]" = WeakKeyDictionary()
_read: "WeakKeyDictionary[Histories, dict[tuple[float, ...], csr_array]]" = WeakKeyDictionary()


def likes_of(histories: Histories) -> Likes:
    if (known := _known.get(histories)) is not None:
        return known
    kept, liked = np.flatnonzero(histories.weight > 0), histories.liked
    row, item = histories.row[kept], histories.item[kept]
    first, ties = runs(row, np.nan_to_num(histories.time[kept], nan=-np.inf))
    place = (first + (ties - 1) / 2).repeat(ties)
    first, lengths = runs(row)
    age = place[first + lengths - 1].repeat(lengths) - place
    liked.sort_indices()
    width = np.int64(histories.n_items)
    entry = np.searchsorted(sparse.rows_of(liked) * width + liked.indices, row * width + item)
    found = Likes(row, item, histories.weight[kept], entry, place, ties.repeat(ties), age.astype(np.float32))
    return _known.setdefault(histories, found)


def decay(age: np.ndarray, half_life: float) -> np.ndarray:
    halvings = age / np.float32(half_life)
    return np.where(halvings <= _FORGOTTEN, np.exp2(-np.minimum(halvings, _FORGOTTEN)), 0)


@dataclass(frozen=True)
class Reading:
    """h_j = n^power · Σ_k curve_k · d_jk / Σ_j d_jk, where d_jk = strength_j · 2^(−age_j / half-life_k).

    n is the history's summed strength, and an item's age is that of its latest like.
    """

    curve: np.ndarray
    power: float

    def __call__(self, histories: Histories) -> csr_array:
        """[n, items] h. Several terms share it, so do not change it."""
        known, key = _read.setdefault(histories, {}), (*self.curve, self.power)
        return known[key] if key in known else known.setdefault(key, self._weights(histories))

    def _weights(self, histories: Histories) -> csr_array:
        liked = histories.liked
        ages, row, shares = np.zeros(liked.nnz, np.float32), sparse.rows_of(liked), np.zeros(liked.nnz)
        if self.curve[:-1].any():
            likes = likes_of(histories)
            ages[:] = np.inf
            np.minimum.at(ages, likes.entry, likes.age)
        for weight, half_life in zip(self.curve, HALF_LIVES, strict=True):
            if weight:
                faded = liked.data * decay(ages, half_life) if np.isfinite(half_life) else liked.data
                shares += faded * (weight / np.bincount(row, faded, len(histories)).clip(min=1e-12))[row]
        return sparse.with_values(liked, shares * self.size(histories)[row])

    def size(self, histories: Histories) -> np.ndarray:
        """[n] n^power."""
        return histories.liked.sum(1, dtype=float) ** self.power


def runs(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each stretch of equal rows."""
    new = np.ones(len(columns[0]), bool)
    new[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    first = np.flatnonzero(new)
    return first, np.diff(first, append=len(new))
