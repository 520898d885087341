"""What every registered model must do. A new model is tested here without further work."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import dataset_of

from kgexplain import KgexplainError, import_dataset, load_run, train
from kgexplain.data.dataset import TEST
from kgexplain.errors import NotFoundError
from kgexplain.models import MODELS
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs
from kgexplain.training.trainer import fit

pytestmark = pytest.mark.parametrize("model", MODELS)

AWKWARD = {
    "one interaction, every item, no facts, one relation, a self-loop": (
        [("once", "a"), *(("all", item) for item in "abcdef"), *(("some", item) for item in "abd")],
        [("a", "by", "x"), ("b", "by", "x"), ("c", "by", "c"), ("d", "by", "y"), ("e", "by", "y")],
    ),
    "no graph": ([(f"u{n % 5}", f"i{n % 7}") for n in range(20)], None),
    "nothing to hold out": ([("u", "a"), ("v", "b"), ("w", "c")], [("a", "by", "x"), ("b", "by", "x")]),
}


def quick(model, **settings):
    return ({"epochs": 3, "dim": 8} if "epochs" in MODELS[model].config_type.model_fields else {}) | settings


def all_scores(model):
    return model.scores(Histories.stored(model.data, np.arange(len(model.data.users))))


def test_a_seed_repeats_exactly(model, small):
    first, second = (fit(small, model, quick(model), seed=3).model for _ in range(2))
    np.testing.assert_array_equal(all_scores(first), all_scores(second))


def test_test_rows_reach_nothing(model, small):
    kept = small.split != TEST
    without = small.select(kept)
    np.testing.assert_array_equal(
        *(all_scores(fit(data, model, quick(model)).model) for data in (small, without))
    )


@pytest.mark.parametrize("protocol", ["ranking", "ctr"])
def test_a_saved_run_loads_with_identical_scores(model, protocol, small_tables):
    import_dataset("small", **small_tables)
    trained = train("small", model, "run", quick(model, protocol=protocol))
    loaded = load_run("run")
    np.testing.assert_array_equal(all_scores(loaded.model), all_scores(trained.model))
    assert loaded.evaluate() == loaded.metrics == trained.metrics
    assert ("auc" in loaded.metrics) == (protocol == "ctr")


def test_it_does_at_least_as_well_as_popularity(model, runs):
    assert runs[model].metrics["ndcg@20"] >= runs["popular"].metrics["ndcg@20"] > 0


def test_recommendations_are_ranked_unseen_and_explained_exactly(model, runs, small):
    run = runs[model]
    for index in range(0, 150, 30):
        user = small.users.ids[index]
        listed = run.recommend(user, 5)
        assert listed["score"].is_monotonic_decreasing
        assert not set(listed["item"]) & set(small.items.ids[small.seen[[index]].indices])
        assert list(listed["hit"]) == [
            item in small.items.ids[small.test[[index]].indices] for item in listed["item"]
        ]
        for row in listed.itertuples():
            explanation = run.explain(user, row.item)
            assert (explanation.rank, explanation.score) == (row.rank, row.score)
            assert sum(part.value for part in explanation.parts) == pytest.approx(row.score, abs=1e-5)


def test_one_user_gets_the_same_list_alone_as_among_all(model, runs, small):
    everyone, user = runs[model].recommend_all(5), small.users.ids[7]
    among_all = everyone[everyone["user"] == user].reset_index(drop=True)
    pd.testing.assert_frame_equal(among_all, runs[model].recommend(user, 5), atol=1e-5)


def test_terms_score_what_they_attribute_for_weighted_histories(model, runs, small):
    rng, trained = np.random.default_rng(0), runs[model].model
    histories = Histories.stored(trained.data, np.arange(6))
    weighted = replace(histories, liked=histories.liked.copy())
    weighted.liked.data *= rng.uniform(0.1, 1, weighted.liked.nnz).astype(np.float32)
    own = weighted.liked.indices[weighted.liked.indptr[:-1]]
    pairs = Pairs(weighted, np.tile(np.arange(6), 4), np.concatenate([own, rng.integers(100, size=18)]))
    for name, term in trained.terms().items():
        scores = term.scores(weighted)
        np.testing.assert_allclose(term.scores(weighted[2:3])[0], scores[2], atol=1e-5, err_msg=name)
        for view in [term.parts, term.paths][: 1 + term.on_paths]:
            summed = sum(np.bincount(parts.pair, parts.value, 24) for parts in view(pairs))
            np.testing.assert_allclose(summed, scores[pairs.row, pairs.item], atol=1e-5, err_msg=name)


def test_wrong_arguments_are_named(model, runs, small):
    user = small.users.ids[0]
    for arguments, keywords, named in [
        ((user, "ten"), {}, "k='ten'"),
        ((user, 0), {}, "k=0"),
        ((user,), {"whithout": ["a"]}, "whithout"),
        ((), {}, "user"),
    ]:
        with pytest.raises(KgexplainError, match=rf"\), {named}"):
            runs[model].recommend(*arguments, **keywords)


def test_unknown_ids_and_settings_are_named(model, runs, small):
    with pytest.raises(NotFoundError, match="no user 'nobody'"):
        runs[model].recommend("nobody")
    with pytest.raises(NotFoundError, match="no item 'nothing'"):
        runs[model].explain(small.users.ids[0], "nothing")
    with pytest.raises(KgexplainError, match="no setting 'colour'"):
        fit(small, model, {"colour": 1})


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_works(model, case):
    data = dataset_of(*AWKWARD[case])
    run = train(data, model, settings=quick(model))
    assert np.isfinite(run.recommend_all(50)["score"]).all()
    for user in data.users.ids:
        for item in data.items.ids:
            explanation = run.explain(user, item)
            assert sum(part.value for part in explanation.parts) == pytest.approx(explanation.score, abs=1e-5)
        run.counterfactual(user, data.items.ids[-1], 1)
