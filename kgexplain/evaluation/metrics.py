"""Ranking and click metrics, and bootstrap intervals."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

K = 20  # the list length behind validation and the headline metrics


def hits_of(lists: np.ndarray, held_out: csr_array) -> np.ndarray:
    """[users, k] whether each listed item is one of the user's held-out items."""
    if not lists.size:
        return np.zeros(lists.shape, bool)
    rows = np.repeat(np.arange(len(lists)), lists.shape[1])
    return (held_out[rows, lists.clip(min=0).ravel()] > 0).reshape(lists.shape) & (lists >= 0)


def ndcg(hits: np.ndarray, relevant: np.ndarray, k: int = K) -> np.ndarray:
    """Σ hit / log₂(rank + 1), over the same sum for an ideal list of min(k, relevant) hits."""
    discount = 1 / np.log2(np.arange(k) + 2)
    top = hits[:, :k]
    return top @ discount[: top.shape[1]] / np.cumsum(discount)[np.minimum(relevant, k) - 1]


def ranking_metrics(hits: np.ndarray, relevant: np.ndarray, k: int = K) -> dict[str, np.ndarray]:
    """Each metric for each user. `relevant` counts their held-out items, and is at least 1."""
    top = hits[:, :k]
    found = top.sum(1)
    return {
        f"ndcg@{k}": ndcg(top, relevant, k),
        f"recall@{k}": found / relevant,
        f"precision@{k}": found / k,
        f"hit@{k}": (found > 0).astype(float),
        f"mrr@{k}": (found > 0) / (top.argmax(1) + 1),
    }


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The chance that a positive outscores a negative, with a tie as a half."""
    positives, negatives = scores[labels], np.sort(scores[~labels])
    if not (len(positives) and len(negatives)):
        return 0.5
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))


class Interval(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def bootstrap(values: np.ndarray, resamples: int = 1000) -> Interval:
    """The mean of per-user values, with a percentile interval. Pass differences for a paired one.

    Above 2,000 values it is the normal interval, to which the bootstrap's has by then converged.
    """
    values = np.asarray(values, float)
    if not (count := len(values)):
        return Interval(0.0, 0.0, 0.0)
    mean = values.mean()
    if count > 2000:
        low, high = mean + np.array([-1.96, 1.96]) * values.std() / np.sqrt(count)
    else:
        draws = np.random.default_rng(0).integers(count, size=(resamples, count), dtype=np.int32)
        low, high = np.quantile(values[draws].mean(1), [0.025, 0.975])
    return Interval(float(mean), float(low), float(high))
