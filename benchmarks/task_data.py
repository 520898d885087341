"""Recommendation tasks: the rows that a user would import, the rows to find, and a plain baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from kgexplain.data.dataset import Dataset

_WEEK = 7 * 86_400
_RIDGES = (30, 100, 300, 900)


@dataclass
class Task:
    """A part of a dataset's events is given, and another is to be found. Its own split is ignored."""

    data: Dataset
    given: np.ndarray  # [events] bool
    wanted: np.ndarray  # [events] bool
    baseline: Callable[["Task"], np.ndarray]  # [users, items] scores
    timed: bool = False
    k: int = 20
    candidates: np.ndarray | None = None  # [items] bool: only these are ranked

    @cached_property
    def counts(self) -> csr_array:
        """[users, items] number of given events."""
        at = self.data.user[self.given], self.data.item[self.given]
        return csr_array((np.ones(len(at[0]), np.float32), at), self.data.train.shape)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Arguments for `import_dataset`, in shuffled order and with no trace of the wanted rows."""
        data = self.data
        rows = pd.DataFrame({"user": data.users.ids[data.user], "item": data.items.ids[data.item]})
        rows = rows.assign(timestamp=data.timestamp) if self.timed else rows
        head, relation, tail = data.triples.T
        entities = data.entities.ids
        return {
            "interactions": rows[self.given].sample(frac=1, random_state=0),
            "items": pd.DataFrame({"item": data.items.ids}),
            "triples": pd.DataFrame(
                {"head": entities[head], "relation": data.relations.ids[relation], "tail": entities[tail]}
            ),
            "links": pd.DataFrame(
                {"item": data.items.ids[data.links[:, 0]], "entity": entities[data.links[:, 1]]}
            ),
        }

    def ndcg(self, lists: np.ndarray) -> float:
        """Mean NDCG@k of [users, k] item indexes, or -1, over the users with given and wanted rows."""
        wanted = self.data.matrix(self.wanted).toarray() > 0
        judged = wanted.any(1) & (self.counts.sum(1) > 0)
        gains = 1 / np.log2(2 + np.arange(self.k))
        found = (np.take_along_axis(wanted, lists, 1) & (lists >= 0)) @ gains
        best = gains.cumsum()[np.minimum(wanted.sum(1), self.k) - 1]
        return float((found / best)[judged].mean())

    def ndcg_of_scores(self, scores: np.ndarray) -> float:
        if self.candidates is not None:
            scores = np.where(self.candidates, scores, -np.inf)
        return self.ndcg(np.argsort(-scores, 1, kind="stable")[:, : self.k])


def ease(task: Task) -> np.ndarray:
    """EASE on the given pairs, with the ridge that best finds a random tenth of them."""

    def scores(pairs: csr_array, ridge: int) -> np.ndarray:
        gram = (pairs.T @ pairs).toarray()
        gram[np.diag_indices_from(gram)] += ridge
        inverse = np.linalg.inv(gram)
        predicted = pairs @ (inverse / -inverse.diagonal())
        predicted[pairs.nonzero()] = -np.inf
        return predicted

    lent = task.given & (np.random.default_rng([0, 1]).random(len(task.given)) < 0.1)
    trial = Task(task.data, task.given & ~lent, lent, ease, k=task.k)
    rest = task.data.matrix(trial.given)
    ridge = max(_RIDGES, key=lambda ridge: trial.ndcg_of_scores(scores(rest, ridge)))
    return scores(task.data.matrix(task.given), ridge)


def most_bought(task: Task) -> np.ndarray:
    """How often the user bought the item; everybody's purchases break ties."""
    counts = task.counts.toarray().astype(float)
    return counts + counts.sum(0) / counts.sum()


def tf_idf(task: Task) -> np.ndarray:
    """The cosine between an item's shared facts and those of each of the user's items, summed."""
    data = task.data
    links = pd.DataFrame(data.links, columns=["item", "head"])
    facts = links.merge(pd.DataFrame(data.triples, columns=["head", "relation", "tail"]))
    fact = facts.groupby(["relation", "tail"]).ngroup().to_numpy()
    holders = np.bincount(fact)
    rarity = np.where(holders > 1, np.log(len(data.items) / holders), 0)
    vectors = csr_array((rarity[fact], (facts["item"], fact)), (len(data.items), len(holders)))
    vectors = diags_array(1 / np.maximum(np.sqrt(vectors.power(2).sum(1)), 1e-9)) @ vectors
    return (data.matrix(task.given) @ vectors @ vectors.T).toarray()


def random_pairs(data: Dataset, rng: np.random.Generator) -> Task:
    """Find a random tenth of the pairs. No times are given."""
    pairs, wanted = _each_pair_once(data), rng.random(len(data.user)) < 0.1
    return Task(data, pairs & ~wanted, pairs & wanted, ease)


def last_event(data: Dataset, rng: np.random.Generator) -> Task:
    """Find each user's last event. Chance orders those of one second."""
    order = np.lexsort((rng.random(len(data.user)), _times(data), data.user))
    last = np.zeros(len(order), bool)
    last[order[np.diff(data.user[order], append=-1) != 0]] = True
    return Task(data, ~last, last, ease, timed=True, k=10)


def last_weeks(data: Dataset, rng: np.random.Generator) -> Task:
    """Find all that is bought in the last four weeks, repeats included."""
    later = _times(data) > _times(data).max() - 4 * _WEEK
    return Task(data, ~later, later, most_bought, timed=True)


def new_items(data: Dataset, rng: np.random.Generator) -> Task:
    """Rank a fifth of the items, of which only the facts are given."""
    new = (rng.random(len(data.items)) < 0.2) & (np.bincount(data.item, minlength=len(data.items)) > 0)
    pairs = _each_pair_once(data)
    return Task(data, pairs & ~new[data.item], pairs & new[data.item], tf_idf, candidates=new)


def _each_pair_once(data: Dataset) -> np.ndarray:
    return ~pd.DataFrame({"user": data.user, "item": data.item}).duplicated().to_numpy()


def _times(data: Dataset) -> np.ndarray:
    if data.timestamp is None:
        raise ValueError(f"The task needs times, and {data.name} has none.")
    return data.timestamp
