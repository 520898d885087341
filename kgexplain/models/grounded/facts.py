"""The graph goes first: popularity, paths and tastes are fitted to the histories before liked together is."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy.optimize import nnls
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import lsqr

from kgexplain.models.grounded.paths import PathWeights, Slots
from kgexplain.models.grounded.state import FactFit, FactWeights, Tastes
from kgexplain.models.grounded.tastes import Membership
from kgexplain.models.together import user_weights
from kgexplain.ops import sparse

DAMPING = 0.5  # a user weighs |N_u|^−DAMPING
FAN = 0.3
PATH_APPEAL, TASTE_APPEAL = 0.8, 0.9  # powers of an item's popularity
POPULARITY_POWERS = 1.0, 0.6
# A mean of four fits shares the credit: popularity alone, with paths, with tastes, and with both.
CREDIT = np.array([0.03, 0.71, 0.16, 0.1])
NEW_APPEAL, NEW_MASS = 0.5, 0.25  # for a new item: powers of its estimated popularity and of a slot's mass
NEW_STANDING, NEW_TASTES = 0.1, 0.4  # the trust in these, beside its paths
_COUNTS = 0.3  # the spread of a count of facts as a feature, where all of an item's facts have length 1
_BANDS = 2, 6, 25, 100  # of a slot's size
_LARGEST_RELATIONS = 7  # the others share their weights, until each slot gets its own
_SLOT_DOUBT = 3.0  # pairs of likes that a slot's own weight must outweigh
_TOLL = 0.5
_LEAST = 0.05  # of the mean weight, so that every slot can earn one
_FIT_ITEMS, _FIT_LIKES, _FIT_USERS, _SLOT_WORK, _CHUNK = 4096, 40_000, 1024, 8e8, 128

Wanted = Callable[[np.ndarray], np.ndarray]
"""[users, items] what the terms should reproduce for these rows of the history."""


class Kernel:
    """K, with no gate and with 0 from an item to itself."""

    def __init__(self, slots: Slots, facts: FactFit) -> None:
        self.paths, self.tastes = _ungated(slots, facts.paths), Membership(slots, facts.tastes)
        self.popularity = facts.popularity.astype(np.float32)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        found = torch.from_numpy(self.paths.between(sources, targets))
        found += torch.from_numpy(self.popularity[targets])
        left, right = self.tastes.of_items[sources], self.tastes.targets[targets]
        found.addmm_(torch.from_numpy(left), torch.from_numpy(right).T)
        found[np.intersect1d(sources, targets, return_indices=True)[1:]] = 0
        return found.numpy()

    def against(self, sources: np.ndarray, targets: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        left, right = self._factors[0][sources].T.tocsr(), self._factors[1][targets]
        used = np.flatnonzero(np.diff(left.indptr) * np.bincount(right.indices, minlength=right.shape[1]))
        left, right = left[used], right[:, used]
        parts = (matrix[:, start : start + _CHUNK] for start in range(0, matrix.shape[1], _CHUNK))
        return np.hstack([sparse.times(right, sparse.times(left, part)) for part in parts])

    def take_from(self, matrix: csr_array, popularity: np.ndarray) -> tuple[csr_array, float]:
        """(matrix − κK)₊, and the κ that least squares gives on the rows of items drawn by popularity."""
        items = np.arange(len(popularity))
        rows = np.unique(np.random.default_rng(0).choice(items, _CHUNK, p=popularity / popularity.sum()))
        block = self.block(rows, items)
        share = float((matrix[rows] * block).sum() / (np.square(block).sum(dtype=float) + 1e-30))
        rest = matrix.copy()
        rest.data = (matrix.data - share * sparse.dots_at(matrix, *self._factors)).clip(min=0)
        rest.eliminate_zeros()
        return rest, share

    @cached_property
    def _factors(self) -> list[csr_array]:
        """K is the first times the second's transpose, but for its diagonal."""
        return [
            hstack([factor, csr_array(tastes), csr_array(column[:, None])], "csr", np.float32)
            for factor, tastes, column in (
                (self.paths.source, self.tastes.of_items, np.ones(len(self.popularity))),
                (self.paths.target, self.tastes.targets, self.popularity),
            )
        ]


def damped_popularity(history: csr_array) -> np.ndarray:
    return history.T @ user_weights(history, DAMPING).astype(float) + 1


