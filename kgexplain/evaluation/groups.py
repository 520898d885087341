"""Groups of users and items by their number of training rows."""

import numpy as np
import pandas as pd

from kgexplain.data.dataset import Dataset


def history_lengths(data: Dataset) -> np.ndarray:
    return np.diff(data.train.indptr)


def activity_groups(data: Dataset) -> pd.Categorical:
    """[users] up to four groups of about equal size by history length, named as "5–12 items"."""
    lengths = history_lengths(data)
    cuts = np.unique(np.quantile(lengths, [0.25, 0.5, 0.75, 1], method="lower"))
    group = np.searchsorted(cuts, lengths)
    shortest = [lengths[group == number].min() for number in range(len(cuts))]
    names = [
        f"{low:,}–{high:,} items" if low < high else f"{low:,} item{'s' * int(low != 1)}"
        for low, high in zip(shortest, cuts, strict=True)
    ]
    return pd.Categorical.from_codes(group, names)


def popularity_groups(data: Dataset) -> pd.Categorical:
    """[items] head, middle and tail: from the most popular down, each takes a third of the training rows."""
    order = np.argsort(-data.popularity, kind="stable")
    before = np.cumsum(data.popularity[order]) - data.popularity[order]
    group = np.empty(len(order), int)
    group[order] = np.minimum(3 * before // max(data.train.nnz, 1), 2)
    sizes = np.bincount(group, minlength=3)
    names = [f"{name} ({size:,} items)" for name, size in zip(("Head", "Middle", "Tail"), sizes, strict=True)]
    return pd.Categorical.from_codes(group, names).remove_unused_categories()


def sample_of(values: np.ndarray, most: int) -> np.ndarray:
    """All of `values`, or a fixed random sample of `most` of them, in their order."""
    if len(values) <= most:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), most, replace=False))]


def records(table: pd.DataFrame) -> list[dict]:
    """The rows as plain values for JSON, with None where a value is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
