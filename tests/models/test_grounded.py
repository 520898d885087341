from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from reference import tangled
from scipy.sparse import csr_array
from support import dataset_of

from kgexplain import train
from kgexplain.data.graph import Graph
from kgexplain.data.sources.simulate import random_facts, simulate_users
from kgexplain.data.variants import shuffle_graph
from kgexplain.evaluation.protocols import RankingProtocol
from kgexplain.models import configure, together
from kgexplain.models.attribution import Attribution
from kgexplain.models.grounded.assembly import Assembly
from kgexplain.models.grounded.evidence import Evidence
from kgexplain.models.grounded.facts import Kernel
from kgexplain.models.grounded.habits import disliked_alike, followed_by
from kgexplain.models.grounded.paths import Slots
from kgexplain.models.grounded.recency import Reading
from kgexplain.models.grounded.state import Mixture
from kgexplain.models.histories import Histories, item_rows
from kgexplain.models.terms import Pairs
from kgexplain.models.together import LikedTogether
from kgexplain.training.trainer import fit

DAY = 86_400


def log_of(rows, triples=None, **options):
    """From (user, item, day) or (user, item, day, rating) rows."""
    events = pd.DataFrame(rows, columns=["user", "item", "timestamp", "rating"][: len(rows[0])])
    return dataset_of(events.assign(timestamp=1_600_000_000 + DAY * events["timestamp"]), triples, **options)


@pytest.fixture(scope="module")
def shop():
    """Shoppers keep to one aisle, rebuy a favourite, take item n + 1 after n, and dislike a range whole."""
    rng, rows = np.random.default_rng(0), []
    for user in range(150):
        aisle, at = user % 4, rng.integers(20)
        favourite = 20 * aisle + rng.integers(20)
        for day in range(24):
            at = (at + 1) % 20 if rng.random() < 0.7 else rng.integers(20)
            rows.append((f"u{user}", f"i{favourite if day % 3 == 0 else 20 * aisle + at}", day, 5))
        rows += [(f"u{user}", f"i{80 + n}", n, 1 if user % 2 else 5) for n in rng.permutation(6)[:3]]
    facts = [(f"i{n}", "aisle", f"aisle {n // 20}") for n in range(86)]
    facts += [(f"i{n}", "brand", f"brand {n % 7}") for n in range(86)]
    facts += [("fresh", "aisle", "aisle 0"), ("fresh", "brand", "brand 1")]
    items = pd.DataFrame({"item": [*(f"i{n}" for n in range(86)), "fresh"]})
    return train(log_of(rows, facts, items=items.assign(name=items["item"]), repeats=True))


@pytest.fixture(scope="module")
def plain(small):
    return fit(small, "kgin-grounded").model


def test_every_term_equals_its_equation(shop):
    model, data = shop.model, shop.data
    curve, follow = np.array([0.3, 0.2, 0.4, 0.5]), np.array([0.6, 0.1, 0.2, 0])
    mixture = Mixture(curve, follow, np.arange(6.0).reshape(3, 2), 0.7, 0.9, 0.5)
    learned = replace(model.assembly.learned, mixture=mixture)
    assembly, histories = (
        Assembly(model.slots, learned),
        Histories.stored(data, data.users.indexes(["u1", "u3"])),
    )
    assert len(assembly.terms) == 7
    for row in range(2):
        expected = reference.grounded_terms(model, assembly, histories[row : row + 1])
        for name, term in assembly.terms.items():
            np.testing.assert_allclose(term.scores(histories)[row], expected[name], atol=2e-5, err_msg=name)
            assert expected[name].any(), name


def test_every_view_of_every_term_adds_up(shop):
    histories, n_items = Histories.stored(shop.data, np.array([0, 1, 7])), len(shop.data.items)
    pairs = Pairs(histories, np.arange(3).repeat(n_items), np.tile(np.arange(n_items), 3))
    whole = {
        "graph": ("paths", "by_history", "by_fact", "by_intent"),
        "tastes": ("by_history", "by_fact", "by_intent"),
        "followed": ("paths", "by_intent"),
        "again": ("by_history", "by_intent"),
    }
    assert whole.keys() <= shop.model.terms().keys()
    for name, term in shop.model.terms().items():
        for view in ("parts", *whole.get(name, ())):
            summed = sum(
                np.bincount(part.pair, part.value, len(pairs)) for part in getattr(term, view)(pairs)
            )
            np.testing.assert_allclose(summed, term.scores(histories).ravel(), atol=1e-5, err_msg=name + view)


@pytest.mark.parametrize("seed", range(3))
def test_the_path_term_equals_its_paths_listed_one_at_a_time(seed):
    model = fit(data := tangled(seed), "kgin-grounded").model
    histories = Histories.stored(data)
    for user in range(len(histories)):
        expected = reference.grounded_terms(model, model.assembly, histories[user : user + 1])["graph"]
        np.testing.assert_allclose(model.terms()["graph"].scores(histories)[user], expected, atol=1e-5)
        assert expected.any()


