import pytest

import kgexplain
from kgexplain import KgexplainError, Rules
from kgexplain.errors import UnsupportedError


@pytest.mark.parametrize("model", ["kgin-grounded", "mkr"])
def test_a_rule_filters_the_full_ranking_everywhere(runs, small_tables, model):
    run, facts = runs[model].today, small_tables["triples"]
    user, (first, second) = run.data.users.ids[0], facts.query("relation == 'genre'")["tail"].unique()[:2]
    ranking = list(run.recommend(user, 200)["item"])
    wanted = set(facts["head"][facts["tail"].isin([first, second])]) & set(ranking[1:80]) - {ranking[5]}
    ruled = run.with_rules(
        only=[*ranking[1:80], "unknown"], exclude=ranking[5], where={"GENRE": [first, second]}
    )
    expected = [item for item in ranking if item in wanted]
    assert list(ruled.recommend(user, 200)["item"]) == expected
    assert list(ruled.recommendations_with_reasons(3, [user])["item"]) == expected[:3]
    assert ruled.explain(user, expected[1]).rank == 2
    assert "excluded by your rule: only the listed items" in ruled.why_not(user, ranking[0]).sentence
    assert user in set(ruled.audience(expected[0], 1).users["user"])
    effect = ruled.rule_effect().set_index("measure")
    assert effect["without_rules"]["ndcg@20"] == pytest.approx(run.metrics["ndcg@20"])
    assert effect["with_rules"]["coverage"] == ruled.recommend_all()["item"].nunique() / 120
    assert ruled.evaluate() == run.metrics


@pytest.mark.parametrize("model", ["kgin-grounded", "kgin"])
def test_a_muted_entity_or_relation_is_in_no_reason(runs, model):
    run = runs[model]
    user, item = run.recommend_all(1).iloc[0][["user", "item"]]
    before = run.explain(user, item)
    entity = before.by_fact["entity"][0]
    after = run.with_rules(mute=entity).explain(user, item, 1000)
    assert entity not in set(after.by_fact["entity"]) and after.score < before.score
    assert sum(after.totals.values()) == pytest.approx(after.score, abs=1e-5)
    paths = run.with_rules(mute="director").explain(user, item, 1000).graph_paths
    assert "director" not in {step.relation for path in paths for step in path.steps}


def test_a_rule_that_names_nothing_is_refused(runs):
    for fields, message in [
        ({"where": "colour"}, "RELATION=VALUE"),
        ({"where": "size=big"}, "no relation 'size'"),
        ({"where": "colour=mauve"}, "No fact has colour 'mauve'"),
        ({"mute": "nobody"}, "no relation or entity"),
        ({"only": ["x", "y"]}, "no item 'x'"),
        ({"ban": "x"}, "keywords from"),
    ]:
        with pytest.raises(KgexplainError, match=message):
            runs["kgin"].with_rules(**fields)
    with pytest.raises(UnsupportedError, match="none can be muted"):
        runs["ease"].with_rules(mute="colour")


def test_the_commands_take_files_and_keep_named_sets(demo_copy, call, tmp_path):
    (file := tmp_path / "stock.csv").write_text("Stock list\n\nitem;left\nalien-1979;3\nnone;1\n")
    listed = call("recommend", "demo-ease", "--all", "--only", file, "--save-rules", "stock", "--json")
    assert {row["item"] for row in listed} == {"alien-1979"}
    assert kgexplain.load_run("demo-ease").saved_rules() == {"stock": Rules(["alien-1979", "none"])}
    assert call("recommend", "demo-ease", "--all", "--rules", "stock", "--json") == listed
    asked = "--user", listed[0]["user"], "--item", "alien-1979", "--exclude", file
    assert "excluded by your rule" in call("why-not", "demo-ease", *asked)
    assert call("explain", "demo-ease", *asked, "--backtest", "--json")["view"] == "backtest"
