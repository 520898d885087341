import numpy as np
import pandas as pd
import pytest
from waiting import until

import kgexplain

COMPARE_TABS = (
    "By user and item",
    "Beyond accuracy",
    "Learning",
    "Wins and agreement",
    "One user",
    "Inside MKR",
)
HOSTILE = "<img src=http://localhost/x> <a href='http://localhost/x'>a</a> ![i](http://localhost/x) **b**"


@pytest.fixture
def saved(demo_home, monkeypatch):
    """`load_run` on the shared server's workspace."""
    monkeypatch.setenv("KGEXPLAIN_HOME", str(demo_home))
    return kgexplain.load_run


def download(view, name):
    with view.page.expect_download() as started:
        view.page.get_by_role("button", name=name).click()
    return started.value.path()


def test_choosing_between_mkr_and_kgin(dashboard, saved):
    mkr, kgin = saved("demo-mkr"), saved("demo-kgin")
    expected = kgexplain.compare(mkr, kgin)
    view = dashboard.open("compare")
    cells = view.cells
    assert (cells[0], cells[8]) == ("demo-mkr", "demo-kgin")
    assert {"ease (baseline)", "popular (baseline)"} <= set(cells)
    assert float(cells[2]) == pytest.approx(mkr.metrics["ndcg@20"], abs=1e-4)
    view.click("Recall@20", "radio")
    assert "has the highest Recall@20" in view.text
    assert f"{expected.differences('recall@20')['mean'].iloc[0]:+.3f}" in view.text

    for tab, words in zip(COMPARE_TABS, ["Tail", "Popularity bias", "Seconds of training"], strict=False):
        view.tab(tab)
        assert words in view.text
    view.tab("Wins and agreement")
    assert f"{expected.overlap().iloc[0, 1]:.0%}" in view.text
    user = view.column("wins", "User")[0]
    view.click_in_table("wins", user)
    assert view.query["user"] == user
    mkr, kgin = mkr.backtest, kgin.backtest
    first = kgin.recommend(user).iloc[0]
    view.choose("Explain this item under both runs", first["name"])
    for run in mkr, kgin:
        assert run.explain(user, first["item"]).sentence in view.text

    view.tab("Inside MKR")
    assert f"{mkr.entity_share().share:.0%} of MKR's top-10 scores" in view.text
    view.tab("One user")
    with view.rerun():
        view.page.get_by_role("link", name="Open on the Explain page").last.click()
    assert (
        view.query.items()
        >= {"run": "demo-kgin", "user": user, "item": first["item"], "view": "backtest"}.items()
    )


def test_the_url_names_the_runs_to_compare(dashboard):
    view = dashboard.open("compare", compare="demo-ease")
    assert "Choose two or more runs" in view.text
    view.choose("Runs", "demo-kgin")
    view.page.reload()
    assert view.wait().cells[::8][:3] == ["demo-ease", "demo-kgin", "popular (baseline)"]
    view.page.goto(f"{view.page.url}&compare=nothing")
    assert "has no run 'nothing', so it is left out" in view.wait().text
    assert view.cells[0] == "demo-ease"


def test_audiences_and_segments_lead_to_explanations(dashboard, saved):
    run = saved("demo-kgin-grounded")
    found = run.audience(run.recommend_all(1)["item"].iloc[0])
    view = dashboard.open("audiences", run=run.name, item=found.item, group="By intent")
    assert found.sentence in view.text and found.by_fact["name"].iloc[0] in view.text
    view.click_in_table("audience", found.users["user"].iloc[0])
    assert f"{found.name} ranks 1 for {found.users['user'].iloc[0]}." in view.text

    view.back()
    view.tab("An entity")
    view.choose("Entity", "Akira Kurosawa")
    assert run.influence("Akira Kurosawa").sentence in view.text

    view.tab("Segments")
    segments = run.segments()
    assert view.column("users", "User") == list(segments.worst_served()["user"])
    assert segments.verdict in view.text
    view.click_in_table("users", worst := segments.worst_served()["user"].iloc[0])
    assert view.query["user"] == worst

    view.go("Audiences")
    dot = view.page.locator("[class*=st-key-segments-map] .point").last.bounding_box()
    with view.rerun():
        view.page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2, delay=50)
    view.page.wait_for_url("**/explain?*")
    assert view.query["user"] in run.data.users


def test_the_downloads_hold_the_table(dashboard, saved):
    run = saved("demo-mkr")
    view = dashboard.open("audiences", run=run.name)
    view.tab("An entity")
    assert "No fact enters a mkr score" in view.text
    view.tab("Export")
    view.click("Prepare the table")
    table = pd.read_parquet(download(view, "Download Parquet"))
    pd.testing.assert_frame_equal(table, run.recommendations_with_reasons(), atol=1e-5)
    group = run.segments().by_attribute["age"]["segment"].iloc[0]
    view.choose("Only for users with", f"age: {group}")
    view.click("Prepare the table")
    assert set(pd.read_csv(download(view, "Download CSV"))["user"]) == set(run.users({"age": group}))
    view.click("Prepare the report")
    assert run.name in download(view, "Download the report").read_text()

    view.tab("Segments")
    view.choose("Group the users", "By age")
    view.click_in_table("segments", group)
    assert set(view.column("users", "User")) <= set(run.users({"age": group}))


def test_hostile_names_stay_text_and_other_splits_are_refused(start_dashboard, small_tables):
    tables = {
        "interactions": HOSTILE + small_tables["interactions"],
        "triples": HOSTILE + small_tables["triples"][["head", "relation", "tail"]],
    }
    kgexplain.import_dataset("odd", **tables, notes={"terms": HOSTILE})
    for model in "mkr", "kgin-grounded":
        kgexplain.train("odd", model, f"_{model}_", {"epochs": 2, "dim": 8})
    kgexplain.train("odd", "popular", "clicks", {"protocol": "ctr"})
    dashboard = start_dashboard()
    for page, tabs in ("audiences", ("An entity", "Segments", "Export")), ("compare", COMPARE_TABS[3:]):
        view = dashboard.open(page)
        for tab in None, *tabs:
            if tab:
                view.tab(tab)
            main = view.page.get_by_test_id("stMain")
            assert main.locator("img[src*='/x'], a[*|href*='/x']").count() == 0, tab
            assert "b" not in main.locator("strong").all_inner_texts(), tab
            if page == "audiences" or tab == "One user":
                assert "<img src=http:" in view.text, tab
    view.choose("Runs", "clicks (popular)")
    assert "cannot be compared: one follows the click protocol" in view.text
    assert view.page.get_by_role("tab").count() == 0


def test_a_slow_baseline_joins_the_page_when_another_process_has_fitted_it(start_dashboard, held_jobs):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"user": rng.integers(300, size=9000), "item": rng.integers(2400, size=9000)})
    kgexplain.import_dataset("wide", interactions=rows)
    for model in "mkr", "kgin":
        kgexplain.train("wide", model, model, {"epochs": 1, "dim": 4})
    view = start_dashboard(env=held_jobs.env).open("compare")
    assert "are being fitted" in view.text and "ease (baseline)" not in view.text
    view.tab("Beyond accuracy")
    held_jobs.release()
    view.page.get_by_text("are being fitted").first.wait_for(state="detached")
    until(lambda: "ease (baseline)" in view.cells)
    assert "Popularity bias" in view.wait().text
