import json

import numpy as np
import pandas as pd
import pytest
from support import dataset_of

from kgexplain import KgexplainError, compare, train
from kgexplain.analysis import audience, entity_share
from kgexplain.analysis.audience import most_recommended
from kgexplain.analysis.influence import leading_entities
from kgexplain.analysis.segments import NO_LEADING_INTENT, leading_intent
from kgexplain.errors import UnsupportedError
from kgexplain.models import MODELS


def modest_item(run):
    """An item with a small audience, so that each of its users can be explained one by one."""
    counts = run.recommend_all(10)["item"].value_counts()
    return counts[counts >= 4].index[-1]


def mean_by_name(tables):
    rows = pd.concat([table.iloc[:-1] for table in tables])  # the last row is the remainder
    return (rows.groupby("name")["value"].sum() / len(tables)).to_dict()


@pytest.mark.parametrize("model", MODELS)
def test_an_audience_averages_its_users_explanations(runs, model):
    run = runs[model]
    item = modest_item(run)
    found, listed = run.audience(item), run.recommend_all(10).query("item == @item")
    columns = ["user", "rank", "hit"]
    assert sorted(found.users[columns].to_numpy().tolist()) == sorted(listed[columns].to_numpy().tolist())
    assert found.totals["value"].sum() == pytest.approx(listed["score"].mean(), abs=1e-5)
    explanations = [run.explain(user, item) for user in listed["user"]]
    for view in "by_fact", "by_intent":
        expected = mean_by_name([getattr(explanation, view) for explanation in explanations])
        assert dict(getattr(found, view)[["name", "value"]].to_numpy()) == pytest.approx(expected, abs=1e-5)
    together = np.mean([explanation.totals.get("together", 0) for explanation in explanations])
    assert found.by_together["value"].sum() == pytest.approx(together, abs=1e-6)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["sampled"] == len(listed)


def test_a_sampled_or_empty_audience_says_so(runs, monkeypatch):
    run = runs["popular"]
    top = most_recommended(run).iloc[0]
    monkeypatch.setattr(audience, "MOST_USERS", 5)
    found = run.audience(top["item"])
    assert (len(found.users), found.sampled) == (top["users"], 5)
    assert "a random 5" in found.sentence
    rare = run.audience(run.data.items.ids[run.data.popularity.argmin()])
    assert "nobody's top 10" in rare.sentence and rare.totals.empty
    with pytest.raises(KgexplainError, match="between 1 and 20"):
        run.audience(top["item"], k=21)


@pytest.mark.parametrize("model", ["kgin", "kgin-grounded"])
def test_an_entity_drives_what_passes_through_it(runs, small_tables, model):
    run, facts = runs[model], small_tables["triples"]
    entity = leading_entities(run, k=2)["entity"].iloc[0]
    found = run.influence(entity, k=2)
    linked = set(facts["head"][facts["tail"] == entity])
    listed = run.recommend_all(2).query("item in @linked")
    assert (found.linked_items, found.reached) == (len(linked), len(listed))
    assert dict(found.items[["item", "users"]].to_numpy()) == listed["item"].value_counts().to_dict()
    assert found.items["total"].sum() == pytest.approx(found.recommendations["value"].sum())
    for row in found.recommendations[::4].itertuples():
        explanation = run.explain(row.user, row.item)
        through = explanation.by_fact.query("entity == @entity")["value"].sum()
        assert (row.rank, row.value) == (explanation.rank, pytest.approx(through, abs=1e-5))
    assert leading_entities(run, k=2)["value"].iloc[0] == pytest.approx(found.items["total"].sum() / 300)


def test_an_empty_influence_says_so(runs):
    run = runs["kgin"]
    found = run.influence(leading_entities(run)["entity"].iloc[0])
    json.dumps(found.to_dict(), allow_nan=False)
    assert run.influence(run.data.entities.ids[run.data.links[0, 1]]).sentence.startswith("No item")


@pytest.mark.parametrize("model", ["mkr", "ease"])
def test_no_entity_drives_a_score_that_no_fact_enters(runs, model):
    with pytest.raises(UnsupportedError, match="No fact enters"):
        runs[model].influence(runs[model].data.entities.ids[0])


