"""Names that look like markup stay text. The dashboard fixture also fails on any request to another host."""

import numpy as np
import pandas as pd
import pytest
from driving import Dashboard, Server

import kgexplain

MARKUP = [
    "<img src=x onerror=window.hit=1>",
    '<a href="/trap">href</a>',
    "[link](/trap) ![](/trap.png)",
    "</script><script>window.hit=1</script>",
    "\"q\" 'r' **b** `c` $x$ &amp; \\",
    ":red[x] :smile: :material/home: a -> b",
    "http://localhost/trap www.trap.test a@trap.test",
    "=1+1 {{7*7}} %{x} # h",
]
USER = " ".join(MARKUP)
RELATIONS = ["<b>by</b>", "<a href=/trap>[x](/trap)</a>"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    rng, home = np.random.default_rng(0), tmp_path_factory.mktemp("hostile")
    items = pd.DataFrame({"item": [f"i{n}" for n in range(40)], "name": [*MARKUP] * 5})
    users = [USER, *(f"u{n}" for n in range(300))]
    rows = [(user, f"i{5 * k + n % 5}") for n, user in enumerate(users) for k in rng.permutation(8)[:5]]
    facts = [
        (f"i{n}", relation, f"{MARKUP[n % kinds]} {kinds}")
        for n in range(40)
        for relation, kinds in zip(RELATIONS, (5, 3), strict=True)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEXPLAIN_HOME", str(home))
        kgexplain.import_dataset(
            "odd",
            interactions=pd.DataFrame(rows, columns=["user", "item"]),
            triples=pd.DataFrame(facts, columns=["head", "relation", "tail"]),
            items=items,
            notes={"about": USER},
        )
        kgexplain.train("odd", "kgin-grounded", "grounded", {"epochs": 1, "dim": 8})
        kgexplain.train("odd", "mkr", "mkr", {"epochs": 10})
    return home


@pytest.fixture(scope="module")
def server(browser, home):
    with Server(home) as started:
        yield started


@pytest.fixture
def dashboard(browser, server):
    with Dashboard(browser, server) as opened:
        yield opened


def assert_inert(view):
    assert view.page.evaluate("window.hit") is None
    assert not view.page.evaluate(
        "document.querySelectorAll('a[*|href*=trap], img[src=x], img[src*=trap], .katex').length"
    )


def test_names_stay_text_on_the_explain_page_and_in_its_export(dashboard, tmp_path):
    view = dashboard.open("explain", user=USER)
    assert f"ranks 1 for {USER}." in view.text
    assert USER in view.graph_names
    assert USER in view.hover_user_node()
    assert_inert(view)

    exported = dashboard.open_file(view.download("Download", tmp_path))
    assert f"ranks 1 for {USER}." in exported.page.inner_text("body")
    assert USER in exported.hover_user_node()
    assert_inert(exported)

    view.tab("What if")
    view.click("Find a counterfactual")
    view.click_text("Set the intent weights")
    assert_inert(view)
    view.choose("Run", "mkr")
    for tab in "Whole list", "Why not", "MKR's view":
        view.tab(tab)
        assert_inert(view)
    assert "<img src=x" in view.page.get_by_test_id("stPlotlyChart").text_content()
    view.go("Home")
    assert USER in view.text
    assert_inert(view)


def test_an_unknown_name_is_quoted_as_text(dashboard):
    view = dashboard.open("explain", user=MARKUP[2])
    assert f"There is no user '{MARKUP[2]}'" in view.text
    assert_inert(view)


def test_the_full_audit_runs_on_request_and_relations_stay_text(dashboard):
    view = dashboard.open("trust", run="grounded")
    assert "Not checked yet" in view.text
    view.click("Run the full audit")
    view.page.get_by_text("Not checked yet").first.wait_for(state="detached")
    view.wait()
    for tab in "Graph", "Seeds", "Paths", "Intents", "Relations":
        view.tab(tab)
        assert_inert(view)
    assert RELATIONS[0] in view.page.locator(".kg-intervals").text_content()
    view.go("Intents")
    assert_inert(view)
    view.tab("Relations (α)")
    assert RELATIONS[0] in view.page.locator(".kg-heat").text_content()
    assert_inert(view)


def test_one_box_finds_and_chooses_a_user(dashboard):
    view = dashboard.open("explain")
    view.picker("User").click()
    view.until("Type to search all 301 users.")
    view.picker("User").fill("nobody")
    view.until("None of the users matches.")
    view.choose("User", USER)
    assert view.picker("User").input_value() == USER
    assert_inert(view)
    view.picker("User").fill("U249")
    view.picker("User").press("Enter")  # before the matches have come
    view.until("ranks 1 for user u249")


def test_right_to_left_names_leave_a_path_in_its_order(start_dashboard, small_tables):
    hebrew = str.maketrans(
        "abcdefghijklmnopqrstuvwxyz0123456789", "אבגדהוזחטיכלמנסעפצקרשתאבגד" + "אבגדהוזחטי"
    )
    rows, facts = small_tables["interactions"], small_tables["triples"][["head", "relation", "tail"]]
    spelled = {"interactions": rows, "triples": facts}
    kgexplain.import_dataset(
        "rtl", **{key: table.map(lambda text: text.translate(hebrew)) for key, table in spelled.items()}
    )
    kgexplain.train("rtl", name="rtl")
    view = start_dashboard().open("explain", paths="Graph paths only")
    arrows = """cell => [...cell.textContent.matchAll(/[←→]/g)].map(({ index }) => {
        const range = new Range();
        range.setStart(cell.firstChild, index), range.setEnd(cell.firstChild, index + 1);
        return range.getBoundingClientRect().x })"""
    places = view.page.locator("[role=tabpanel] .kg-table td:nth-child(2)").first.evaluate(arrows)
    assert len(places) == 2 and places == sorted(places)
