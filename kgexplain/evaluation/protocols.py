"""The two ways to judge a model: ranking all items, or telling clicks from non-clicks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import TEST, TRAIN, VALID, Dataset
from kgexplain.errors import TrainingError
from kgexplain.evaluation.metrics import K, auc, hits_of, ndcg, ranking_metrics
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import Scorer, blocks, rank, top_k
from kgexplain.ops.sampling import with_negatives

VALIDATION_USERS = 4000  # more users than this are judged by a fixed sample
CAUGHT_UP = f"caught_up_ndcg@{K}"  # from histories that hold the validation rows too
_LONG_GAP = 3  # validation rows a user
_MIXTURE_CANDIDATES = 60  # per term


class HeldOut:
    """The users who have held-out rows: test rows, or validation rows where there are none."""

    def __init__(self, data: Dataset, split: int | None = None, most_users: int | None = None) -> None:
        self.split = split if split is not None else TEST if data.test.nnz else VALID
        rows = data.test if self.split == TEST else data.valid
        users = np.flatnonzero(np.diff(rows.indptr))
        if most_users is not None and len(users) > most_users:
            users = np.sort(np.random.default_rng(0).choice(users, most_users, replace=False))
        self.data, self.users, self.items = data, users, rows[users]
        self.counts = np.diff(self.items.indptr)

    @cached_property
    def histories(self) -> Histories:
        return Histories.stored(self.data, self.users, self.split)

    def lists(self, scorer: Scorer) -> np.ndarray:
        return rank(scorer, self.histories, K)[0]

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        """Each user's NDCG@20, for lists in the order of `users`."""
        return ndcg(hits_of(lists, self.items), self.counts)

    def metrics(self, lists: np.ndarray, k: int = K) -> dict[str, np.ndarray]:
        return ranking_metrics(hits_of(lists, self.items), self.counts, k)


class _Judge:
    validation: HeldOut

    on_step: Callable[[str], None] | None = None

    def report(self, message: str) -> None:
        if self.on_step:
            self.on_step(message)


class RankingProtocol(_Judge):
    """Validation by NDCG@20 over all items."""

    measure = f"ndcg@{K}"

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data = data
        self.validation = HeldOut(data, VALID, VALIDATION_USERS)

    def __call__(self, scorer: Scorer) -> float:
        if not len(self.validation.users):
            return 0.0
        return float(self.validation.ndcg(self.validation.lists(scorer)).mean())

    def of_mixtures(self, scorers: Sequence[Scorer], weights: np.ndarray) -> np.ndarray:
        """Each mixture ranks a shortlist: the best items by each term, and by their even mixture."""
        totals, weights = np.zeros(len(weights)), weights.astype(np.float32)
        for rows, block in blocks(self.validation.histories):
            values = [scorer(block) for scorer in scorers]
            even = reduce(np.add, map(np.multiply, weights.mean(0), values))
            tops = [top_k(term.copy(), block.excluded, _MIXTURE_CANDIDATES)[0] for term in (*values, even)]
            shortlist = np.sort(np.concatenate(tops, 1), 1)
            unusable = csr_array((shortlist < 0) | (np.diff(shortlist, prepend=-1) == 0))
            picked = np.stack([np.take_along_axis(term, shortlist, 1) for term in values])
            hits = hits_of(shortlist, self.validation.items[rows])
            for mixture, weight in enumerate(weights):
                best = top_k(np.einsum("t,tuc->uc", weight, picked), unusable, K)[0]
                found = np.take_along_axis(hits, best, 1) & (best >= 0)
                totals[mixture] += ndcg(found, self.validation.counts[rows]).sum()
        return totals / max(len(self.validation.users), 1)

    def measured(self, model: Model, lists: np.ndarray) -> dict[str, float]:
        """Mean metrics of `model`, whose top 20 for every user are `lists`."""
        held_out = HeldOut(model.data)
        if not len(held_out.users):
            return {}
        lists = lists[held_out.users] if held_out.split == TEST else held_out.lists(model.scores)
        per_user = held_out.metrics(lists) | held_out.metrics(lists, 10)
        if model.data.repeats and len(
            (new := HeldOut(replace(model.data, repeats=False), held_out.split)).users
        ):
            finds = new.metrics(new.lists(model.scores))  # only items that the user has not had are ranked
            per_user |= {f"new_{name}": finds[name] for name in (f"ndcg@{K}", f"recall@{K}")}
        if held_out.split == TEST and _has_long_gap(data := model.data):
            later = replace(data, split=np.where(data.split == VALID, TRAIN, data.split).astype(np.int8))
            histories = replace(Histories.stored(later, held_out.users), edited=True)
            lists = rank(model.scores, histories, K)[0] if model.reads_history else lists
            per_user[CAUGHT_UP] = held_out.ndcg(lists)
        return {name: float(values.mean()) for name, values in per_user.items()}