def test_mkrs_entity_share_is_that_of_its_explanations(runs, monkeypatch):
    run = runs["mkr"]
    monkeypatch.setattr(entity_share, "sample_of", lambda listed, most: listed[:20])
    rows = run.recommend_all(10)[:20]
    sizes = pd.DataFrame(run.explain(row.user, row.item).totals for row in rows.itertuples()).abs()
    found = run.entity_share()
    assert found.share == pytest.approx(sizes["entity"].sum() / sizes.to_numpy().sum(), abs=1e-6)
    assert found.shares == pytest.approx(sizes["entity"] / sizes.sum(axis=1), abs=1e-6)
    assert found.recommendations == 1500
    with pytest.raises(UnsupportedError, match="Only MKR"):
        runs["kgin"].entity_share()


def test_segments_partition_the_users_and_their_accuracy(runs):
    run = runs["kgin-grounded"]
    found = run.segments()
    for table in found.by_intent, found.by_activity:
        assert table["users"].sum() == 150
        assert table["share"] @ table["ndcg"] == pytest.approx(run.metrics["ndcg@20"])
    assert list(found.users["intent"]) == list(leading_intent(run.intents().beta))
    assert found.verdict == run.last_audit().findings["intents"]["verdict"]
    assert list(found.best_served(5)["ndcg"]) == sorted(found.users["ndcg"])[::-1][:5]
    segment = found.by_activity["segment"].iloc[1]
    inside = found.users.query("activity == @segment")
    assert list(found.worst_served(5, segment)["ndcg"]) == sorted(inside["ndcg"])[:5]
    assert found.by_activity["example"].iloc[1] in set(inside["user"])


def test_the_leading_intent_is_what_sets_a_user_apart():
    beta = pd.DataFrame([[0.7, 0.25, 0.05], [0.7, 0.05, 0.25], [0.7, 0.15, 0.15]], columns=["all", "a", "b"])
    assert list(leading_intent(beta)) == ["a", "b", NO_LEADING_INTENT]


def test_an_intent_that_follows_a_relation_is_led_by_its_facts(runs, small_tables):
    intents = runs["kgin-grounded"].intents()
    name = next(name for name in intents.names if name.endswith("· director"))
    facts, items = (
        table[table["intent"] == name] for table in (intents.leading_facts, intents.leading_items)
    )
    directors = small_tables["triples"].query("relation == 'director'")
    assert (
        len(facts)
        and set(facts["relation"]) == {"director"}
        and set(facts["entity"]) <= set(directors["tail"])
    )
    assert facts["share"].is_monotonic_decreasing and len(items)
    assert intents.kinds[intents.names.index(name)] == "relation"
    assert runs["kgin"].intents().leading_facts.empty
    json.dumps(intents.to_dict(), allow_nan=False)


def test_typical_items_are_a_segments_own_and_small_segments_get_no_interval():
    rows = [(f"light{n}", item, "train") for n in range(4) for item in ("hit", "short")]
    rows += [(f"heavy{n}", item, "train") for n in range(4) for item in ("hit", "long", "longer")]
    found = train(dataset_of([*rows, ("light0", "long", "test")]), "popular").backtest.segments()
    plain = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert [row["typical_items"] for row in plain["by_activity"]] == [["short", "hit"], ["long", "longer"]]
    assert [(row["ndcg"], row["low"]) for row in plain["by_activity"]] == [(1.0, None), (None, None)]
    assert plain["by_intent"] == [] and found.beta.shape == (8, 0)


@pytest.mark.parametrize("model", ["kgin-grounded", "mkr"])
def test_no_graph_few_items_and_users_with_all_or_none_of_them(model):
    rows = [(f"u{n}", f"i{(n + step) % 6}", "train") for n in range(30) for step in (0, 1)]
    rows += [(f"u{n}", f"i{(n + 2) % 6}", "test") for n in range(30)]
    rows += [("all", f"i{n}", "train") for n in range(6)] + [("none", "i0", "test")]
    data = dataset_of(rows)
    run = train(data, model, settings={"epochs": 2, "dim": 4}).backtest
    table = run.recommendations_with_reasons()
    assert table.groupby("user").size().reindex(["u0", "none", "all"], fill_value=0).tolist() == [4, 6, 0]
    found = run.audience("i0")
    assert found.totals["value"].sum() == pytest.approx(table.query("item == 'i0'")["score"].mean(), abs=1e-5)
    both = compare(run, train(data, "ease"))
    assert both.ranks("all").empty and both.beyond_accuracy()["diversity"].isna().all()
    json.dumps([found.to_dict(), run.segments().to_dict(), both.to_dict()], allow_nan=False)
