import numpy as np
import pandas as pd
import pytest

from kgexplain.data.sources.simulate import NOISE, random_facts, simulate_users

RELATIONS = {"author": (120, 1), "topic": (60, 2), "series": (80, 1), "colour": (60, 2)}
MOTIVES = ["author", "topic", "series"]


@pytest.fixture(scope="module")
def facts():
    return random_facts(500, RELATIONS, skew=0.8, seed=1)


@pytest.fixture(scope="module")
def simulated(facts):
    return simulate_users(facts, MOTIVES, users=600, seed=2)


def motive_counts(interactions):
    motivated = interactions[interactions["motive"] != NOISE]
    return pd.crosstab(motivated["user"], motivated["motive"])


def test_random_facts_have_the_requested_shape(facts):
    assert not facts.duplicated().any()
    assert set(facts["head"]).isdisjoint(facts["tail"])
    for relation, (entities, per_item) in RELATIONS.items():
        own = facts[facts["relation"] == relation]
        assert own.groupby("head").size().tolist() == [per_item] * 500
        assert own["tail"].nunique() <= entities


def test_skew_makes_hub_entities():
    flat, skewed = (random_facts(1000, {"r": (50, 1)}, skew=skew)["tail"].value_counts() for skew in (0, 1.2))
    assert flat.max() < 2 * flat.median()
    assert skewed.max() > 20 * skewed.median()


def test_a_seed_fixes_the_result(facts, simulated):
    assert facts.equals(random_facts(500, RELATIONS, skew=0.8, seed=1))
    interactions, planted = simulate_users(facts, MOTIVES, users=600, seed=2)
    assert interactions.equals(simulated[0])
    assert planted == simulated[1]
    assert not interactions.equals(simulate_users(facts, MOTIVES, users=600, seed=3)[0])


def test_histories_vary_within_their_bounds(facts, simulated):
    interactions, planted = simulated
    lengths = interactions.groupby("user").size()
    assert list(lengths.index) == list(planted)
    assert 12 <= lengths.min() < 15 < 40 < lengths.max() <= 45
    assert not interactions.duplicated(["user", "item"]).any()
    assert set(interactions["item"]) <= set(facts["head"])


def test_mixture_and_noise_have_their_shares(facts, simulated):
    interactions, _ = simulated
    assert (interactions["motive"] == NOISE).mean() == pytest.approx(0.15, abs=0.02)
    assert ((motive_counts(interactions) > 0).sum(axis=1) == 2).mean() == pytest.approx(0.6, abs=0.06)
    pure, planted = simulate_users(facts, MOTIVES, users=20, mixed_users=0, noise=0)
    assert (pure["motive"] == pure["user"].map(planted)).all()


@pytest.mark.parametrize("authors", [(250, 1), (3000, 1)], ids=["small favourites", "too few to fill"])
def test_the_planted_motive_made_most_rows(authors):
    facts = random_facts(300, {"author": authors, "topic": (5, 1)}, skew=0)
    interactions, planted = simulate_users(
        facts, ["author", "topic"], users=60, history=(30, 90), mixed_users=1, mixture=0.45
    )
    counts = motive_counts(interactions)
    assert counts.idxmax(axis=1).to_dict() == planted
    assert (2 * counts.max(axis=1) > counts.sum(axis=1)).all()


def test_the_planted_motive_shows_in_the_history(facts, simulated):
    """It is the relation through which the rest of a history best predicts each of its items."""
    interactions, planted = simulated
    sized = facts.assign(size=facts.groupby("tail")["head"].transform("size"))
    rows = interactions.merge(sized, left_on="item", right_on="head")
    shared = rows.groupby(["user", "tail"])["item"].transform("size") - 1
    total = rows.groupby(["user", "relation"])["item"].transform("size")
    rows["lift"] = 500 * shared / total / (rows["size"] - 1).clip(lower=1)
    likelihood = np.log(0.3 + 0.7 * rows.groupby(["user", "relation", "item"])["lift"].sum())
    found = likelihood.groupby(["user", "relation"]).sum().unstack().idxmax(axis=1)
    assert (found == pd.Series(planted)).mean() > 0.95


@pytest.mark.parametrize(
    ("motives", "settings", "message"),
    [(["editor"], {}, "'editor'"), ([], {}, "one motive"), (MOTIVES, {"mixture": 0.5}, "mixture")],
)
def test_impossible_settings_are_refused(facts, motives, settings, message):
    with pytest.raises(ValueError, match=message):
        simulate_users(facts, motives, users=5, **settings)


def test_more_values_than_entities_are_refused():
    with pytest.raises(ValueError, match="3 of 2"):
        random_facts(10, {"topic": (2, 3)})
