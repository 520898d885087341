"""Today's view and the backtest, on logs with times, dislikes, repeats, new items and new users."""

import numpy as np
import pandas as pd
import pytest
import reference
from support import dataset_of

import kgexplain
from kgexplain import train
from kgexplain.models import MODELS

DAY = 86_400


def quick(model):
    return {"epochs": 2, "dim": 4} if "epochs" in MODELS[model].config_type.model_fields else {}


@pytest.fixture(scope="module")
def rated():
    """Forty raters of thirty films, one who dislikes all that she saw, and a film that nobody saw."""
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"f{film}", rng.integers(1, 6), 1.7e9 + DAY * rng.integers(300))
        for user in range(40)
        for film in rng.choice(30, 16, replace=False)
    ]
    rows += [("grump", "f0", 1, 1.7e9), ("grump", "f1", 2, 1.7e9 + DAY)]
    films = pd.DataFrame({"item": [f"f{n}" for n in range(31)], "genre": [f"g{n % 4}" for n in range(31)]})
    return dataset_of(pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"]), items=films)


@pytest.mark.parametrize("model", MODELS)
def test_today_never_lists_what_a_user_rated_and_the_backtest_has_the_hits(rated, model):
    run = train(rated, model, settings=quick(model))
    known = {*zip(rated.users.ids[rated.user], rated.items.ids[rated.item], strict=True)}
    today, backtest = run.recommend_all(31), run.backtest.recommend_all(31)
    assert "hit" not in today and not known & {*zip(today["user"], today["item"], strict=True)}
    assert len(today) == 41 * 31 - len(known)
    assert backtest["hit"].sum() == rated.test.nnz > 0
    assert set(today.query("item == 'f30' and user != 'grump'")["note"]) == {"new item"}
    assert (run.explain("u0", "f30").view, run.backtest.explain("u0", "f30").view) == ("today", "backtest")
    assert run.explain("grump", "f0").barred == "the user dislikes it"


def test_todays_ease_is_solved_on_every_row_and_both_views_are_stored(small_tables, small):
    kgexplain.import_dataset("small", **small_tables)
    train("small", "ease", "run", {"l2": 9})
    run = kgexplain.load_run("run")
    for view, rows in (run, small.seen + small.test), (run.backtest, small.train):
        has, top = rows.toarray().astype(float), view.recommend(small.users.ids[3], 5)
        expected = (has @ reference.ease(has, 9))[3, small.items.indexes(top["item"])]
        np.testing.assert_allclose(top["score"], expected, atol=1e-4)
        assert len(view.history(small.users.ids[3])) == has[3].sum()


@pytest.mark.parametrize("model", ["kgin", "mkr", "ease"])
def test_a_user_without_a_like_gets_what_is_popular_lately(model):
    old = [(f"u{n}", "classic", 5, 1.6e9 + n) for n in range(900)]
    recent = [(f"u{n}", item, 5, 1.7e9 + n) for n in range(300) for item in ("hit", f"other{n % 7}")]
    rows = pd.DataFrame(
        [*old, *recent, ("grump", "other0", 1, 1.7e9)], columns=["user", "item", "rating", "timestamp"]
    )
    run = train(dataset_of(rows), model, settings=quick(model))
    top, explanation = run.recommend("grump", 3), run.explain("grump", "hit")
    assert (top["item"][0], set(top["note"])) == ("hit", {"popular lately"})
    assert [(part.label, part.value) for part in explanation.parts] == [("Popular lately", explanation.score)]
    assert run.recommendations_with_reasons(1, ["grump"])["reason_1"][0] == "Popular lately"


def test_repeats_are_recommended_counted_and_reported_apart_from_new_finds():
    rows = [("a", "milk", "train")] * 3 + [("a", "tea", "train"), ("a", "milk", "test"), ("a", "jam", "test")]
    rows += [("b", "jam", "train"), ("b", "salt", "train"), ("c", "salt", "train"), ("c", "rye", "valid")]
    run = train(dataset_of(rows, repeats=True), "most-bought")
    top = run.backtest.recommend("a", 4)
    assert list(top["item"]) == ["milk", "tea", "salt", "jam"]
    assert list(top["note"].fillna("")) == ["buy again", "buy again", "", ""]
    assert run.metrics["ndcg@20"] == pytest.approx((1 + 1 / np.log2(5)) / (1 + 1 / np.log2(3)))
    assert run.metrics["new_ndcg@20"] == pytest.approx(1 / np.log2(3))  # jam is second of the unbought
    assert run.explain("a", "milk").totals["again"] == 4
    assert dict(run.history("a")[["item", "count"]].to_numpy()) == {"milk": 4, "tea": 1, "jam": 1}
    assert (
        "most-bought (baseline)"
        in kgexplain.compare(train(run.source, "ease"), train(run.source, "popular")).contenders
    )


def test_history_shows_ratings_and_dates_latest_first(rated):
    table = train(rated, "popular").history("grump")
    assert table[["item", "liked", "rating", "count"]].to_numpy().tolist() == [
        ["f1", False, 2, 1],
        ["f0", False, 1, 1],
    ]
    assert table["last"][1] == pd.Timestamp(1.7e9, unit="s")


def test_with_repeats_an_item_removed_from_the_history_is_ranked_as_if_never_had():
    rows = [("a", "milk", "train")] * 3 + [
        ("a", "tea", "train"),
        ("b", "milk", "train"),
        ("b", "jam", "train"),
    ]
    run = train(
        dataset_of([*rows, ("c", "rye", "valid"), ("c", "milk", "train")], repeats=True), "most-bought"
    )
    assert list(run.recommend("a", 2)["item"]) == ["milk", "tea"]
    assert list(run.recommend("a", 2, without="milk")["item"]) == ["tea", "milk"]
    assert run.counterfactual("a", "milk", 1) == ["milk"] and run.counterfactual("a", "milk", 2) is None


def test_after_a_long_gap_the_models_are_also_measured_from_histories_that_reach_the_test_rows():
    # Everybody walks ten steps round a ring of items: five to train on, four to validate, and one to test.
    splits = ["train"] * 5 + ["valid"] * 4 + ["test"]
    rows = pd.DataFrame(
        [
            (f"u{u}", f"i{(u + step) % 60}", splits[step], 1e9 + step)
            for u in range(240)
            for step in range(10)
        ],
        columns=["user", "item", "split", "timestamp"],
    )
    ease, popular = (train(dataset_of(rows), model) for model in ("ease", "popular"))
    users = rows[rows["split"] == "test"]
    ranks = [
        ease.backtest.explain(user, item, adding=rows["item"][place - 4 : place]).rank
        for place, user, item in users[["user", "item"]][:60].itertuples()
    ]
    assert ease.metrics["caught_up_ndcg@20"] == pytest.approx(np.mean(1 / np.log2(np.add(ranks, 1))))
    assert ease.metrics["caught_up_ndcg@20"] > ease.metrics["ndcg@20"] + 0.2
    assert popular.metrics["caught_up_ndcg@20"] == popular.metrics["ndcg@20"]
    said = kgexplain.compare(popular, ease).conclusion()
    assert f"ndcg@20: ease {ease.metrics['caught_up_ndcg@20']:.3f}, popular" in said
    unordered = rows.assign(timestamp=np.random.default_rng(0).permutation(rows["timestamp"]))
    assert "caught_up_ndcg@20" not in train(dataset_of(unordered), "popular").metrics
