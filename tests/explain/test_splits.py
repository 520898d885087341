"""Each number in an explanation, against the walks that it stands for."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import reference
import torch
from reference import PAPER, built, tangled
from support import dataset_of

from kgexplain import train
from kgexplain.explain.paths import PathList
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.model import KGIN
from kgexplain.models.terms import Pairs
from kgexplain.ops import path_search


def walks(model, node, steps):
    """(nodes, relations, vector) of each walk whose vectors sum to e_node^steps."""
    frozen = model.vectors.frozen
    if steps == 0:
        return [((node,), (), frozen.layers[0][node].double())]
    return [
        (
            (node, *nodes),
            (relation, *relations),
            frozen.scales[steps - 1][node] * frozen.relations[relation] * vector,
        )
        for relation, onward in reference.neighbours(model)[node]
        for nodes, relations, vector in walks(model, onward, steps - 1)
    ]


def walk_products(model, profile, item):
    """KGIN's value of each (nodes, relations) from the item to the history, by pairing every two walks."""
    hops, history = model.config.hops, profile.liked.indices
    user = model.vectors.user_pass(profile, model.intents.beta(profile))
    outward = [walk for steps in range(hops + 1) for walk in walks(model, item, steps)]
    inward = defaultdict(list)
    for steps in range(hops):
        for nodes, relations, vector in (walk for j in history for walk in walks(model, j, steps)):
            inward[nodes[-1]].append((nodes, relations, user.scales[steps] * user.gate[0] * vector))
    expected = defaultdict(float)
    for nodes, relations, vector in outward:
        for back, back_relations, other in inward[nodes[-1]]:
            route = nodes + back[-2::-1]
            if len(set(route)) == len(route):
                expected[route, relations + tuple((r + 3) % 6 for r in back_relations[::-1])] += float(
                    vector @ other
                )
    return expected


def routes(model, profile, item):
    graph = model.graph
    return {
        ((item, *graph.target[edges]), tuple(graph.relation[edges])): value
        for parts in PathList(Attribution.of(model, profile, item)).blocks
        if parts.route is not None
        for edges, value in zip(parts.route, parts.value, strict=True)
    }


def best_connected(model, profile):
    return max(set(range(12)) - set(profile.liked.indices), key=lambda node: model.graph.degree[node])


@pytest.mark.parametrize(("hops", "switches"), [(1, {}), (2, {}), (2, PAPER), (3, {})])
def test_a_path_is_worth_the_products_of_the_walks_that_form_it(hops, switches):
    model = built(KGIN, data := tangled(), dim=4, hops=hops, **switches)
    model.freeze()
    item = best_connected(model, profile := Histories.stored(data, np.array([2])))
    found, expected = routes(model, profile, item), walk_products(model, profile, item)
    assert max(len(relations) for _, relations in found) == 2 * hops - 1
    assert found == pytest.approx(expected, abs=1e-5)
    assert Attribution.of(model, profile, item).totals["graph"] == pytest.approx(
        sum(expected.values()), abs=1e-5
    )


def test_a_grounded_path_is_its_walks_and_its_path_term_each_by_its_weight():
    model = train(data := tangled(), settings={"epochs": 3, "dim": 6, "learning_rate": 0.1}).model
    model.mixture = torch.tensor([2.0, 0.7])
    item = best_connected(model, profile := Histories.stored(model.data, np.array([2])))
    paths = model.terms()["graph"].paths(Pairs.one_each(profile, item))
    expected = {j: 2.0 * sum(p.value[p.source == j].sum() for p in paths) for j in profile.liked.indices}
    for (nodes, _), value in walk_products(model, profile, item).items():
        expected[nodes[-1]] += 0.7 * value
    found = dict.fromkeys(expected, 0.0)
    for (nodes, _), value in routes(model, profile, item).items():
        found[nodes[-1]] += value
    assert found == pytest.approx(expected, abs=1e-5)
    assert len(data.items) == 12 and any(found.values())


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_each_view_of_kgin_equals_its_walks(hops):
    model = built(KGIN, data := tangled(hops), dim=4, hops=hops)
    model.freeze()
    profile, graph, frozen = Histories.stored(data, np.array([0])), model.graph, model.vectors.frozen
    user = model.vectors.user_pass(profile, model.intents.beta(profile))
    for item in range(12):
        found = Attribution.of(model, profile, item)
        for j in profile.liked.indices:
            liked = sum(user.scales[n] * vector for n in range(hops) for *_, vector in walks(model, j, n))
            expected = (user.gate[0] * liked) @ frozen.items[item].double()
            assert found.by_history[0, j] == pytest.approx(expected.item(), abs=1e-5)
        outward = [walk for steps in range(1, hops + 1) for walk in walks(model, item, steps)]
        for edge, value in zip(found.by_fact.fact, found.by_fact.value, strict=True):
            fact = graph.target[edge], graph.relation[edge]
            through = sum(vector for nodes, relations, vector in outward if (nodes[1], relations[0]) == fact)
            assert value == pytest.approx((through @ user.vectors[0].double()).item(), abs=1e-5)


