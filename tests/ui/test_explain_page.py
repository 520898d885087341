"""The Explain, Intents and Trust pages show what the library computed."""

import pytest

import kgexplain

USER = "Viewer 004"


@pytest.fixture
def run(demo_copy):
    return kgexplain.load_run("demo-kgin-grounded")


def waterfall(view):
    """The amounts of the last waterfall on the page."""
    amounts = (
        view.page.locator(".kg-totalled").last.locator("tr:not(.kg-member) .kg-number").all_inner_texts()
    )
    return [float(amount.replace("−", "-")) for amount in amounts]


def test_a_complaint_is_traced_to_its_cause_and_exported(dashboard, run, tmp_path):
    item, name = run.recommend(USER)[["item", "name"]].iloc[2]
    explanation = run.explain(USER, item, 8)
    view = dashboard.open("explain")
    view.choose("User", USER)
    view.click_text(name)
    assert explanation.sentence in view.text and explanation.shares in view.text
    assert explanation.facts["name"].iloc[0] in view.page.locator(".kg-facts").inner_text()
    assert all(path.text in view.text for path in explanation.paths)
    assert {node.name for path in explanation.paths for node in path.nodes} <= set(view.graph_names)
    for split in "By history item", "By intent", "By fact", "By reason":
        view.click_text(split)
        *parts, total = waterfall(view)
        assert total == pytest.approx(explanation.score, abs=1e-3)
        assert sum(parts) == pytest.approx(total, abs=5e-3)

    view.tab("What if")
    view.click("Find a counterfactual")
    cause = run.counterfactual(USER, item)
    assert " · ".join(map(run.data.items.name, cause)) in view.text
    assert f"falls from rank 3 to rank {run.explain(USER, item, without=cause).rank}" in view.text
    assert "exact new forward pass" in view.text

    view.tab("Why this item")
    exported = dashboard.open_file(view.download("Download", tmp_path))
    assert explanation.sentence in exported.page.inner_text("body")
    assert name in exported.graph_names
    assert explanation.sentence in dashboard.open("explain", **view.query).text


def test_a_demo_from_a_new_visitors_three_films(dashboard, run):
    liked = ["seven-samurai-1954", "rashomon-1950", "jaws-1975"]
    view = dashboard.open()
    view.click("Try it as a new visitor")
    assert "Pick a few items" in view.text
    for item in liked:
        view.choose("Likes", run.data.items.name(item))
    top = run.recommend(None, adding=liked)
    assert run.explain(None, top["item"][0], adding=liked).sentence in view.text
    assert "New visitor" in view.graph_names

    view.tab("Whole list")
    assert set(top["name"]) <= set(view.graph_names)
    view.tab("What if")
    view.choose("Remove from the history", "Jaws (1975)")
    after = run.recommend(None, adding=liked, without=liked[2:])
    assert view.page.locator("[role=tabpanel] td:nth-child(2)").all_inner_texts()[:10] == list(after["name"])
    view.choose("Run", "demo-mkr")
    assert "mkr cannot respond" in view.text


def test_one_click_on_home_opens_an_example(dashboard, run):
    view = dashboard.open()
    view.click("Open this example")
    user = view.query["user"]
    assert run.explain(user, run.recommend(user)["item"][0]).sentence in view.text
    assert run.info.checks["intents"]["verdict"].partition(". ")[0] in view.text


def test_intent_weights_and_added_items_rerank_the_list(dashboard, run):
    view = dashboard.open("explain", user=USER)
    view.tab("What if")
    view.choose("Add to the history", "Jaws (1975)")
    view.click_text("Set the intent weights")
    with view.rerun():
        view.page.get_by_role("slider").first.press("End")
    own = run.beta(USER)
    moves = run.what_if(USER, adding=["jaws-1975"], beta=list(own.where(own < own.max(), 1.0)))
    assert view.page.locator("[role=tabpanel] td:nth-child(2)").all_inner_texts() == list(moves["name"])
    assert "▲" in view.page.locator("[role=tabpanel] table").inner_text()
    assert view.reload().page.get_by_role("slider").first.input_value() == "1"


def test_why_not_splits_the_gap_and_leads_to_the_items_paths(dashboard, run):
    view = dashboard.open("explain", user=USER)
    view.tab("Why not")
    view.choose("Why, or why not", "Jaws (1975)")
    assert run.why_not(USER, "jaws-1975").sentence in view.text
    view.choose("Rather than", "Rashomon (1950)")
    *parts, gap = waterfall(view)
    assert gap == pytest.approx(run.why_not(USER, "jaws-1975", "rashomon-1950").gap, abs=1e-3)
    assert sum(parts) == pytest.approx(gap, abs=2e-3)
    view.click("Show its paths")
    assert view.query["item"] == "jaws-1975"
    assert "What the score is made of" in view.text


def test_paths_that_carry_nothing_are_not_passed_off_as_reasons(dashboard):
    view = dashboard.open("explain", run="demo-mkr", user=USER)
    view.tab("What if")
    assert "mkr cannot respond" in view.text
    view.tab("MKR's view")
    assert "its entity's part is" in view.text and "directed by" in view.cells
    view.tab("Why this item")
    view.choose("Run", "demo-kgin")
    assert "The rest is learned vectors that no path explains" in view.text


@pytest.mark.parametrize("model", ["ease", "popular"])
def test_the_baselines_answer_every_question_or_say_why_not(dashboard, model):
    view = dashboard.open("explain", run=f"demo-{model}", user=USER)
    assert "ranks 1 for" in view.text
    for tab in "Whole list", "What if", "Why not":
        view.tab(tab)
        assert view.page.get_by_test_id("stAlertContentError").count() == 0
    view.go("Intents")
    assert "has no intents" in view.text


def test_the_graph_library_is_fetched_once_and_the_graph_follows_the_theme(dashboard, run):
    view = dashboard.open("explain", user=USER)
    for name in run.recommend(USER)["name"][1:3]:
        view.click_text(name)
    view.tab("Whole list")
    assert sum("vis-network" in address for address in view.requested) == 1
    colour = "document.querySelector('.kg-network').network.body.nodes.user.options.font.color"
    light = view.page.evaluate(colour)
    view.page.emulate_media(color_scheme="dark")
    view.page.wait_for_function(f"light => {colour} !== light", arg=light)


def test_intents_and_trust_show_each_verdict_beside_its_evidence(dashboard, run):
    view = dashboard.open("intents")
    intents = run.intents()
    assert view.column("intents", "Intent")[: len(intents.names)] == intents.names
    assert view.column("intents", "Leading facts")[0].startswith(intents.leading_facts["name"].iloc[0])
    for tab in "Relations (α)", "Users (β)", "Independence":
        view.tab(tab)
        assert run.info.checks["intents"]["verdict"] in view.text and intents.names[0] in view.text
    view.go("Trust")
    assert all(finding["verdict"] in view.text for finding in run.info.checks.values())
    assert "Items removed" in view.text
    view.tab("Planted motives")
    assert "Motives found" in view.text and "music by" in view.text


def test_a_graph_whose_library_failed_to_load_is_drawn_on_the_next_click(dashboard):
    view = dashboard.open("trust")
    view.page.route("**/vis-network.min.js", lambda route: route.abort())
    view.page.goto(view.page.url.replace("/trust", "/explain"))
    assert "The graph could not be loaded" in view.wait().text
    view.page.unroute("**/vis-network.min.js")
    view.tab("Whole list")
    assert view.graph_names
