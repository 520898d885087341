import json
import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support import dataset_of

import kgexplain
from kgexplain import KgexplainError, compare, train
from kgexplain.analysis.comparison import contenders
from kgexplain.analysis.comparison import list_measures as measures
from kgexplain.data.dataset import TEST, TRAIN
from kgexplain.data.graph import Graph
from kgexplain.data.variants import thin_training
from kgexplain.evaluation.groups import activity_groups, popularity_groups

TINY = {"epochs": 2, "dim": 8}


@pytest.fixture
def comparison(runs):
    return compare(runs["mkr"], runs["kgin"])


@pytest.fixture
def toy():
    """Items a, b, c and d have 4, 2, 1 and 1 training rows. a and b share one of their two facts."""
    histories = {"1": "a", "2": "ab", "3": "ab", "4": "acd"}
    facts = [("a", "r", "x"), ("a", "r", "y"), ("b", "r", "x"), ("b", "r", "z"), ("c", "r", "w")]
    return dataset_of([(user, item, "train") for user, items in histories.items() for item in items], facts)


def ndcg_by_user(run):
    """NDCG@20 from `recommend_all` and the definition."""
    wanted = dict(zip(run.data.users.ids, np.diff(run.data.test.indptr), strict=True))
    return {
        user: sum(1 / math.log2(rank + 1) for rank in rows["rank"][rows["hit"]])
        / sum(1 / math.log2(rank + 2) for rank in range(min(wanted[user], 20)))
        for user, rows in run.recommend_all(20).groupby("user")
        if wanted[user]
    }


def forbid_fitting(monkeypatch):
    monkeypatch.setattr(contenders, "fit", lambda *args, **options: pytest.fail("fitted a baseline"))


def test_means_equal_the_reported_metrics_with_both_baselines(comparison, runs):
    assert list(comparison.metrics()["run"]) == ["mkr", "kgin", "ease (baseline)", "popular (baseline)"]
    for metric in "ndcg@20", "recall@20", "mrr@20":
        expected = [runs[model].metrics[metric] for model in ("mkr", "kgin", "ease", "popular")]
        table = comparison.intervals(metric)
        assert list(table["mean"]) == pytest.approx(expected)
        assert list(comparison.metrics()[metric]) == pytest.approx(expected)
        assert (table["low"] < table["mean"]).all() and (table["mean"] < table["high"]).all()


def test_a_lead_is_paired_user_by_user(runs):
    found = compare(runs["popular"], runs["kgin-grounded"])
    worse, better = ndcg_by_user(runs["popular"]), ndcg_by_user(runs["kgin-grounded"])
    gains = np.array([better[user] - worse[user] for user in better])
    margin = 1.96 * gains.std() / math.sqrt(len(gains))
    lead = found.differences().iloc[0]
    assert (lead["run"], lead["against"], lead["clear"]) == ("kgin-grounded", "popular", True)
    assert lead["mean"] == pytest.approx(gains.mean())
    assert [lead["low"], lead["high"]] == pytest.approx(
        [gains.mean() - margin, gains.mean() + margin], abs=margin / 6
    )
    assert list(found.contenders) == ["popular", "kgin-grounded", "ease (baseline)"]
    assert "kgin-grounded has the highest" in found.conclusion()


def test_a_run_has_no_lead_over_its_twin(runs):
    twin = replace(runs["kgin"], info=replace(runs["kgin"].info, name="twin"))
    found = compare(runs["kgin"], twin)
    assert found.differences().iloc[0][["mean", "low", "high", "clear"]].tolist() == [0, 0, 0, False]
    assert found.overlap().loc["kgin", "twin"] == 1
    assert "not clearly different from twin" in found.conclusion()


def test_groups_add_up_to_the_whole(comparison, runs):
    rows = comparison.by_activity().query("run == 'kgin'")
    assert np.average(rows["mean"], weights=rows["users"]) == pytest.approx(runs["kgin"].metrics["ndcg@20"])
    data, listed = comparison.data, runs["kgin"].recommend_all(20)
    group = dict(zip(data.items.ids, popularity_groups(data), strict=True))
    wanted = [group[item] for item in data.items.ids[data.item[data.split == TEST]]]
    for row in comparison.by_popularity().query("run == 'kgin'").itertuples():
        inside = listed["item"].map(group) == row.group
        assert row.share == pytest.approx(inside.mean())
        assert row.recall == pytest.approx((inside & listed["hit"]).sum() / wanted.count(row.group))


def test_groups_of_a_small_case(toy):
    assert list(activity_groups(toy)) == ["1 item", "2 items", "2 items", "3 items"]
    assert [name.split()[0] for name in popularity_groups(toy)] == ["Head", "Middle", "Tail", "Tail"]


def test_list_measures_of_a_small_case(toy):
    lists = np.array([[0, 1, 2], [0, 1, -1], [0, -1, -1]])
    shown = measures.exposure(lists, 4)
    assert list(shown) == [3, 2, 1, 0]
    assert measures.coverage(shown) == 0.75
    assert measures.novelty(shown, toy) == pytest.approx((2 * math.log2(5 / 3) + math.log2(5 / 2)) / 6)
    assert measures.popularity_bias(shown, toy) == pytest.approx((17 / 6) / (22 / 8))
    assert measures.gini(shown) == pytest.approx(sum(abs(x - y) for x, y in combinations(shown, 2)) / 24)
    vectors = measures.fact_vectors(Graph.of(toy))
    assert measures.diversity(lists, vectors) == pytest.approx(1 - (0.5 / 3 + 0.5) / 2)
    assert math.isnan(measures.diversity(np.array([[0, 3]]), vectors))  # d has no facts


