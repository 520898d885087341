import numpy as np
import pandas as pd
import pytest

from kgexplain.errors import KgexplainError


@pytest.fixture(scope="module")
def purchases():
    """User n has n items, for n from 1 to 40, bought in a random order."""
    rng = np.random.default_rng(0)
    rows = [(user, item) for user in range(1, 41) for item in rng.permutation(40)[:user]]
    return pd.DataFrame(rows, columns=["user", "item"]).assign(timestamp=rng.permutation(len(rows)))


def per_user(shop):
    counts = ", ".join(f"count(*) FILTER (split = '{split}')" for split in ("train", "valid", "test"))
    return np.array(shop.sql(f"SELECT {counts} FROM interactions GROUP BY user ORDER BY user::INTEGER"))


def test_the_random_split_is_per_user_seeded_and_blind_to_row_order(imported, purchases):
    purchases = purchases.drop(columns="timestamp")
    shop = imported(interactions=purchases)
    sizes = per_user(shop)
    assert (sizes[:, 0] >= 1).all()
    assert (np.abs(sizes[:, 1:] - np.arange(1, 41)[:, None] / 10) < 1).all()
    assert shop.report.splits == dict(zip(("train", "valid", "test"), sizes.sum(0), strict=True))
    assert imported(interactions=purchases[::-1]).report.fingerprint == shop.report.fingerprint
    held_out = "SELECT user, item FROM interactions WHERE split = 'test'"
    again = set(imported(interactions=purchases, seed=1).sql(held_out)) & set(shop.sql(held_out))
    assert len(again) < 0.3 * shop.report.splits["test"]


@pytest.mark.parametrize("method", ["time", "leave-last-out"])
def test_dated_splits_hold_out_the_latest_rows(imported, purchases, method):
    shop = imported(interactions=purchases, split=method)
    order = "list_position(['train', 'valid', 'test'], split) ORDER BY timestamp"
    assert all(
        row == sorted(row) for row in shop.column(f"SELECT list({order}) FROM interactions GROUP BY user")
    )
    if method == "leave-last-out":
        assert per_user(shop).tolist() == [[1, 0, 0], [1, 0, 1], *([n, 1, 1] for n in range(1, 39))]


def test_a_given_split_is_kept_and_a_leaked_pair_stays_in_the_earliest(imported):
    shop = imported(interactions="user,item,split\na,x,TEST\na,x,Train\na,y,val\nb,y,test\na,y,val\nb,z,?\n")
    assert set(shop.sql("SELECT user, item, split FROM interactions")) == {
        ("a", "x", "train"),
        ("a", "y", "valid"),
        ("b", "y", "test"),
    }
    assert shop.report.overlaps == [{"user": "a", "item": "x", "kept_in": "train", "also_in": "test"}]
    assert "user a, item x: kept in train" in str(shop.report)
    tally = shop.report.tallies[0]
    assert (tally.rows, tally.kept, tally.merged, tally.set_aside) == (6, 5, 0, 1)


def test_a_split_without_held_out_rows_is_kept_unless_another_is_asked_for(imported, purchases):
    everything = purchases.assign(split="train")
    assert imported(interactions=everything).report.splits == {"train": 820, "valid": 0, "test": 0}
    assert imported(interactions=everything, split="random").report.splits["test"] > 0


def test_thresholds_and_minimum_counts_repeat_until_they_hold(imported):
    table = "user,item,rating\na,x,5\na,y,4\nb,x,4\nb,y,5\nc,y,5\nc,z,5\nd,z,5\nd,z,5\nd,x,1\n"
    shop = imported(interactions=table, min_rating=4, min_user_count=2, min_item_count=2)
    assert shop.pairs == {("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")}
    assert {line: reason for _, line, reason in shop.aside} == {
        6: "the user has fewer than 2 items",
        7: "the item has fewer than 2 users",
        8: "the user has fewer than 2 items",
        9: "the user has fewer than 2 items",
        10: "rated below 4",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_rating": 4}, "needs a rating column"),
        ({"split": "time"}, "needs a timestamp column"),
        ({"min_user_count": 5}, "fewer than 5 items"),
    ],
)
def test_options_that_the_data_cannot_meet_say_why(imported, options, message):
    with pytest.raises(KgexplainError, match=message):
        imported(interactions="user,item\na,x\n", **options)
