from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from kgexplain.data.store import load_dataset
from kgexplain.errors import KgexplainError


def liked(data):
    users, items = data.today().train.nonzero()
    return set(zip(data.users.ids[users], data.items.ids[items], strict=True))


@pytest.fixture(scope="module")
def shopping():
    """80 shoppers, all active for a year, who each come back to 10 of 60 products."""
    rng = np.random.default_rng(0)
    user = np.arange(80).repeat(60)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366 * 24, size=len(user)), "h")
    return pd.DataFrame({"user": user, "item": (user + rng.integers(10, size=len(user))) % 60, "date": times})


@pytest.mark.parametrize(
    ("column", "ratings", "disliked", "unrated"),
    [
        ("rating", [1, 2, 3, 4, 4, 5], [1, 2], []),
        ("stars", [0.5, 2.5, 3, 3.5, 5], [0.5, 2.5], []),
        ("rating", [1, 4, 5, 7, 8, 10], [1, 4], []),
        ("rating", [0, 0, 0, 2, 7, 9, 10], [2], [0, 0, 0]),
        ("rating", [-1, -1, 3, 8, 8, 10], [3], [-1, -1]),
        ("rating", [1, *[3, 4, 5] * 200, 99], [1], [99]),
        ("score", [20, 45, 70, 85, 100], [20, 45], []),
        ("rating", [-9.5, -2, 0.5, 8], [-9.5, -2], []),
        ("label", [0, 1, 1], [0], []),
        ("thumbs", ["up", "Down", "up"], ["Down"], []),
        ("rating", ["1/5", "4.0 out of 5 stars", "★★☆☆☆", "5"], ["1/5", "★★☆☆☆"], []),
        ("rating", [0.2, 0.6, 0.8, 1], [0.2], []),
        ("plays", [1, 2, 3, 4, 5], [], [1, 2, 3, 4, 5]),
        ("rating", [*[1] * 12, 2, 2, 3, 5], [], [*[1] * 12, 2, 2, 3, 5]),
        ("rating", [3, 12, 40, 870], [], [3, 12, 40, 870]),
        ("rating", [1, 1, 1], [], [1, 1, 1]),
    ],
)
def test_the_scale_is_found_and_low_ratings_are_dislikes(imported, column, ratings, disliked, unrated):
    imported(interactions=pd.DataFrame({"user": "a", "item": range(len(ratings)), column: ratings}))
    data, ratings = load_dataset("shop"), np.array(ratings)
    assert ratings[data.weight < 0].tolist() == disliked
    assert (ratings if data.rating is None else ratings[np.isnan(data.rating)]).tolist() == unrated


def test_thresholds_overrule_the_scale(imported):
    table = "user,item,rating\na,x,1\na,y,2\na,z,3\nb,x,5\n"
    for options, weights in [
        ({"min_rating": 2}, [1, 1, 1]),
        ({"dislike_below": 4}, [-1, -1, -1, 1]),
        ({"dislike_below": 0}, [1, 1, 1, 1]),
        ({"columns": {"rating": ""}}, [1, 1, 1, 1]),
    ]:
        imported(interactions=table, **options)
        assert load_dataset("shop").weight.tolist() == weights


