from dataclasses import replace

import numpy as np
import pytest

from kgexplain.data.dataset import TEST, TRAIN, VALID, Dataset
from kgexplain.data.variants import borrow_validation
from kgexplain.data.vocab import Vocab


def log_of(user, item, split, timestamp, weight, **more):
    return Dataset(
        "log",
        "",
        *(Vocab(kind, map(str, range(30))) for kind in ("user", "item", "entity", "relation")),
        np.array(user, np.int32),
        np.array(item, np.int32),
        np.array(split, np.int8),
        timestamp,
        np.array(weight, np.float32),
        np.zeros((0, 3), np.int32),
        np.zeros((0, 2), np.int32),
        **more,
    )


def items(matrix):
    assert (matrix.data == 1).all()
    assert matrix.indices.dtype == np.int32
    return matrix.indices.tolist()


def test_likes_dislikes_and_hits_of_one_user():
    item, split, weight, rating = np.array(
        [
            (0, TRAIN, 1, np.nan),  # bought twice, and again later
            (0, TRAIN, 1, np.nan),
            (1, TRAIN, 1, np.nan),  # bought, disliked, then viewed
            (1, TRAIN, -1, 1),
            (1, TRAIN, 0.25, np.nan),
            (2, TRAIN, -1, 2),  # disliked, then liked
            (2, TRAIN, 1, 5),
            (3, VALID, 1, np.nan),
            (2, VALID, -1, 1),
            (0, TEST, 1, np.nan),
            (1, TEST, 1, np.nan),
            (4, TEST, 1, 4),
            (5, TEST, -1, 1),
        ]
    ).T
    data = log_of(np.zeros(13), item, split, np.arange(13.0), weight, rating=rating)
    assert data.counts["interactions"] == 6
    assert [items(m) for m in (data.train, data.disliked, data.valid, data.test)] == [[0, 2], [1], [3], [4]]
    assert [items(data.excluded(split)) for split in (VALID, TEST)] == [[0, 1, 2], [0, 1, 2, 3]]
    again = replace(data, repeats=True)
    assert [items(m) for m in (again.excluded(VALID), again.seen, again.test)] == [[1], [1, 2], [0, 4]]
    today = data.today()
    assert [items(m) for m in (today.train, today.disliked, today.test)] == [[0, 3, 4], [1, 2, 5], []]
    assert today.today() is today is data.today()


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("dated", [False, True])
def test_borrowed_validation_rows_are_the_latest_and_can_be_hits(repeats, dated):
    rng = np.random.default_rng(0)
    user, time = np.arange(30).repeat(40), rng.integers(20, size=1200).astype(float)
    data = log_of(user, rng.integers(30, size=1200), 0 * user, time if dated else None, 1 + 0 * user)
    lent = borrow_validation(replace(data, repeats=repeats))
    held = lent.split == VALID
    assert (held.sum() if repeats else lent.valid.nnz) == pytest.approx(
        (1200 if repeats else data.train.nnz) / 10, rel=0.1
    )
    assert bool((lent.valid * lent.train).nnz) == repeats
    if dated:
        assert all(time[(user == u) & ~held].max() <= time[(user == u) & held].min() for u in range(30))
    elif not repeats:
        assert not (lent.matrix(held) * lent.train).nnz