def test_recent_likes_weigh_more_and_one_moment_has_no_order():
    data = log_of([("u", "a", 0), ("u", "b", 1), ("u", "c", 1), ("u", "d", 2), ("v", "a", 0)]).today()
    weights = Reading(np.array([1.0, 0, 0, 0]), 0.5)(Histories.stored(data)).toarray()[0]
    faded = 0.5 ** np.array([3, 1.5, 1.5, 0])
    np.testing.assert_allclose(weights[data.items.indexes(list("abcd"))], 2 * faded / faded.sum(), rtol=1e-6)


def test_followed_by_counts_what_came_soon_after_beyond_chance():
    rows = [(user, item, day) for user in "uvw" for item, day in (("a", 0), ("b", 1), ("c", 2), ("d", 2))]
    data = log_of(rows + [(f"other{n}", "e", 0) for n in range(88)]).today()
    order = data.items.indexes(list("abcd"))
    near, far = 3 * 0.5 ** (0.5 / 2), 3 * 0.5 ** (1.5 / 2)  # c and d share the place 2.5
    counts = np.array([[0, 3, far, far], [0, 0, near, near], [0, 0, 0, 1.5], [0, 0, 1.5, 0]])
    chance = 3 * 3 / 100 * (0.5 ** (np.arange(8) / 2)).sum()
    found = followed_by(Histories.stored(data)).toarray()[np.ix_(order, order)]
    np.testing.assert_allclose(found, np.sqrt((counts - chance - 0.5).clip(min=0)) * 23**-0.75, rtol=1e-5)


def test_items_are_disliked_alike_beyond_their_usual_rate():
    rows = [(f"u{n}", item, 0, 1 if n < 6 else 5) for n in range(19) for item in "ab"]
    data = log_of([*rows, *((f"u{n}", "c", 0, 5) for n in range(19))]).today()
    a, b = data.items.indexes(["a", "b"])
    found = disliked_alike(Histories.stored(data))
    assert found.nnz == 2 and found[a, b] == pytest.approx(-(6 - 6 * 6 / 20 - 1) / 26)


def test_a_shopper_is_told_again_next_and_what_they_dislike(shop):
    assert {"habit: the same again", "habit: what comes next"} <= {
        n[n.index("·") + 2 :] for n in shop.intents().names
    }
    history = Histories.stored(shop.data, shop.data.users.indexes(["u1"]))
    favourite = shop.data.items.ids[np.bincount(history.item).argmax()]
    assert favourite in list(shop.recommend("u1", 3)["item"])
    again = {item: shop.explain("u1", item).totals["again"] for item in shop.recommend("u1")["item"]}
    assert max(again, key=again.get) == favourite

    assert "i8" in list(shop.recommend(None, 2, adding="i7")["item"])
    assert shop.explain(None, "i8", adding="i7").paths[0].kind == "followed"

    unmet = np.setdiff1d([f"i{n}" for n in range(80, 86)], shop.data.items.ids[history.item])[0]
    assert shop.explain("u1", unmet).totals["dislike"] < 0


def test_a_new_item_is_ranked_and_explained_by_its_facts(shop):
    same_aisle, other = (shop.explain(user, "fresh") for user in ("u0", "u1"))
    assert same_aisle.rank <= 24 < other.rank
    assert same_aisle.totals["together"] == same_aisle.totals["popularity"] == 0
    assert same_aisle.paths[0].nodes[1].name == "aisle 0"


def test_the_graph_takes_its_share_only_where_it_is_true(plain, small):
    def share(model):
        histories = Histories.stored(small)
        top = np.where(small.seen.toarray(), -np.inf, model.scores(histories)).argmax(1)
        totals = {kind: np.abs(v).sum() for kind, v in Attribution.of(model, histories, top).totals.items()}
        return totals["graph"] / sum(totals.values())

    assert share(plain) > 0.5 > 0.15 > share(fit(shuffle_graph(small), "kgin-grounded").model)


def test_evidence_goes_to_the_entity_that_explains_most():
    # Forty items by ten directors; colours cut across directors. The history: all four of one, and one more.
    triples = [(f"i{n}", "director", f"d{n // 4}") for n in range(40)]
    triples += [(f"i{n}", "colour", f"c{n % 4}") for n in range(40)]
    data = dataset_of([("u", f"i{n}", "train") for n in range(40)], triples)
    history = item_rows([data.items.indexes(["i0", "i1", "i2", "i3", "i17"]), np.array([], int)], 40)
    counts = Evidence(Slots(Graph.of(data)), np.arange(2)).counts(history, np.ones(2))
    found = dict(zip(data.relations.ids, counts[0], strict=True))
    assert 3.7 < found["director"] < 4 and found["colour"] < 0.3
    assert not counts[1].any()


def test_ease_equals_a_ridge_regression_per_item(small):
    weights = LikedTogether()
    weights.fit(small.train, 7.0)
    np.testing.assert_allclose(
        weights.matrix.toarray(), reference.ease(small.train.toarray().astype(float), 7.0), atol=1e-4
    )


