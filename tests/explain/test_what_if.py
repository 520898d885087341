from dataclasses import replace

import numpy as np
import pytest

from kgexplain.data.dataset import VALID
from kgexplain.errors import KgexplainError, UnsupportedError
from kgexplain.models.histories import Histories

responsive = pytest.mark.parametrize("model", ["kgin-grounded", "kgin", "ease"])


def test_an_edit_is_the_forward_pass_of_the_edited_dataset(runs, small):
    run, user = runs["kgin"], small.users.ids[0]
    removed = run.history(user)["item"][0]
    split = np.where((small.user == 0) & (small.item == small.items.index(removed)), VALID, small.split)
    edited = type(run.model)(replace(small, split=split), run.model.config, np.random.default_rng(0))
    edited.restore(run.model.state_dict())
    edited.freeze()
    listed = run.recommend(user, 200, without=[removed])
    expected = edited.scores(Histories.stored(edited.data, np.array([0])))[0]
    np.testing.assert_allclose(listed["score"], expected[small.items.indexes(listed["item"])], atol=1e-6)
    assert removed not in set(listed["item"])


@responsive
def test_moves_are_the_difference_of_two_lists(runs, small, model):
    run, user = runs[model], small.users.ids[3]
    before = run.recommend(user, 200).set_index("item")["rank"]
    edits = {"without": list(run.history(user)["item"][:6]), "adding": [before.index[0]]}
    after = run.recommend(user, 200, **edits).set_index("item")["rank"]
    table = run.what_if(user, 5, **edits).set_index("item")
    assert set(table.index) == {*before.index[:5], *after.index[:5]}
    assert table["rank"].isna().tolist() == [False] * (len(table) - 1) + [True]
    assert table["move"].dropna().to_dict() == (before - after)[table.index[:-1]].to_dict()


@pytest.mark.parametrize("model", ["mkr", "popular"])
def test_a_model_that_cannot_respond_says_so(runs, small, model):
    run, user = runs[model], small.users.ids[0]
    with pytest.raises(UnsupportedError, match="cannot respond"):
        run.recommend(user, without=[run.history(user)["item"][0]])
    with pytest.raises(UnsupportedError, match="no intents"):
        run.recommend(user, beta=[1, 0])
    assert run.counterfactual(user, run.recommend(user)["item"][0]) is None


def test_bad_edits_are_named(runs, small):
    run, user = runs["kgin-grounded"], small.users.ids[0]
    listed = run.recommend(user, 50)
    with pytest.raises(KgexplainError, match="not in the history"):
        run.recommend(user, without=[listed["item"][~listed["hit"]].iloc[0]])
    with pytest.raises(KgexplainError, match=f"Give {len(run.beta(user))} intent weights"):
        run.recommend(user, beta=[1, -1, 1])
    with pytest.raises(KgexplainError, match="at least one item"):
        run.recommend(None)


def test_a_new_visitor_who_picks_one_directors_films_gets_the_others(runs, small_tables):
    run, facts = runs["kgin-grounded"], small_tables["triples"]
    films = min(
        (
            list(group)
            for _, group in facts[facts["relation"] == "director"].groupby("tail")["head"]
            if len(group) >= 6
        ),
        key=len,
    )
    best = run.recommend(None, 1, adding=films[:3])["item"][0]
    assert best in films[3:]
    assert "director" in run.beta(None, adding=films[:3]).idxmax()
    explanation = run.explain(None, best, adding=films[:3])
    assert explanation.parts[0].label.startswith("director: ")
    assert "with the same director" in explanation.sentence
    assert sum(part.value for part in explanation.parts) == pytest.approx(explanation.score, abs=1e-5)


@responsive
def test_a_counterfactual_works_and_has_no_spare_item(runs, small, model):
    run, found = runs[model], 0
    for user in small.users.ids[:12]:
        item = run.recommend(user)["item"][4]
        if removed := run.counterfactual(user, item):
            found += 1
            assert item not in set(run.recommend(user, without=removed)["item"])
            for spare in removed:
                assert item in set(run.recommend(user, without=[i for i in removed if i != spare])["item"])
        assert run.counterfactual(user, run.recommend(user, 11)["item"][10]) is None
    assert found >= 8


@pytest.mark.parametrize("model", ["kgin-grounded", "kgin", "mkr", "ease", "popular"])
def test_the_parts_of_a_gap_add_up(runs, small, model):
    run, user = runs[model], small.users.ids[5]
    listed = run.recommend(user, 30)
    for row, rival, cut_off in (29, None, 9), (2, None, 10), (1, listed["item"][7], 7):
        contrast = run.why_not(user, listed["item"][row], rival)
        assert (contrast.item.rank, contrast.rival.rank) == (row + 1, cut_off + 1)
        assert contrast.gap == pytest.approx(listed["score"][row] - listed["score"][cut_off])
        for parts in filter(None, [contrast.parts, contrast.by_history]):
            assert sum(part.value for part in parts) == pytest.approx(contrast.gap, abs=1e-5)
    assert "has it already" in run.why_not(user, run.history(user)["item"][0]).sentence


def test_mkr_predicts_tails_of_the_right_relation(runs, small):
    tails = runs["mkr"].predicted_tails(small.items.ids[0], k=20)
    assert all(row.entity.startswith(row.relation) for row in tails.itertuples())
    assert tails.groupby("relation")["stored"].sum().to_dict() == {"colour": 1, "director": 1, "genre": 2}
