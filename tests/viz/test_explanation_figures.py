import re
from dataclasses import replace
from itertools import pairwise

import pandas as pd
import pytest

from kgexplain.explain.result import Explanation, Node, Part, Path, Step
from kgexplain.viz import facts, layers, moves, network, palette, paths, report, waterfall
from kgexplain.viz.figure import isolated, label, signed

ITEM, A, B = Node("i", "Item", "recommended"), Node("a", "A", "history"), Node("b", "B", "history")
WHO = Node("a", "Someone", "entity")  # an entity may have an item's id


def path(value, *nodes, relation="by", kind="graph"):
    steps = tuple(Step("h", relation, "t", relation, n == 0) for n in range(len(nodes)))
    return Path(kind, (*nodes, ITEM), steps if kind == "graph" else (), value)


def explanation(found, totals, by_history=()):
    score, empty = sum(totals.values()), pd.DataFrame({"name": [], "value": []})
    names = [f"h{n}" for n in range(len(by_history))]
    table = pd.DataFrame({"name": [*names, "Rest"], "value": [*by_history, score - sum(by_history)]})
    parts = [Part(kind, value, kind) for kind, value in totals.items()]
    facts = "run", "model", "u", "i", "Item", score, 1, "A <b>sentence</b>."
    return Explanation(*facts, parts, totals, found, found, [], table, empty, empty)


def test_every_edge_goes_one_column_right_and_no_slots_overlap():
    long = path(0.1, B, Node("x", "X", "entity"), Node("y", "Y", "item"), WHO)
    laid = layers.lay_out("u", [path(0.5, A, WHO), long, path(0.2, A, kind="together"), path(0.1, A)])
    assert [slot.box for slot in laid.columns[-1]] == [("i", "Item", "recommended")]
    assert sum(slot.box == ("a", "Someone", "entity") for column in laid.columns for slot in column) == 1
    assert all(right.column == left.column + 1 for link in laid.links for left, right in pairwise(link.route))
    for column in laid.columns:
        assert all(low.y - high.y >= (low.height + high.height) / 2 - 1e-9 for high, low in pairwise(column))


def test_every_edge_has_a_label_and_leaves_its_box_on_a_line_of_its_own():
    others = [Node(name, name, "entity") for name in "xyz"]
    drawing = network.path_network("u", [path(0.1, start, via) for start in (A, B) for via in others])
    tops = {node["id"]: node["y"] for node in drawing["nodes"] if node["column"] == 0}
    edges = [edge for edge in drawing["edges"] if edge["from"] in tops]
    assert [edge["label"] for edge in edges] == ["by →"] * 6
    heights = sorted(tops[edge["from"]] + edge["port"] for edge in edges)
    assert min(low - high for high, low in pairwise(heights)) >= layers.PORT_HEIGHT


def test_an_intent_stands_between_the_user_and_the_history():
    found = [replace(path(0.3, A, WHO), intent="2 · by"), path(0.2, B, kind="followed")]
    drawing = network.path_network("u", found)
    nodes = {node.get("title"): node for node in drawing["nodes"]}
    joined = {(edge["from"], edge["to"]) for edge in drawing["edges"]}
    assert {("user", nodes["2 · by"]["id"]), (nodes["2 · by"]["id"], nodes["A"]["id"])} <= joined
    assert (nodes["2 · by"]["id"], nodes["B"]["id"]) not in joined
    assert "often followed by" in [edge.get("label") for edge in drawing["edges"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("אב גד ─של→ הו +0.3", "<אב גד> ─<של>→ <הו> +0.3"),
        ("אב (1995)", "<אב (1995)>"),
        ("Because of אב, גד and \u202eX", "Because of <אב>, <גד> and X"),
    ],
)
def test_right_to_left_names_are_isolated_from_arrows_and_figures(text, expected):
    assert isolated(text) == expected.replace("<", "\u2067").replace(">", "\u2069")


def test_an_edge_is_as_wide_as_the_paths_that_share_it():
    found = [path(0.3, A, WHO), path(0.1, B, WHO), path(0.1, B, WHO, relation="with")]
    drawing = network.path_network("u", found)
    edges = sorted((edge for edge in drawing["edges"] if "title" in edge), key=lambda edge: -edge["width"])
    assert [edge["title"] for edge in edges] == ["by, with: +0.500", "by: +0.300", "by, with: +0.200"]
    assert edges[0]["label"] == "← by, ← with"
    assert drawing["options"]["physics"] is False


def test_the_kinds_of_path_differ_in_colour_and_in_line():
    drawing = network.path_network("u", [path(0.3, A, WHO), path(0.2, B, kind="together")])
    styles = {(edge["color"], bool(edge["dashes"])) for edge in drawing["edges"] if "title" in edge}
    assert styles == {(palette.BLUE, False), (palette.ORANGE, True)}
    assert {"Graph paths", "Liked together"} <= {entry["text"] for entry in drawing["legend"]}


