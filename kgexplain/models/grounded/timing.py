"""Weights for a few scores, from what users did next in the validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.sparse import csr_array

from kgexplain.data.dataset import VALID, Dataset
from kgexplain.models.grounded.recency import runs
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import Scorer, blocks, top_k
from kgexplain.ops import sparse

_MOST_MOMENTS, _MOST_CELLS, _MOST_EVENTS = 3000, 30_000_000, 400_000
_LATER = 0.5  # what each further moment counts, against the one before
_BY_MIXTURE, _BY_EACH = 120, 15  # the shortlist's items
_DOUBT = 2.0  # the pull of each weight to 0, in moments


@dataclass(frozen=True)
class Moments:
    """Histories as they stood at moments of the validation rows, and what was liked from then on."""

    histories: Histories
    next: csr_array  # [moments, items] rows sum to 1


def moments_of(data: Dataset, rng: np.random.Generator) -> Moments:
    """A user whose validation rows are not their latest has one moment: after all their training rows."""
    held = data.standing(data.split == VALID)
    events = data.chronological[(data.history | held)[data.chronological]]
    events = events[np.argsort(2 * data.user[events].astype(np.int64) + held[events], kind="stable")]
    user, item, weight, held = data.user[events], data.item[events], data.weight[events], held[events]
    time = np.full(len(events), np.nan) if data.timestamp is None else data.timestamp[events]
    starts, clock = np.searchsorted(user, np.arange(len(data.users) + 1)), np.nan_to_num(time, nan=-np.inf)
    goes_back = (clock[1:] < clock[:-1]) & (user[1:] == user[:-1])
    first, lengths = runs(user, held, np.where(np.isin(user, user[1:][goes_back]), 0, clock))
    moment = np.arange(len(first)).repeat(lengths)

    cuts = rng.permutation(first[held[first] & (first > starts[user[first]])])
    cuts = cuts[np.argsort(user[cuts], kind="stable")]
    turn = np.arange(len(cuts)) - np.searchsorted(user[cuts], user[cuts])  # so that users count alike
    cuts = cuts[np.argsort(turn + rng.random(len(cuts)))][
        : min(_MOST_MOMENTS, _MOST_CELLS // len(data.items) + 300)
    ]
    cuts = np.sort(cuts[: np.searchsorted(np.cumsum(cuts - starts[user[cuts]]), _MOST_EVENTS) + 1])

    row, at = sparse.entries_of(starts, user[cuts])
    before, shape = at < cuts[row], (len(cuts), len(data.items))

    def strongest(kept: np.ndarray, values: np.ndarray) -> csr_array:
        keys, entry = np.unique(row[kept] * shape[1] + item[at[kept]], return_inverse=True)
        largest = np.zeros(len(keys), np.float32)
        np.maximum.at(largest, entry, values[kept].astype(np.float32))
        return csr_array((largest, tuple(part.astype(np.int32) for part in np.divmod(keys, shape[1]))), shape)

    liked, past = weight[at] > 0, at[before]
    histories = replace(
        Histories.stored(data, user[cuts]),
        starts=np.searchsorted(row[before], np.arange(len(cuts) + 1)),
        item=item[past],
        weight=weight[past],
        time=time[past],
        liked=strongest(before & liked, weight[at]),
        excluded=strongest(before & ~(liked & data.repeats), np.ones(len(at))),
    )
    wanted = strongest(~before & liked, weight[at] * _LATER ** (moment[at] - moment[cuts[row]]).clip(0, 30))
    return Moments(histories, sparse.with_values(wanted, wanted.data / wanted.sum(1)[sparse.rows_of(wanted)]))


@dataclass(frozen=True)
class Shortlists:
    """For each moment, the likeliest items: their score by each scorer, and how much they were liked."""

    values: np.ndarray  # [moments, items, scorers]
    liked: np.ndarray  # [moments, items]
    usable: np.ndarray  # [moments, items] False where a list is padded

    @classmethod
    def of(cls, moments: Moments, scorers: Sequence[Scorer]) -> "Shortlists":
        found = []
        for rows, whole in blocks(moments.histories):
            size = max(len(whole) // 4, 1)  # every scorer's scores are held at once
            for start in range(0, len(whole), size):
                block, wanted = whole[start : start + size], moments.next[rows][start : start + size]
                scores, even = [scorer(block) for scorer in scorers], torch.zeros(block.liked.shape)
                tops = [top_k(each.copy(), block.excluded, _BY_EACH) for each in scores]
                for each, (_, best) in zip(scores, tops, strict=True):
                    even.add_(torch.from_numpy(each), alpha=1 / (best.clip(min=0).mean() + 1e-12))
                tops.append(top_k(even.numpy(), block.excluded, _BY_MIXTURE))
                items = np.sort(np.concatenate([items for items, _ in tops], 1), 1)
                usable = np.diff(items, prepend=-1) > 0
                values = np.stack([np.take_along_axis(each, items, 1) for each in scores], 2)
                found.append((values, np.take_along_axis(wanted.toarray(), items, 1) * usable, usable))
        values, liked, usable = map(np.concatenate, zip(*found, strict=True))
        hit = liked.any(1)
        return cls(values[hit], liked[hit], usable[hit])

    def fit(self, least: np.ndarray) -> np.ndarray:
        """[scorers] the weights under which a softmax over each list finds the likes likeliest.

        None is below `least`, in units of its scorer's spread.
        """
        centred = self.values - self.values.mean(1, keepdims=True)
        spread = np.sqrt(np.einsum("mis,mis->s", centred, centred) / self.liked.size)
        spread[spread < 1e-12] = np.inf
        values, liked = torch.from_numpy(centred / spread), torch.from_numpy(self.liked / self.liked.sum())
        padding, doubt = torch.from_numpy(np.where(self.usable, 0, -1e9)).float(), _DOUBT / len(liked)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logs = (values @ torch.from_numpy(weights).float() + padding).log_softmax(1)
            slope = (logs.exp() * liked.sum(1, keepdim=True) - liked).flatten() @ values.flatten(0, 1)
            value = doubt * weights @ weights - float((liked * logs).sum(dtype=torch.float64))
            return value, slope.double().numpy() + 2 * doubt * weights

        bounds, options = [(low, None) for low in least], {"maxiter": 60, "ftol": 1e-6}
        return (
            minimize(loss, least + 0.05, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
            / spread
        )