def estimated_popularity(slots: Slots, popularity: np.ndarray, new: np.ndarray) -> np.ndarray:
    """For the `new` items, by ridge regression of the others' root popularity on their facts, and on how
    many facts of each relation they have, how many of those are shared, and how widely.
    """
    if not new.any() or new.all() or not slots.members.nnz:
        return popularity
    slot, item = slots.of_edge, slots.graph.source[: len(slots.of_edge)]
    cell, shape = item * (_LARGEST_RELATIONS + 1) + _relation_rank(slots)[slot], (len(new), -1)
    counts = np.hstack(
        [
            np.log1p(np.bincount(cell, each[slot], len(new) * (_LARGEST_RELATIONS + 1))).reshape(shape)
            for each in (np.ones(len(slots)), slots.size > 1, np.log(slots.size))
        ]
    )
    counts = _COUNTS * (counts - counts.mean(0)) / (counts.std(0) + 1e-9)
    facts = hstack([slots.members / np.sqrt(slots.members.nnz / len(new)), csr_array(counts)], "csr")
    known = np.sqrt(popularity[~new])
    weights = lsqr(facts[~new], known - known.mean(), damp=1.3, iter_lim=60)[0]
    guess = np.where(np.diff(slots.members.indptr), known.mean() + facts @ weights, 1)
    return np.where(new, guess.clip(min=1) ** 2, popularity)


def fit_facts(
    slots: Slots, history: csr_array, tastes: Tastes, new: np.ndarray, wanted: Wanted | None = None
) -> FactFit:
    """Predict each row of `history` from its other items by least squares, with no weight below 0.

    Paths get one weight for each relation and band of slot size, which each slot then corrects by what
    was observed over what was predicted. The `new` items take no part, and get what their facts suggest.
    """
    popularity = damped_popularity(history)
    mass, standing = slots.mass(popularity), estimated_popularity(slots, popularity, new)
    in_tastes = popularity @ Membership(slots, tastes).of_items
    novelty = (20 * mass / popularity.sum()) ** NEW_MASS
    appeal = standing ** np.where(new, NEW_APPEAL, PATH_APPEAL)
    unit = FactFit(
        FactWeights(slots.keys, 1 / mass, appeal, FAN, new, novelty),
        replace(tastes, appeal=standing**TASTE_APPEAL, gain=1 / (in_tastes + 1)),
        standing / popularity.sum(),
    )
    known, sample = unit.scaled(~new), _Sample(history, wanted)

    band = _relation_rank(slots) * 8 + np.searchsorted(_BANDS, slots.size, "right")
    _, band = np.unique(band, return_inverse=True)
    # Popularity comes in two shapes, so that paths through hubs gain nothing by imitating one.
    shapes = np.array([standing**power / (popularity**power).sum() for power in POPULARITY_POWERS])
    gram, pull = _normal_equations(slots, known, shapes * ~new, band, sample)
    kind = np.r_[np.zeros(len(shapes)), np.ones(len(pull) - len(shapes) - 1), 2]
    fits = np.array(
        [_fit_only(gram, pull, np.isin(kind, kinds)) for kinds in ([0], [0, 1], [0, 2], [0, 1, 2])]
    )
    popular, of_slots, tasted = fits[:, kind == 0], fits[:, kind == 1][:, band], fits[:, -1]

    least = max(_LEAST * np.average(of_slots[1], weights=mass) if len(band) else 0, popular[0].sum() / 500)
    least = least or 1e-3  # too few rows to tell anything
    start = replace(known.paths, weight=(of_slots[1] + least) / mass)
    ratio = _observed_over_predicted(slots, start, popular[1] @ shapes * ~new, sample)
    # An estimated popularity is unsure, so a new item leans on its paths.
    unsure = standing ** (NEW_APPEAL - PATH_APPEAL)
    return FactFit(
        replace(unit.paths, weight=((CREDIT @ of_slots + least) * ratio / mass).astype(np.float32)),
        replace(
            unit.tastes,
            appeal=unit.tastes.appeal * np.where(new, NEW_TASTES * unsure, 1),
            gain=unit.tastes.gain * max(CREDIT @ tasted, least / 10),
        ),
        CREDIT @ popular @ shapes * np.where(new, NEW_STANDING * unsure, 1),
    )


