from dataclasses import replace

import numpy as np
import pytest
import reference
from reference import tangled
from support import dataset_of

from kgexplain.api.run import train
from kgexplain.data.graph import Graph
from kgexplain.data.sources.simulate import random_facts, simulate_users
from kgexplain.evaluation.protocols import RankingProtocol
from kgexplain.models import together
from kgexplain.models.grounded.evidence import evidence
from kgexplain.models.grounded.paths import PathWeights
from kgexplain.models.histories import Histories, item_rows
from kgexplain.models.together import LikedTogether
from kgexplain.training.trainer import fit


@pytest.mark.parametrize("seed", range(3))
def test_the_path_term_equals_its_paths_listed_one_at_a_time(seed):
    data = tangled(seed)
    model = fit(data, "kgin-grounded", {"epochs": 1, "dim": 4}).model
    profiles = Histories.stored(data, np.arange(len(data.users)))
    weights = model.intents.beta(profiles) @ model.intents.alpha * model.grounding.relation_scale.numpy()
    items = range(len(data.items))
    sums = np.array(
        [[reference.path_sums(model, data.train[[u]].indices, i) for i in items] for u in profiles.users]
    )
    np.testing.assert_allclose(
        model.terms()["graph"].scores(profiles), np.einsum("uir,ur->ui", sums, weights), atol=1e-5
    )

    outside = 1 - data.train.toarray()
    at, overall = model.paths.at_and_overall(data.train, outside.argmax(1))
    np.testing.assert_allclose(at, sums[profiles.users, outside.argmax(1)], atol=1e-5)
    np.testing.assert_allclose(overall, np.einsum("uir,ui->ur", sums, outside), atol=1e-4)


def test_evidence_is_the_share_that_favourites_cover():
    # Forty items by ten directors; colours cut across directors. The history: all four of one, and one more.
    triples = [(f"i{n}", "director", f"d{n // 4}") for n in range(40)]
    triples += [(f"i{n}", "colour", f"c{n % 4}") for n in range(40)]
    data = dataset_of([("u", f"i{n}", "train") for n in range(40)], triples)
    history = item_rows([data.items.indexes(["i0", "i1", "i2", "i3", "i17"]), np.array([], int)], 40)
    shares = evidence(PathWeights(Graph.of(data)), history, np.zeros(2))
    assert dict(zip(data.relations.ids, shares[0], strict=True)) == pytest.approx(
        {"director": 0.8, "colour": 0}
    )
    assert not shares[1].any()


def test_ease_equals_a_ridge_regression_per_item(small):
    weights = LikedTogether()
    weights.fit(small.train, 7.0)
    np.testing.assert_allclose(
        weights.matrix.toarray(), reference.ease(small.train.toarray().astype(float), 7.0), atol=1e-4
    )


def test_blocks_stay_sparse_and_close_to_the_exact_weights(small, monkeypatch):
    exact, blocked, judge = LikedTogether(), LikedTogether(), RankingProtocol(small, 0)
    exact.fit(small.train, 30.0)
    for name, value in {"EXACT_ITEMS": 10, "BLOCK_ITEMS": 80, "KEPT_WEIGHTS": 0}.items():
        monkeypatch.setattr(together, name, value)
    blocked.fit(small.train, 30.0)
    assert blocked.matrix.nnz == 50 * len(small.items)
    assert not blocked.matrix.diagonal().any()
    assert judge(blocked.scores) > 0.95 * judge(exact.scores)


def test_tuning_finds_a_penalty_that_its_neighbours_do_not_beat(small):
    weights, judge = LikedTogether(), RankingProtocol(small, 0)
    weights.tune(small.train, judge, None)
    best, penalty = judge(weights.scores), float(weights.penalty)
    for factor in 0.5, 2:
        weights.fit(small.train, penalty * factor)
        assert judge(weights.scores) <= best


def test_judging_mixtures_on_a_shortlist_matches_full_ranking(runs, small):
    model, judge = runs["kgin-grounded"].model, RankingProtocol(small, 0)
    assert judge.of_mixtures([term.scores for term in model.terms().values()], model.mixture.numpy()[None])[
        0
    ] == pytest.approx(judge(model.scores), abs=2e-3)


def test_beta_moves_the_scores(runs, small):
    model, profiles = runs["kgin-grounded"].model, Histories.stored(small, np.arange(20))
    own = model.intents.beta(profiles)
    np.testing.assert_array_equal(model.scores(replace(profiles, beta=own)), model.scores(profiles))
    np.testing.assert_allclose(model.intents.beta(replace(profiles, edited=True)), own, atol=1e-6)
    assert (
        np.abs(model.scores(replace(profiles, beta=np.roll(own, 1, 1))) - model.scores(profiles)).max() > 0.1
    )


@pytest.mark.parametrize(
    ("items", "relations", "skew"),
    [
        (600, {"a": (60, 1), "b": (25, 1), "c": (150, 3), "decoy": (4, 1), "noise": (300, 2)}, 0.6),
        (400, {"a": (30, 1), "b": (30, 1), "c": (30, 1), "decoy": (30, 1)}, 0.8),
    ],
)
def test_planted_motives_are_found(items, relations, skew):
    facts = random_facts(items, relations, skew=skew, seed=5)
    interactions, planted = simulate_users(facts, ["a", "b", "c"], users=250, history=(20, 45), seed=5)
    run = train(dataset_of(interactions[["user", "item"]], facts), settings={"epochs": 2, "dim": 8})
    found = run.intents()
    leading = (found.beta @ found.alpha).idxmax(axis=1)
    assert np.mean([leading[user] == motive for user, motive in planted.items()]) >= 0.9