def test_overlap_and_disagreement_follow_the_lists(comparison, runs):
    first, second = (
        runs[model].recommend_all(10).groupby("user")["item"].agg(set) for model in ("mkr", "kgin")
    )
    shared = {user: len(first[user] & second[user]) / 10 for user in first.index}
    assert comparison.overlap().loc["kgin", "mkr"] == pytest.approx(np.mean(list(shared.values())))
    table, accuracy = comparison.disagreements(n=8), ndcg_by_user(runs["kgin"])
    assert list(table["overlap"]) == [shared[user] for user in table["user"]] == sorted(shared.values())[:8]
    assert list(table["ndcg_second"]) == pytest.approx([accuracy[user] for user in table["user"]])


def test_one_users_ranks_are_those_among_all_items(comparison, runs):
    user = comparison.data.users.ids[7]
    first, second = (runs[model].recommend(user, 999).set_index("item")["rank"] for model in ("kgin", "mkr"))
    table = comparison.ranks(user, "kgin", k=5)
    assert set(table["item"]) == {*first.index[:5], *second.index[:5]}
    assert list(table["rank_first"]) == list(first[table["item"]])
    assert list(table["rank_second"]) == list(second[table["item"]])


def test_runs_on_other_rows_are_refused(runs, small, toy):
    clicks = [train(small, "popular", settings={"protocol": "ctr"}, seed=seed) for seed in (0, 1)]
    clicks[1] = replace(clicks[1], info=replace(clicks[1].info, name="other"))
    for pair, message in [
        ((runs["kgin"], train(toy, "popular")), "different datasets"),
        ((runs["kgin"], train(replace(toy, name="small"), "popular")), "different imports"),
        ((runs["kgin"], train(thin_training(small, 0.5), "popular")), "different rows"),
        ((runs["kgin"], clicks[0]), "click protocol"),
        (clicks, "theirs are 0 and 1"),
        ((runs["kgin"], runs["kgin"]), "two or more"),
        ((runs["kgin"],), "two or more"),
    ]:
        with pytest.raises(KgexplainError, match=message):
            compare(*pair)


def test_click_runs_show_auc_with_baselines_on_their_split(small):
    ease, popular = (
        train(small, model, settings={"protocol": "ctr"}, seed=3) for model in ("ease", "popular")
    )
    other = replace(ease, info=replace(ease.info, name="other"))
    table = compare(ease, other).metrics()
    assert list(table.columns) == ["run", "model", "auc", "accuracy", "seconds"]
    assert list(table["auc"]) == pytest.approx([ease.metrics["auc"]] * 2 + [popular.metrics["auc"]])


@pytest.mark.parametrize("held_out", ["valid", "none"])
def test_datasets_without_test_rows(small, held_out):
    kept = small.split != TEST if held_out == "valid" else small.split == TRAIN
    data = small.select(kept)
    run = train(data, "kgin", settings=TINY)
    found = compare(run, train(data, "ease"))
    plain = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert plain["metrics"][0]["ndcg@20"] == run.metrics["ndcg@20"] > 0
    means = [row["mean"] for row in plain["intervals"][:1]]
    assert means == (pytest.approx([run.metrics["ndcg@20"]]) if held_out == "valid" else [])
    assert len(run.segments().best_served(3)) == (3 if held_out == "valid" else 0)


def test_baselines_are_fitted_once_and_a_damaged_cache_is_replaced(comparison, runs, workspace, monkeypatch):
    files = sorted((workspace / "checkpoints" / ".baselines").iterdir())
    assert len(files) == 2 and kgexplain.list_runs() == []
    files[0].write_bytes(files[0].read_bytes()[:500])
    compare(runs["mkr"], runs["kgin"])
    forbid_fitting(monkeypatch)
    assert compare(runs["mkr"], runs["kgin"]).to_dict()["intervals"] == comparison.to_dict()["intervals"]


def test_the_baseline_is_always_the_tuned_one(small_tables, runs, monkeypatch):
    kgexplain.import_dataset("small", **small_tables)
    blunt = train("small", "ease", "a-blunt", {"l2": 0.001})
    tuned = train("small", "ease", "tuned")
    train("small", "popular", "counts")
    forbid_fitting(monkeypatch)  # saved runs with the default settings serve
    for other in runs["kgin"], blunt:
        table = compare(runs["mkr"], other).intervals().set_index("run")
        assert table.loc["ease (baseline)", "mean"] == pytest.approx(tuned.metrics["ndcg@20"])
    assert blunt.metrics["ndcg@20"] < 0.9 * tuned.metrics["ndcg@20"]
    assert "ease (baseline)" not in compare(runs["mkr"], tuned).contenders


def test_under_twenty_users_there_are_too_few_to_tell(small):
    few = small.select(small.user < 12)
    found = compare(train(few, "ease"), train(few, "popular"))
    assert "too few users to tell" in found.conclusion() and "on so few users" in found.verdicts()[0]


def test_every_user_is_listed_by_lead(comparison, runs):
    first, second = ndcg_by_user(runs["mkr"]), ndcg_by_user(runs["kgin"])
    table = comparison.by_user().dropna()
    assert dict(zip(table["user"], table["lead"], strict=True)) == pytest.approx(
        {user: first[user] - second[user] for user in first}
    )
    assert table["lead"].is_monotonic_decreasing


def test_an_unwritable_workspace_still_compares(runs, workspace):
    workspace.mkdir()
    (workspace / "checkpoints").write_text("a file where the folder would be")
    assert len(compare(runs["mkr"], runs["kgin"]).metrics()) == 4