@pytest.mark.parametrize(("graph", "warning"), [(0.004, "under 1%"), (0.1, "only 9%"), (2.0, None)])
def test_paths_that_carry_little_come_with_a_caveat(graph, warning):
    caveat = paths.caveat([explanation([path(graph, A, WHO)], {"graph": graph, "item": 1.0})])
    assert caveat is None if warning is None else warning in caveat


@pytest.mark.parametrize("count", [1, 9, 10, 300])
def test_a_folded_split_adds_up_and_keeps_its_largest_parts(count):
    values = sorted(((-1) ** n * (n + 1) / 7 for n in range(count)), reverse=True)
    parts = waterfall.splits(explanation([], {"item": 2.5}, values))["By history item"]
    assert sum(part.value for part in parts) == pytest.approx(2.5)
    assert len(parts) <= waterfall.SHOWN + 2
    assert {max(values), min(values)} <= {part.value for part in parts}


def test_each_bar_of_a_waterfall_starts_where_the_last_ended():
    html = waterfall.waterfall([Part("<up>", 3, "graph"), Part("down", -4, "other")], -1)
    places = [tuple(map(float, bar)) for bar in re.findall(r"left: ([\d.]+)%; width: ([\d.]+)%", html)]
    assert places == [(25, 75), (0, 100), (0, 25)]
    assert html.count("kg-lowers") == 2 and "&lt;up&gt;" in html


def test_the_graph_and_the_waterfall_lead_with_the_same_reasons_and_values():
    found = [path(0.3, A, WHO), path(0.2, B, kind="together")]
    one = explanation(found, {"together": 0.75, "graph": 0.5})
    drawing = network.path_network("u", paths.views(one)["Strongest"], totals=one.totals)
    amounts = re.findall(r'kg-number">([^<]+)', waterfall.waterfall(one.parts, one.score))[:2]
    assert [entry["text"] for entry in drawing["legend"] if "line" in entry] == [
        f"Liked together {amounts[0]}",
        f"Graph paths {amounts[1]}",
    ]
    tops = {node.get("title"): node["y"] for node in drawing["nodes"]}
    assert tops["B"] < tops["A"]


def test_buying_again_and_a_taste_are_drawn_with_their_values():
    one = explanation([path(0.1, A, WHO)], {"again": 0.6, "taste": 0.3, "graph": 0.1})
    one.parts[1] = replace(one.parts[1], intent="4 · Horror")
    found = paths.views(one)["Strongest"]
    assert [(p.kind, p.value) for p in found] == list(one.totals.items())
    drawing = network.path_network("u", found)
    taste = next(node["id"] for node in drawing["nodes"] if node.get("title") == "4 · Horror")
    assert [edge["title"] for edge in drawing["edges"] if edge["from"] == taste] == [
        "suits the taste: +0.300"
    ]
    assert "had before: +0.600" in [edge.get("title") for edge in drawing["edges"]]


def test_a_path_that_adds_next_to_nothing_is_not_among_the_strongest():
    found = [path(0.5, B, kind="together"), path(1e-5, A, WHO)]
    assert paths.views(explanation(found, {"together": 0.5, "graph": 1e-5}))["Strongest"] == found[:1]


def test_an_items_facts_are_all_there_with_the_first_few_in_view():
    rows = pd.DataFrame({"relation": "starring", "name": [f"<{n}>" for n in range(7)], "forward": True})
    shown, _, folded = facts.facts_line(rows).partition("<details>")
    assert "&lt;3&gt;" in shown and "3 more" in folded and "&lt;4&gt;, &lt;5&gt;, &lt;6&gt;" in folded


def test_a_notebook_gets_the_report_in_a_sandbox():
    html = report.notebook_html(explanation([], {"popularity": 0.0}))
    assert html.startswith("<iframe srcdoc=") and 'sandbox="allow-scripts"' in html
    assert "A &amp;lt;b&amp;gt;sentence" in html


def test_moves_are_marked():
    ranks = {"was": [3, 12, 2, 1, 4, None, 5], "rank": [1, 2, 2, 15, None, 5, None]}
    table = pd.DataFrame(ranks, dtype="Int64").assign(item=list("abcdefg"))
    marks = ["▲ 2", "▲ 10, new", "=", "▼ 14, out of the top 10", "now in the history", "new", "removed"]
    assert list(moves.move_table(table, 10, removed=["g"])["change"]) == marks


def test_labels_and_numbers():
    assert label('<a href="x">&', 40) == '&lt;a href="x"&gt;&amp;'
    assert [signed(value) for value in (0.00041234, -1.5, 1234.5, 0)] == [
        "+0.000412",
        "−1.50",
        "+1,234",
        "+0.00",
    ]
