"""The sentence, the parts, the paths and the export lead with the same reasons."""

import numpy as np
import pandas as pd
import pytest
from reference import tangled
from support import dataset_of

from kgexplain import train
from kgexplain.data.graph import Graph
from kgexplain.explain.reasons import Reason, _two_largest
from kgexplain.explain.wording import Wording, shares
from kgexplain.models import MODELS
from kgexplain.ops.path_search import find_routes
from kgexplain.ops.sparse import entries_of


@pytest.mark.parametrize("model", MODELS)
def test_one_story(runs, model):
    run = runs[model]
    for row in run.recommendations_with_reasons(3, run.data.users.ids[::25]).to_dict("records"):
        explanation = run.explain(row["user"], row["item"])
        assert explanation.sentence == row["sentence"]
        for n, part in enumerate([part for part in explanation.parts if part.value > 1e-9][:3], 1):
            assert (row[f"reason_{n}"], row[f"kind_{n}"]) == (part.label, part.kind)
            assert row[f"value_{n}"] == pytest.approx(explanation.totals[part.kind], abs=1e-5)
            if part.members:
                assert sum(member.value for member in part.members) == pytest.approx(part.value, abs=1e-6)
            if pd.notna(row[f"source_{n}"]) and part.kind != "again":
                drawn = [path for path in explanation.paths if path.reason == part.label]
                assert row[f"source_{n}"] in {path.nodes[0].id for path in drawn}
                assert pd.isna(row[f"entity_{n}"]) or row[f"entity_{n}"] in {p.nodes[-2].id for p in drawn}


def test_sentences_say_only_what_the_facts_bear_out():
    facts = [(film, "directed by", "Hitchcock") for film in "abc"] + [
        ("c", "genre", "Horror"),
        ("c", "sequel of", "a"),
    ]
    names = pd.DataFrame({"item": list("abcd"), "name": ["Vertigo", "Psycho", "Frenzy", "Psycho"]})
    model = train(dataset_of([("u", item, "train") for item in "abcd"], facts, items=names), "popular").model
    words, graph = Wording(model), model.graph
    edge = {graph.node_ids[graph.target[edge]]: edge for edge in graph.edges_of(2)}

    def said(*reasons, rank=1):
        return words.sentence(list(reasons), rank)

    director = Reason("graph", 0.5, 3, (0, 1), edge["Hitchcock"], shared=True)
    assert said(director) == "Because you chose Vertigo and Psycho [b], also directed by Hitchcock."
    assert words.label(director) == "directed by: Hitchcock and 2 more facts"
    assert "with the same genre: Horror" in said(director._replace(fact=edge["Horror"]))
    assert "linked to it through Horror" in said(director._replace(fact=edge["Horror"], shared=False))
    assert "Vertigo, linked to it by “sequel of”" in said(Reason("graph", 1, 1, (0,), edge["a"]))
    assert said(Reason("popularity", 2), director).startswith("Because it is popular; and because you chose")
    assert said(Reason("other", 9), director) == "Mostly from learned vectors, which no path explains."
    small = Reason("again", 3, 4), Reason("popularity", 1.5), director
    assert said(*small).startswith("Because you chose it 4 times before; and because you chose Vertigo")
    assert said(director, rank=900).startswith("It ranks low")
    assert said(Reason("together", -1)) == "Nothing raises its score."
    assert shares([Reason("together", 1.5), director, Reason("dislike", -0.5)]) == (
        "What raises its score: liked together 75%, graph paths 25%. "
        "What lowers it, on that scale: disliked items 25%."
    )


def test_a_second_source_is_named_only_if_it_is_notable():
    pair, values = np.array([0, 0, 0, 1, 1, 3]), np.array([1.0, 4, 2, 9, 1, -1])
    assert _two_largest(pair, values, 4).tolist() == [[1, 2], [3, -1], [-1, -1], [-1, -1]]


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_every_simple_path_of_many_pairs(seed):
    graph = Graph.of(data := tangled(seed))
    rows, items, expected = np.array([3, 3, 3, 0, 3, 5]), np.array([0, 1, 7, 2, 4, 11]), set()
    for pair, (row, item) in enumerate(zip(rows, items, strict=True)):
        routes = [((item,), ())]
        for _ in range(4):
            steps = [(nodes, edges, edge) for nodes, edges in routes for edge in graph.edges_of(nodes[-1])]
            routes = [
                ((*n, graph.target[e]), (*edges, e)) for n, edges, e in steps if graph.target[e] not in n
            ]
            expected |= {(pair, *edges) for nodes, edges in routes if nodes[-1] in data.train[[row]].indices}
    found = find_routes(graph, data.train, rows, *entries_of(graph.starts, items), 4)
    listed = [(pair, *edges) for routes in found for pair, edges in zip(*routes[1:], strict=True)]
    assert sorted(listed) == sorted(expected)