def test_liked_together_regresses_what_facts_leave(plain, small):
    kernel, weights = Kernel(plain.slots, plain.assembly.learned.facts), LikedTogether()
    history, given = small.train.toarray().astype(float), kernel.block(*(np.arange(len(small.items)),) * 2)
    weights.fit(small.train, 7.0, kernel)
    expected = reference.ease(history, 7.0, wanted=history - history @ given)
    np.testing.assert_allclose(weights.matrix.toarray(), expected, atol=1e-4)

    counts = history.T @ history * (1 - np.eye(len(given)))
    rest, share = kernel.take_from(csr_array(counts), small.popularity)
    np.testing.assert_allclose(rest.toarray(), (counts - share * given).clip(min=0), atol=1e-3)


def test_blocks_stay_sparse_and_close_to_the_exact_weights(plain, small, monkeypatch):
    for name, value in {"EXACT_ITEMS": 100, "_BLOCK_SIZES": (80, 80), "KEPT_WEIGHTS": 0}.items():
        monkeypatch.setattr(together, name, value)
    blocked, judge = fit(small, "kgin-grounded").model, RankingProtocol(small, 0)
    matrix = blocked.terms()["together"].matrix
    assert matrix.nnz <= 50 * len(small.items) and not matrix.diagonal().any()
    assert judge(blocked.scores) > 0.95 * judge(plain.scores)


def test_tuning_finds_a_penalty_that_its_neighbours_do_not_beat(small):
    weights, judge = LikedTogether(), RankingProtocol(small, 0)
    weights.tune(small.train, judge, None)
    best, penalty = judge(weights.scores), float(weights.penalty)
    for factor in 0.5, 2:
        weights.fit(small.train, penalty * factor)
        assert judge(weights.scores) <= best


def test_judging_mixtures_on_a_shortlist_matches_full_ranking(plain, small):
    scorers, judge = [term.scores for term in plain.terms().values()], RankingProtocol(small, 0)
    assert judge.of_mixtures(scorers, np.ones((1, len(scorers))))[0] == pytest.approx(
        judge(plain.scores), abs=2e-3
    )


def test_beta_follows_the_history_and_steers_the_list(shop):
    intents, ids = shop.model.intents, shop.data.items.ids
    histories = Histories.stored(shop.data, np.arange(20))
    own = intents.beta(histories)
    np.testing.assert_allclose(intents.beta(replace(histories, edited=True)), own, atol=1e-6)
    np.testing.assert_allclose([own.sum(1), intents.alpha.sum(1)[0] * np.ones(20)], 1, rtol=1e-5)

    leads = np.where(np.array(intents.kinds) == "taste", shop.beta(None, adding=["i41", "i45", "i50"]), 0)
    taste = leads.argmax()
    assert "aisle 2" in intents.names[taste]
    assert {int(item[1:]) // 20 for item in ids[intents.leaders(taste, 3).items]} == {2}
    steered = shop.recommend("u0", 3, beta=np.eye(len(leads))[taste])
    assert {int(item[1:]) // 20 for item in steered["item"]} == {2}


def test_vectors_train_only_on_request(plain, small):
    assert plain.vectors is None and {"item", "other"} <= {*plain.kinds}
    assert configure("kgin-grounded", {"dim": 8}).by_epochs
    assert not configure("kgin-grounded", plain.config.model_dump()).by_epochs
    assert len(fit(small, "kgin-grounded", {"intents": 5}).model.intents.names) == 5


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
    found = train(dataset_of(interactions[["user", "item"]], facts)).intents()
    leading = (found.beta @ found.alpha).idxmax(axis=1)
    assert np.mean([leading[user] == motive for user, motive in planted.items()]) >= 0.95


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", [*range(7), 49])
def test_any_small_log_trains_and_splits_exactly(seed):
    rng = np.random.default_rng(seed)
    users, items, events, days = (
        int(rng.choice(sizes)) for sizes in ([2, 9, 60], [3, 12, 70], [6, 60, 900], [1, 4, 90])
    )
    rows = [
        (f"u{rng.integers(users)}", f"i{rng.integers(items)}", rng.integers(days), rng.choice([1, 4, 5]))
        for _ in range(events)
    ]
    nodes = [f"i{n}" for n in range(items + 2)] + ["x", "y", "z"]
    facts = [(rows[0][1], "r0", "x")] + [
        (rng.choice(nodes), f"r{rng.integers(11)}", rng.choice(nodes)) for _ in range(rng.choice([0, 5, 200]))
    ]
    run = train(log_of([*rows, ("u0", "i0", 0, 5)], facts if seed % 4 else None, repeats=bool(seed % 2)))
    for view in run, run.backtest:
        histories, n_items = view.histories(), len(view.data.items)
        pairs = Pairs(histories, *np.indices((len(histories), n_items)).reshape(2, -1))
        scores = view.model.scores(histories)
        assert np.isfinite(scores).all()
        np.testing.assert_allclose(
            sum(Attribution(view.model, pairs).totals.values()), scores.ravel(), atol=1e-4
        )
    if run.can("intents"):
        found = run.intents()
        np.testing.assert_allclose([*found.alpha.sum(axis=1), *found.beta.sum(axis=1)], 1, rtol=1e-4)
