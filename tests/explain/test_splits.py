"""Each number in an explanation, against the walks that it stands for."""

import json
from collections import defaultdict

import numpy as np
import pytest
import reference
import torch
from reference import PAPER, built, tangled
from support import dataset_of

from kgexplain.api.run import train
from kgexplain.explain.reasons import Reasons
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.model import KGIN
from kgexplain.ops import path_search


def walks(model, node, steps):
    """(nodes, relations, vector) of each walk whose vectors sum to e_node^steps."""
    frozen = model.frozen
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


@pytest.mark.parametrize(("hops", "switches"), [(1, {}), (2, {}), (2, PAPER), (3, {})])
def test_a_path_is_worth_the_products_of_the_walks_that_form_it(hops, switches):
    data = tangled()
    model = built(KGIN, data, dim=4, hops=hops, **switches)
    model.freeze()
    profile, graph = Histories.stored(data, np.array([2])), model.graph
    history, user = profile.history.indices, model.user_pass(profile)
    item = max(set(range(len(data.items))) - set(history), key=lambda node: graph.degree[node])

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

    split = Reasons.of(model, profile, item).split
    found = {
        ((item, *graph.target[edges]), tuple(graph.relation[edges])): value
        for group, values in zip(split.path_edges, split.path_values, strict=True)
        for edges, value in zip(group, values, strict=True)
    }
    assert max(len(relations) for _, relations in found) == 2 * hops - 1
    assert found == pytest.approx(expected, abs=1e-5)
    assert sum(split.totals.values()) == pytest.approx(model.scores(profile)[0, item], abs=1e-5)


@pytest.mark.parametrize("model", ["kgin", "kgin-grounded"])
@pytest.mark.parametrize("hops", [1, 2, 3])
def test_every_view_adds_up_and_its_remainder_is_what_it_says(model, hops):
    data = tangled(hops)
    run = train(data, model, settings={"epochs": 3, "dim": 6, "hops": hops, "learning_rate": 0.1})
    if model == "kgin-grounded":
        run.model.mixture = torch.tensor([0.7, 2.0, 1.5])
    k, frozen = 0.7 if model == "kgin-grounded" else 1, run.model.frozen
    profile = Histories.stored(data, np.array([0]))
    user = run.model.user_pass(profile)
    for index, item in enumerate(data.items.ids):
        explanation = run.explain(data.users.ids[0], item)
        assert sum(explanation.totals.values()) == pytest.approx(explanation.score, abs=1e-5)
        for table in explanation.by_history, explanation.by_intent, explanation.by_fact:
            assert table["value"].sum() == pytest.approx(explanation.score, abs=1e-5)
        together = explanation.totals.get("together", 0)
        own_user, own_item = user.own[0] @ frozen.items[index], user.vectors[0] @ frozen.layers[0][index]
        assert explanation.by_history["value"].iloc[-1] == pytest.approx(k * own_user.item(), abs=1e-5)
        assert explanation.by_fact["value"].iloc[-1] == pytest.approx(
            k * own_item.item() + together, abs=1e-5
        )


def test_an_intents_part_is_what_the_score_loses_without_it():
    # Without normalising, the score is linear in β, so zeroing one weight removes exactly its part.
    data = tangled()
    run = train(data, settings={"epochs": 3, "dim": 6, "normalise": False})
    run.model.mixture = torch.tensor([0.7, 2.0, 1.5])
    profile, beta = Histories.stored(data, np.array([1])), run.beta(data.users.ids[1])
    explanation = run.explain(data.users.ids[1], data.items.ids[5])
    for name, value in explanation.by_intent.iloc[:-1][["name", "value"]].to_numpy():
        muted = Histories(
            profile.users,
            profile.history,
            profile.excluded,
            beta=beta.mask(beta.index == name, 0).to_numpy()[None],
        )
        assert explanation.score - run.model.scores(muted)[0, 5] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("model", ["kgin", "kgin-grounded", "mkr"])
def test_paths_run_from_the_history_over_stored_facts(model):
    data = tangled()
    run = train(data, model, settings={"epochs": 2, "dim": 6})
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
            assert (path.kind == "evidence") == (model == "mkr") == (path.value == 0)
            for step, here, there in zip(path.steps, path.nodes, path.nodes[1:], strict=False):
                assert (step.head, step.relation, step.tail) in stored
                assert (step.head, step.tail) == (
                    (here.id, there.id) if step.forward else (there.id, here.id)
                )
                steps += 1
    assert steps > 100


def test_the_best_graph_paths_are_offered_even_when_small(runs, small):
    run, user = runs["kgin-grounded"], small.users.ids[0]
    item, mixture = run.recommend(user)["item"][0], run.model.mixture
    try:
        run.model.mixture = torch.tensor([0, 1e-3, 10])
        kinds = [path.kind for path in run.explain(user, item, paths=3).paths]
    finally:
        run.model.mixture = mixture
    assert kinds == ["together", "together", "graph"]


def test_a_search_that_is_cut_short_keeps_short_paths_and_still_adds_up(monkeypatch):
    data = tangled()
    run = train(data, "kgin", settings={"epochs": 1, "dim": 4, "hops": 3})
    profile, item = Histories.stored(data, np.array([0])), int(run.model.graph.degree[:12].argmax())
    whole = Reasons.of(run.model, profile, item).split
    monkeypatch.setattr(path_search, "MOST_LONG_PATHS", 2)
    cut = Reasons.of(run.model, profile, item).split
    assert [len(edges) for edges in cut.path_edges] == [*map(len, whole.path_edges[:2]), 2, 2, 2]
    assert sum(cut.totals.values()) == pytest.approx(sum(whole.totals.values()))


def test_a_held_out_item_starts_no_path():
    rows = [("u", "a", "train"), ("u", "b", "test"), ("u", "c", "valid"), ("v", "d", "train")]
    run = train(dataset_of(rows, [(item, "by", "x") for item in "abcd"]), settings={"epochs": 1, "dim": 4})
    explanation = run.explain("u", "d")
    assert {path.nodes[0].id for path in explanation.paths + explanation.against} == {"a"}