def test_returns_undo_purchases_as_a_stack_of_them_would(imported):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(8, size=(500, 2)).astype(str), columns=["user", "item"])
    log = log.assign(timestamp=range(500), Quantity=rng.choice([-3, -1, -1, 1, 1, 2], 500))
    kept = defaultdict(list)
    for user, item, time, quantity in log.itertuples(index=False):
        stack = kept[user, item]
        stack += [time] * quantity
        del stack[max(len(stack) + min(quantity, 0), 0) :]
    shop = imported(interactions=log.sample(frac=1, random_state=0))
    assert set(load_dataset("shop").timestamp) == {time for stack in kept.values() for time in stack}
    returns = shop.column("SELECT count(*) FROM events WHERE undone = 'return'")[0]
    assert returns + len(shop.aside) == (log.Quantity < 0).sum()
    assert f"Returns and refunds ({returns + len(shop.aside)} rows)" in str(shop.report)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("Financial Status", ["paid", "refunded", "partially_refunded", "Cancelled"]),
        ("Cancelled at", ["", "2024-01-05", "", "2024-01-06"]),
        ("is_returned", ["no", "yes", "0", "TRUE"]),
        ("qty", [1, 0, 2, 0.0]),
    ],
)
def test_a_cancelled_row_undoes_only_itself(imported, column, cells):
    rows = pd.DataFrame({"user": "a", "item": list("xxyzw"), column: [*cells, cells[0]]})
    assert "does not count (2 rows)" in str(imported(interactions=rows).report)
    assert liked(load_dataset("shop")) == {("a", "x"), ("a", "y"), ("a", "w")}


def test_loans_come_back_and_a_list_of_refunds_undoes_purchases_elsewhere(imported):
    loans = "user,item,timestamp,status\na,x,1,Returned\na,y,2,Returned\na,z,3,On loan\n"
    assert len(imported(interactions=loans).pairs) == 3
    assert imported(interactions="user,item,timestamp,event\na,x,1,borrow\na,x,2,return\n").pairs
    imported(interactions="user,item,timestamp,rating\na,x,1,5\na,y,2,1\na,z,3,4\n")
    imported(interactions="user,item,timestamp,status\na,x,8,Refunded\na,y,9,Returned\n", append=True)
    assert load_dataset("shop").weight.tolist() == [-1, 1]


def test_event_types_have_weights_that_can_be_changed(imported, write, call):
    kinds = ["View", "add_to_cart", "purchase", "remove_from_cart", "dislike", "purchase", "refund"]
    rows = pd.DataFrame({"user": "a", "item": list("tuvwxyy"), "timestamp": range(7), "event_type": kinds})
    assert "view: 1 row, weight 0.2" in str(imported(interactions=rows).report)
    data = load_dataset("shop")
    weights = dict(zip(np.array(data.kinds)[data.kind], data.weight, strict=True))
    assert weights == pytest.approx({"view": 0.2, "add_to_cart": 0.5, "purchase": 1, "dislike": -1})
    flags = "import", "shop", "--interactions", write("log.csv", rows.to_csv(index=False)), "--event-weight"
    call(*flags, "view=0", "--event-weight", "Add_to_cart=0", "--repeats", "yes")
    assert (liked(load_dataset("shop")), load_dataset("shop").repeats) == ({("a", "v")}, True)
    assert "no event type 'veiw'" in call(*flags, "veiw=1", code=2)
    assert "TYPE=WEIGHT" in call(*flags, "view", code=2)


def test_a_column_of_product_types_is_no_column_of_events(imported):
    table = "user,item,type\na,x,Book\na,y,Watch\nb,x,Book\nb,z,Book\nb,w,Playmat\n"
    shop = imported(interactions=table, items=table)
    assert not shop.report.event_types
    assert ("x", "type", "type:Book") in shop.sql("FROM triples")


def test_repeats_follow_the_evidence_and_every_event_is_kept(imported, shopping):
    once = shopping.drop_duplicates(["user", "item"])
    twice_in_a_day = pd.concat([once, once])
    for rows, repeats in [(shopping, True), (twice_in_a_day, False), (shopping.drop(columns="date"), False)]:
        shop = imported(interactions=rows)
        data = load_dataset("shop")
        assert (data.repeats, len(data.user), data.counts) == (repeats, len(rows), shop.report.counts)
        assert bool((data.test * data.train).nnz) == repeats
        assert data.test.nnz
        assert len(shop.sql("FROM interactions")) == data.counts["interactions"] == len(once)


