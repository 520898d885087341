import json

import pandas as pd
import pytest
from support import dataset_of

from kgexplain import KgexplainError, changes, train


@pytest.fixture(scope="module")
def weeks(small_tables):
    """The same log a week apart. The second has more events, a new user and a new item with a fact."""
    rows, facts = small_tables["interactions"], small_tables["triples"]
    fans = pd.DataFrame({"user": [*rows["user"].unique()[1:100], "late"], "item": "novelty"})
    more = pd.concat([facts, facts[:1].assign(head="novelty")])
    return dataset_of(rows[rows.index % 5 > 0], facts), dataset_of(pd.concat([rows, fans]), more)


@pytest.mark.parametrize("model", ["kgin-grounded", "ease", "mkr"])
def test_each_move_is_split_into_causes_that_add_up(weeks, model):
    old, new = (train(data, model, settings={"epochs": 3} if model == "mkr" else {}) for data in weeks)
    user = weeks[0].users.ids[0]
    found = changes(old, new, user)
    moves, (was, now) = (
        found.moves.set_index("item"),
        (run.recommend(user, 200).set_index("item")["rank"] for run in (old, new)),
    )
    assert set(moves.index) == {*was.index[:10], *now.index[:10]}
    whole = moves.dropna(subset=["events", "model", "catalogue"])
    assert whole[["events", "model", "catalogue"]].sum(axis=1).to_dict() == (was - now)[whole.index].to_dict()
    had_since = moves.index.intersection(new.history(user)["item"])
    assert set(moves["cause"][had_since]) <= {"their new events"}
    assert moves["cause"].get("novelty", "new facts or items") == "new facts or items"
    assert changes(old, new, "late").moves["rank"].notna().sum() >= 10
    json.dumps(found.to_dict(), allow_nan=False)


def test_new_events_alone_move_items_as_a_what_if_does(weeks):
    old, new = (train(data, "ease") for data in weeks)
    user = weeks[0].users.ids[0]
    added = set(new.history(user)["item"]) - set(old.history(user)["item"])
    expected = old.what_if(user, 200, adding=added).set_index("item")["move"]
    events = changes(old, new, user).moves.set_index("item")["events"].dropna()
    assert events.to_dict() == expected[events.index].to_dict() and events.any()


def test_churn_risers_and_the_new_week_by_hand():
    rows = [("a", "x"), ("b", "x"), ("c", "y"), ("c", "z"), ("d", "y"), ("d", "x")]
    later = [*rows, ("a", "y"), ("b", "z"), ("e", "z"), ("f", "z")]
    old, new = (train(dataset_of([(*row, "train") for row in log]), "popular") for log in (rows, later))
    found = changes(old, new, k=1)
    # Before: a y, b y, c x, d z. After: a z, b y, c x, d z.
    assert (found.users, found.churn) == (4, 0.25)
    assert found.added == {"users": 2, "items": 0, "facts": 0, "events": 4}
    assert (list(found.rose()["item"]), list(found.fell()["item"])) == (["z"], ["y"])
    assert (found.since["users"], found.since["ndcg@20"]) == (2, pytest.approx((1 + 0.63093) / 2))
    assert changes(old, old).churn == 0 and changes(old, old).since == {}
    with pytest.raises(KgexplainError, match="share no users"):
        changes(old, train(dataset_of([("p", "q"), ("r", "s")]), "popular"))
