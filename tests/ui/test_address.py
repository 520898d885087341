"""The address holds all that is on screen. Two datasets, and always a run that is not first in its list."""

import pytest

import kgexplain

RUN, USER = "shop-second", "user 7"


@pytest.fixture
def run(two):
    return kgexplain.load_run(RUN)


def pickers(view, *labels):
    return [view.picker(label).input_value() for label in labels]


def test_the_pickers_name_the_run_that_is_shown_after_every_move(two):
    view = two.open("explain", run="demo-kgin", user="Viewer 012")
    for page in ["Intents", "Explain"] * 3:
        view.go(page)
        assert pickers(view, "Dataset", "Run") == ["demo", "demo-kgin"]
    view.choose("Dataset", "shop")
    view.choose("Run", f"{RUN} (kgin)")
    view.back()
    view.back()
    assert pickers(view, "Dataset", "Run", "User") == ["demo", "demo-kgin", "Viewer 012"]
    assert "for Viewer 012" in view.text


def test_a_browser_that_is_behind_brings_back_no_old_choice_or_address(two):
    view = two.open("explain", run=RUN, user=USER)
    view.picker("Dataset").click()
    with view.reported_twice():
        view.page.get_by_role("option", name="demo").click()
    assert pickers(view, "Dataset", "Run") == ["demo", "demo-kgin-grounded"]

    view.go("Audiences")
    view.tab("Export")
    query = view.query
    view.page.evaluate("history.replaceState({}, '', '?run=old')")
    view.click("Prepare the table")  # which changes no key
    assert view.query == query


def test_one_press_of_back_undoes_one_step(two, run):
    view = two.open("explain", run=RUN)
    entries = view.page.evaluate("history.length")
    steps = [
        lambda: view.choose("User", USER),
        lambda: view.click_text(run.recommend(USER)["name"][3]),
        lambda: view.click_text("By history item"),
        lambda: view.tab("Why not"),
        lambda: view.click("20", "radio"),
        lambda: view.go("Audiences"),
        lambda: view.tab("Segments"),
        lambda: view.go("Home"),
        lambda: view.click("Open this example"),
    ]
    before = []
    for step in steps:
        before.append((view.address, view.text))
        step()
    assert entries == 2  # the new tab's blank page, and this one with its defaults named
    assert view.page.evaluate("history.length") == entries + len(steps)
    for address, text in reversed(before):
        view.back()
        assert (view.address, view.text) == (address, text)
    with view.rerun():
        view.page.go_forward()
    assert view.address == before[1][0]


def test_a_visitors_link_and_a_why_not_link_open_the_same_view(two, run):
    first, second, asked = run.data.items.ids[:3]
    view = two.open("explain", run=RUN, user=USER)
    view.click_text("New visitor")
    for item in first, second:
        view.choose("Likes", f"The {item}")
    view.tab("Why not")
    view.choose("Why, or why not", f"The {asked}")
    sentence = run.why_not(None, asked, adding=[first, second]).sentence
    assert sentence in view.text and sentence in view.reload().text
    view.go("Intents")
    view.go("Explain")
    assert sentence in view.text and view.chips == [f"The {first}", f"The {second}"]

    view.choose("Dataset", "demo")
    assert not {"likes", "item"} & set(view.query) and view.chips == []
    view.back()
    assert sentence in view.text
    view.tab("What if")
    for item in first, second:
        view.choose("Remove from the history", f"The {item}")
    assert "No history is left" in view.text and "after the change" not in view.text


def test_edits_last_until_reset_and_a_counterfactual_joins_them(two, run):
    added = run.recommend(USER, 30)["item"].iloc[-1]
    item = run.recommend(USER, adding=[added])["item"].iloc[-1]
    view = two.open("explain", run=RUN, user=USER, item=item, tab="What if")
    view.choose("Add to the history", f"The {added}")
    view.click("Find a counterfactual")
    cause = run.counterfactual(USER, item, adding=[added])
    chips, text = [f"The {one}" for one in (*cause, added)], view.text
    assert view.chips == chips and "leaves the top 10" in text
    view.tab("Whole list")
    view.tab("What if")
    view.go("Trust")
    view.go("Explain")
    assert view.text == text == view.reload().text

    view.click("Reset")
    assert view.chips == [] and "after the change" not in view.text
    view.back()
    assert view.chips == chips
    view.choose("User", "user 8")
    assert view.chips == []


def test_the_download_holds_the_open_view(two, run, tmp_path):
    run = kgexplain.load_run("shop-ease")
    explanation = run.explain(USER, run.recommend(USER)["item"][0], 8)
    view = two.open("explain", run=run.name, user=USER, split="By history item")
    view.click("Against", "radio")
    saved = two.open_file(view.download("Download", tmp_path)).page
    assert saved.locator("h2").all_inner_texts()[:2] == ["Paths: against", "The score by history item"]
    assert explanation.against[0].nodes[0].name in saved.locator(".kg-table").first.inner_text()


def test_the_entity_the_segment_and_the_compared_runs_keep_their_place(two, run):
    entity, segment = run.data.entities.names[-1], run.segments().by_activity["segment"].iloc[1]
    view = two.open("audiences", run=RUN, tab="An entity", group="By activity")
    view.choose("Entity", entity)
    view.tab("Segments")
    view.choose("Segment", segment)
    view.go("Compare")
    view.choose("Runs", "shop-ease")
    view.tab("Beyond accuracy")
    view.go("Audiences")
    assert pickers(view.reload(), "Segment") == [segment]
    view.tab("An entity")
    assert pickers(view, "Entity") == [entity]
    view.back()
    view.back()
    assert view.open_tab == "Beyond accuracy" and "shop-ease" in view.cells
    view.choose("Dataset", "demo")
    assert "demo-kgin" in view.text and "shop" not in view.text