def test_one_date_splits_a_log_whose_users_stay_active(imported, shopping):
    ranges = "SELECT make_timestamp((min(timestamp) * 1e6)::BIGINT)::DATE::VARCHAR FROM events GROUP BY split"
    stray = pd.DataFrame({"user": [0], "item": [0], "date": [pd.Timestamp("2099-01-01")]})
    shop = imported(interactions=pd.concat([shopping, stray]))
    assert shop.report.split_method == "cutoff"
    assert "from 2024-12-04 on" in shop.report.split_reason
    assert sorted(shop.column(ranges)) == ["2024-01-01", "2024-11-06", "2024-12-04"]
    shop = imported(interactions=shopping, cutoff="2024-07-01")
    assert shop.report.splits["test"] == (shopping.date >= "2024-07-01").sum()
    for cutoff, message in {"2030-01-01": "one side empty", "soon": "must be a date"}.items():
        with pytest.raises(KgexplainError, match=message):
            imported(interactions=shopping, cutoff=cutoff)


@pytest.mark.parametrize("repeats", [False, True])
def test_users_who_come_and_go_have_their_latest_rows_held_out(imported, shopping, repeats):
    apart = shopping.assign(date=shopping.date + pd.to_timedelta(shopping.user * 400, "D"))
    shop = imported(interactions=apart, repeats=repeats)
    data = load_dataset("shop")
    assert shop.report.split_method == "latest"
    assert np.diff(data.test.indptr).max() == (3 if repeats else 1)
    for user in range(80):
        times, split = data.timestamp[data.user == user], data.split[data.user == user]
        assert all(times[split < part].max() <= times[split >= part].min(initial=np.inf) for part in (1, 2))
    assert imported(interactions=apart[::-1], repeats=repeats).report.fingerprint == shop.report.fingerprint


def test_ties_in_time_are_not_broken_by_the_item(imported):
    rows = pd.DataFrame([(u, i, 1e9 + u * 1e6) for u in range(60) for i in range(30)])
    shop = imported(interactions=rows.set_axis(["user", "item", "timestamp"], axis=1))
    assert len(set(shop.column("SELECT item FROM events WHERE split = 'test'"))) > 25


def test_the_catalogue_holds_items_without_events(imported):
    log = "user,item\na,x\na,y\nb,x\nb,z\n"
    graph = "head,relation,tail\nx,by,Ann\ny,by,Ann\nz,by,Bo\nnew,by,Bo\nBo,born,Oslo\nCy,born,Oslo\n"
    sheet = "item,brand\nx,A\ny,A\nz,B\nlisted,B\n"
    for tables, items in [
        ({"triples": graph}, ["new", "x", "y", "z"]),
        ({"triples": graph, "links": "item,entity\nx,x\nn,new\nlost,nowhere\n"}, ["n", "x", "y", "z"]),
        ({"triples": graph, "items": sheet}, ["listed", "x", "y", "z"]),
        ({"items": sheet, "min_item_count": 2}, ["x"]),
    ]:
        assert imported(interactions=log, **tables).column("SELECT id FROM items") == items
    assert ("listed", "brand", "brand:B") in imported(interactions=log, items=sheet).sql("FROM triples")
    with pytest.raises(KgexplainError, match="Only 0 of the 3 items"):
        imported(interactions=log, items="item,brand\nX1,A\nX2,A\n")


def test_attributes_of_users_are_stored_and_are_no_facts(imported):
    log = "customer,item\na,x\nb,x\nc,y\n"
    users = pd.DataFrame(
        {"id": ["b", "a", "idle"], "plan": ["free", None, "paid"], "mail": "who@shop.example"}
    )
    shop = imported(interactions=log, users=users)
    data = load_dataset("shop")
    assert list(data.users.ids) == ["a", "b", "c", "idle"]
    assert data.attributes.fillna("").to_dict("list") == {"plan": ["", "free", "", "paid"]}
    assert (shop.report.attributes, data.counts["triples"]) == ({"plan": 2}, 0)
    with pytest.raises(KgexplainError, match="Only 0 of the 3 users"):
        imported(interactions=log, users=users.assign(id=[1, 2, 3]))
