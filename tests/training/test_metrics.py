from itertools import product
from math import log2

import numpy as np
import pytest
from scipy.sparse import csr_array

from kgexplain.data.dataset import TRAIN
from kgexplain.evaluation.metrics import auc, bootstrap, hits_of, ranking_metrics
from kgexplain.evaluation.protocols import ClickProtocol


def test_ranking_metrics_by_hand():
    # The first user has 2 held-out items, at ranks 2 and 3. The second has 4, more than k, and one at rank 1.
    held_out = csr_array(np.array([[0, 1, 1, 0, 0], [1, 1, 1, 1, 0], [1, 0, 0, 0, 0]]))
    hits = hits_of(np.array([[0, 1, 2], [3, 4, -1], [4, -1, -1]]), held_out)
    metrics = ranking_metrics(hits, np.array([2, 4, 1]), k=3)
    second, third = 1 / log2(3), 1 / log2(4)
    assert metrics["ndcg@3"] == pytest.approx([(second + third) / (1 + second), 1 / (1 + second + third), 0])
    assert metrics["recall@3"] == pytest.approx([1, 1 / 4, 0])
    assert metrics["precision@3"] == pytest.approx([2 / 3, 1 / 3, 0])
    assert metrics["hit@3"] == pytest.approx([1, 1, 0])
    assert metrics["mrr@3"] == pytest.approx([1 / 2, 1, 0])


@pytest.mark.parametrize("seed", range(3))
def test_auc_counts_every_pair(seed):
    rng = np.random.default_rng(seed)
    scores, labels = rng.integers(5, size=40), rng.random(40) < 0.4
    assert auc(scores, labels) == pytest.approx(
        np.mean([(a > b) + (a == b) / 2 for a, b in product(scores[labels], scores[~labels])])
    )


@pytest.mark.parametrize("count", [400, 30_000])
def test_the_bootstrap_interval_matches_the_normal_one(count):
    values = np.random.default_rng(0).normal(size=count)
    interval = bootstrap(values)
    assert interval.low < interval.mean == values.mean() < interval.high
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * values.std() / count**0.5, rel=0.1)


def test_reported_metrics_match_a_recount_from_the_lists(runs, small):
    recall = []
    for user, listed in runs["kgin"].recommend_all(20).groupby("user"):
        if held_out := set(small.items.ids[small.test[[small.users.index(user)]].indices]):
            recall.append(len(held_out & set(listed["item"])) / len(held_out))
    assert runs["kgin"].metrics["recall@20"] == pytest.approx(np.mean(recall))


def test_the_click_protocol_pairs_each_positive_with_an_unseen_item(small):
    clicks = ClickProtocol(small, seed=1)
    known = (small.seen + small.test).toarray()
    assert (known[clicks.users, clicks.items] == clicks.labels).all()
    assert clicks.labels.mean() == 0.5
    np.testing.assert_allclose(np.bincount(clicks.split) / len(clicks.split), [0.6, 0.2, 0.2], atol=1e-3)
    assert clicks.data.train.nnz == (clicks.labels & (clicks.split == TRAIN)).sum()