def _has_long_gap(data: Dataset) -> bool:
    """Whether many validation rows lie between the histories and the test rows, as in some splits by time."""
    valid = data.split == VALID
    if data.timestamp is None or valid.sum() <= _LONG_GAP * len(np.unique(data.user[valid])):
        return False
    last = np.full(len(data.users), -np.inf)
    np.fmax.at(last, data.user[data.history], data.timestamp[data.history])
    return bool((data.timestamp[valid] >= last[data.user[valid]]).mean() > 0.9)


class ClickProtocol(_Judge):
    """The MKR paper's: an unseen item per positive, then a random 60/20/20 split of the labelled pairs.

    `data` is the dataset with its positives split that way.
    """

    measure = "auc"

    def __init__(self, data: Dataset, seed: int) -> None:
        rng = np.random.default_rng([seed, 2019])
        known = data.matrix(np.ones(len(data.user), bool))
        data = click_pairs(data)
        negative = with_negatives(known, data.user, data.item, 1, rng)[:, 1]
        real = negative != data.item
        self.users = np.concatenate([data.user, data.user[real]])
        self.items = np.concatenate([data.item, negative[real]])
        self.labels = np.arange(len(self.users)) < len(data.user)
        place = rng.permutation(len(self.users)) / len(self.users)
        self.split = np.select([place < 0.6, place < 0.8], [TRAIN, VALID], TEST).astype(np.int8)
        self.data = replace(data, split=self.split[self.labels])
        self.validation = HeldOut(self.data, VALID, VALIDATION_USERS)
        if any(len(np.unique(self.labels[self.split == split])) < 2 for split in (TRAIN, VALID, TEST)):
            raise TrainingError("There are too few interactions for the click protocol's 60/20/20 split.")

    def __call__(self, scorer: Scorer) -> float:
        scores, labels = self._labelled([scorer], VALID)
        return auc(scores[0], labels)

    def of_mixtures(self, scorers: Sequence[Scorer], weights: np.ndarray) -> np.ndarray:
        values, labels = self._labelled(scorers, VALID)
        return np.array([auc(weight @ values, labels) for weight in weights])

    def measured(self, model: Model, lists: np.ndarray) -> dict[str, float]:
        """AUC and accuracy. A score that is no logit is cut at the median of the validation pairs."""
        (scores,), labels = self._labelled([model.scores], TEST)
        cut = 0 if model.gives_logits else np.median(self._labelled([model.scores], VALID)[0])
        return {"auc": auc(scores, labels), "accuracy": float(((scores > cut) == labels).mean())}

    def _labelled(self, scorers: Sequence[Scorer], split: int) -> tuple[np.ndarray, np.ndarray]:
        """[terms, pairs] scores of one split's pairs, and their labels."""
        pairs = np.flatnonzero(self.split == split)
        pairs = pairs[np.argsort(self.users[pairs], kind="stable")]
        users, row = np.unique(self.users[pairs], return_inverse=True)
        scores = []
        for rows, block in blocks(Histories.stored(self.data, users)):
            here = slice(*np.searchsorted(row, [rows.start, rows.stop]))
            scores.append([of(block)[row[here] - rows.start, self.items[pairs[here]]] for of in scorers])
        return np.concatenate(scores, 1), self.labels[pairs]


def click_pairs(data: Dataset) -> Dataset:
    """One event for each liked pair: the click protocol knows neither repeats nor dislikes."""
    liked = np.flatnonzero(data.standing(np.ones(len(data.user), bool)) & (data.weight > 0))
    _, first = np.unique(
        data.user[liked].astype(np.int64) * len(data.items) + data.item[liked], return_index=True
    )
    return replace(data.select(np.isin(np.arange(len(data.user)), liked[first])), repeats=False)


Protocol = RankingProtocol | ClickProtocol
PROTOCOLS: dict[str, type[Protocol]] = {"ranking": RankingProtocol, "ctr": ClickProtocol}