@pytest.mark.parametrize("model", ["kgin", "kgin-grounded"])
def test_an_intents_part_is_what_the_score_loses_without_it(model):
    # Without normalising, the score is linear in β, so zeroing one weight removes exactly its part.
    run = train(data := tangled(), model, settings={"epochs": 3, "dim": 6, "normalise": False})
    profile, beta = Histories.stored(run.data, np.array([1])), run.beta(data.users.ids[1])
    explanation = run.explain(data.users.ids[1], data.items.ids[5])
    for name, value in explanation.by_intent.iloc[:-1][["name", "value"]].to_numpy():
        muted = replace(profile, beta=beta.mask(beta.index == name, 0).to_numpy()[None])
        assert explanation.score - run.model.scores(muted)[0, 5] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("model", ["kgin", "kgin-grounded", "mkr"])
def test_paths_run_from_the_history_over_stored_facts(model):
    data = tangled()
    run = train(data, model, settings={"epochs": 2, "dim": 6})
    run = run.through_stand_in if model == "mkr" else run
    stored = {(data.entities.ids[h], data.relations.ids[r], data.entities.ids[t]) for h, r, t in data.triples}
    steps = 0
    for row in run.recommend_all(3).itertuples():
        explanation = run.explain(row.user, row.item, paths=30)
        json.dumps(explanation.to_dict(), allow_nan=False)
        values = [path.value for path in explanation.paths]
        assert values == sorted(values, reverse=True)
        assert all(path.value < 0 for path in explanation.against)
        for path in explanation.paths:
            assert path.nodes[0].id in set(run.history(row.user)["item"]) and path.nodes[-1].id == row.item
            assert path.value > 0
            for step, here, there in zip(path.steps, path.nodes, path.nodes[1:], strict=False):
                assert (step.head, step.relation, step.tail) in stored
                assert (step.head, step.tail) == (
                    (here.id, there.id) if step.forward else (there.id, here.id)
                )
                steps += 1
    assert steps > 50


def test_the_best_graph_paths_are_offered_even_when_small(runs, small, monkeypatch):
    run, user = runs["kgin-grounded"], small.users.ids[0]
    item, weights = run.recommend(user)["item"][0], dict.fromkeys(run.model.terms(), 0)
    monkeypatch.setattr(run.model, "weights", lambda: weights | {"graph": 1e-3, "together": 10})
    assert [path.kind for path in run.explain(user, item, paths=3).paths] == ["together", "together", "graph"]


def test_a_search_that_is_cut_short_keeps_short_paths_and_still_adds_up(monkeypatch):
    data = tangled()
    run = train(data, "kgin", settings={"epochs": 1, "dim": 4, "hops": 3})
    profile, item = Histories.stored(data, np.array([0])), int(run.model.graph.degree[:12].argmax())
    whole = Attribution.of(run.model, profile, item)
    lengths, score = [len(parts.value) for parts in whole.paths], run.model.scores(profile)[0, item]
    monkeypatch.setattr(path_search, "MOST_LONG_PATHS", 2)
    cut = Attribution.of(run.model, profile, item)
    assert [len(parts.value) for parts in cut.paths] == [*lengths[:-3], 2, 2, 2]
    assert cut.totals["graph"] == pytest.approx(sum(parts.value.sum() for parts in cut.paths))
    assert sum(cut.totals.values()) == pytest.approx(score, abs=1e-5)


def test_a_held_out_item_starts_no_path():
    rows = [("u", "a", "train"), ("u", "b", "test"), ("u", "c", "valid"), ("v", "d", "train")]
    run = train(dataset_of(rows, [(item, "by", "x") for item in "abcd"]), settings={"epochs": 1, "dim": 4})
    explanation = run.backtest.explain("u", "d")
    assert {path.nodes[0].id for path in explanation.paths + explanation.against} == {"a"}
