"""What top-20 lists are like, apart from their accuracy. Item -1 pads a short list."""

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import Dataset
from kgexplain.data.graph import Graph


def describe(lists: np.ndarray, data: Dataset, sample: np.ndarray, vectors: csr_array) -> dict[str, float]:
    """Every measure. Diversity is taken over the users in `sample`, from the items' `fact_vectors`."""
    shown = exposure(lists, len(data.items))
    return {
        "coverage": coverage(shown),
        "novelty": novelty(shown, data),
        "diversity": diversity(lists[sample], vectors),
        "diversity_users": len(sample),
        "popularity_bias": popularity_bias(shown, data),
        "gini": gini(shown),
    }


def exposure(lists: np.ndarray, n_items: int) -> np.ndarray:
    """[items] the number of lists that hold each item."""
    return np.bincount(lists[lists >= 0], minlength=n_items)


def coverage(shown: np.ndarray) -> float:
    """The share of items that are in some list."""
    return float((shown > 0).mean())


def novelty(shown: np.ndarray, data: Dataset) -> float:
    """The mean over listed items of −log₂((training rows + 1) / (users + 1)), in bits."""
    return float(shown @ -np.log2((data.popularity + 1) / (len(data.users) + 1)) / max(shown.sum(), 1))


def popularity_bias(shown: np.ndarray, data: Dataset) -> float:
    """The mean training rows of a listed item, over the same mean for the items of users' histories."""
    popularity = data.popularity.astype(float)
    return float(shown @ popularity / max(shown.sum(), 1) / np.average(popularity, weights=popularity))


def gini(shown: np.ndarray) -> float:
    """Σ_ij |x_i − x_j| / (2 n Σ x): 0 where all items are listed equally often, near 1 where few are."""
    count = len(shown)
    return float((2 * np.arange(count) - count + 1) @ np.sort(shown) / (count * max(shown.sum(), 1)))


def fact_vectors(graph: Graph) -> csr_array:
    """[items, nodes] unit rows: the item's neighbours in the graph. An item without facts has zeros."""
    starts = graph.starts[: graph.n_items + 1]
    edges = np.ones(starts[-1], bool), graph.target[: starts[-1]], starts
    vectors = csr_array(edges, shape=(graph.n_items, graph.n_nodes), copy=True)
    vectors.sum_duplicates()
    sizes = np.diff(vectors.indptr)
    vectors.data = (np.maximum(sizes, 1) ** -0.5).repeat(sizes)
    return vectors


def diversity(lists: np.ndarray, vectors: csr_array) -> float:
    """One less the mean cosine of two items of a list, among those with facts; NaN without such pairs.

    The cosines of all ordered pairs of n unit vectors sum to ‖Σ v‖² − n.
    """
    row, place = np.nonzero((lists >= 0) & (np.diff(vectors.indptr) > 0)[lists])
    listed = csr_array((np.ones(len(row)), (row, lists[row, place])), shape=(len(lists), vectors.shape[0]))
    sums, count = listed @ vectors, np.diff(listed.indptr)
    sums.data **= 2
    alike = (sums.sum(1) - count)[count > 1] / (count * (count - 1))[count > 1]
    return float(1 - alike.mean()) if len(alike) else np.nan