class _Sample:
    """Users in a fixed random order, a few at a time, each row scaled by the root of the user's weight."""

    def __init__(self, history: csr_array, wanted: Wanted | None) -> None:
        self.history, self.wanted, self.root = history, wanted, np.sqrt(user_weights(history, DAMPING))
        self.users = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(history.indptr)))

    def chunks(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """[items, users] each: the histories, and what should be predicted."""
        users = self.users[:count]
        for rows in (users[start : start + _CHUNK] for start in range(0, len(users), _CHUNK)):
            liked = (diags_array(self.root[rows]) @ self.history[rows]).T.toarray(order="C")
            yield (
                liked,
                liked if self.wanted is None else self.wanted(rows).T.astype(np.float32) * self.root[rows],
            )


def _relation_rank(slots: Slots) -> np.ndarray:
    """[slots] the place of each one's relation, by its shared facts. The smallest share the last."""
    by_size = np.argsort(-np.bincount(slots.relation, slots.size * (slots.size > 1)), kind="stable")
    return np.minimum(np.argsort(by_size), _LARGEST_RELATIONS)[slots.relation]


def _ungated(slots: Slots, weights: FactWeights) -> PathWeights:
    return PathWeights(slots, weights, np.zeros(slots.graph.n_relations, int))


def _normal_equations(
    slots: Slots, unit: FactFit, shapes: np.ndarray, band: np.ndarray, sample: _Sample
) -> tuple[np.ndarray, np.ndarray]:
    """Over the most popular items. The features are popularity's shapes, each band's paths, and tastes."""
    paths, tastes = _ungated(slots, unit.paths), Membership(slots, unit.tastes)
    items, bands = np.argsort(-unit.popularity, kind="stable")[:_FIT_ITEMS], band.max(initial=-1) + 1
    target, returning = paths.target[items].tocoo(), paths.returning[items].tocoo()
    count, shapes = len(shapes) + bands + 1, shapes[:, items].astype(np.float32)
    rows, height = (band[target.col] + len(shapes)) * len(items) + target.row, count * len(items)
    stacked = csr_array((target.data, (rows, target.col)), (height, len(slots)))
    own = np.bincount(rows, returning.data, height).reshape(-1, len(items))
    own[: len(shapes)], own[-1] = shapes, (tastes.of_items * tastes.targets).sum(1)[items]

    gram, pull, source = np.zeros((count, count)), np.zeros(count), paths.source.T.tocsr()
    noise, likes = 0.0, np.cumsum(np.diff(sample.history.indptr)[sample.users])
    room = np.empty(height * _CHUNK, np.float32)  # reused: fresh memory takes longer than a chunk's sums
    for liked, wanted in sample.chunks(int(np.clip(np.searchsorted(likes, _FIT_LIKES), 512, _FIT_USERS))):
        (onto := room[: height * liked.shape[1]].reshape(height, -1)).fill(0)
        features = sparse.times(stacked, sparse.times(source, liked), onto).reshape(count, len(items), -1)
        features[: len(shapes)] = shapes[:, :, None] * liked.sum(0)
        features[-1] = tastes.targets[items] @ (tastes.of_items.T @ liked)
        item, user = np.nonzero(here := liked[items])
        features[:, item, user] -= own[:, item] * here[item, user]
        flat = torch.from_numpy(features).flatten(1)
        gram += (flat @ flat.T).numpy()
        wanted_here = torch.from_numpy(wanted[items]).flatten()
        pull += (flat @ wanted_here).numpy()
        noise += float((flat[0] * wanted_here).square().sum())
    # Facts pay a toll of about what noise could give them, and so leave popularity what is its own.
    toll = _TOLL * np.sqrt(noise / (gram[0, 0] + 1e-30) * np.diag(gram))
    return gram, pull - toll * (np.arange(count) >= len(shapes))


def _fit_only(gram: np.ndarray, pull: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Non-negative least squares with only the `allowed` features."""
    weights, size = np.zeros(len(pull)), np.sqrt(np.diag(gram))
    if len(used := np.flatnonzero(allowed & (size > 1e-5 * size.max()))):
        scaled = gram[np.ix_(used, used)] / np.outer(size[used], size[used])
        root = np.linalg.cholesky(scaled + 2e-5 * np.eye(len(used)))
        weights[used] = nnls(root.T, np.linalg.solve(root, pull[used] / size[used]))[0] / size[used]
    return weights


def _observed_over_predicted(
    slots: Slots, weights: FactWeights, popularity: np.ndarray, sample: _Sample
) -> np.ndarray:
    """[slots] the likes at the ends of each slot's paths, over what the weights predict there."""
    paths = _ungated(slots, replace(weights, weight=np.ones(len(slots))))
    source, target = paths.source.T.tocsr(), paths.target.T.tocsr()
    weighted = csr_array(paths.target @ diags_array(weights.weight))
    own = (paths.returning @ weights.weight + popularity).astype(np.float32)[:, None]
    at_slots, at_items = np.zeros((2, len(slots))), np.zeros((2, len(popularity)))
    for liked, wanted in sample.chunks(max(int(_SLOT_WORK / (source.nnz + 10 * len(popularity))), 512)):
        reach = sparse.times(source, liked)
        predicted = sparse.times(weighted, reach) - own * liked
        predicted += np.outer(popularity.astype(np.float32), liked.sum(0))
        for side, values in enumerate((wanted, predicted)):
            at_slots[side] += np.einsum("su,su->s", reach, sparse.times(target, values))
            at_items[side] += np.einsum("iu,iu->i", liked, values)
    observed, expected = (at_slots - at_items @ paths.returning).clip(min=0)
    one_pair = (source.sum(1) / np.maximum(np.diff(source.indptr), 1)) * (target.sum(1) / slots.size)
    doubt = _SLOT_DOUBT * one_pair + 1e-9
    return (observed + doubt) / (expected + doubt)
