"""What holds for every page: cold starts, the URL, sessions and the server's defaults."""

import shutil

import pandas as pd
import pytest
from driving import CHECKOUT

import kgexplain
from kgexplain.ui.runtime.navigation import PAGES


def test_each_page_works_as_a_first_url_also_of_a_cold_server(start_dashboard, demo_copy):
    dashboard = start_dashboard()
    for path in reversed(PAGES):  # a cold server that is opened at a subpage never runs app.py
        view = dashboard.open("" if path == "home" else path, theme="dark")
        title = "Why was this item recommended?" if path == "home" else path.title()
        assert view.page.locator("h1").all_inner_texts() == [title]
        assert view.page.get_by_test_id("stAlertContentError").count() == 0
        assert view.page.get_by_role("dialog").count() == 0  # "Page not found"
        view.page.close()


def test_a_wide_table_fits_a_phone(dashboard):
    table = dashboard.open("intents", width=390).table("intents").locator(".kg-scroll")
    assert table.evaluate("table => table.scrollWidth == table.clientWidth")


def test_each_page_has_the_same_entry_script():
    scripts = {script.stem: script.read_text() for script in (CHECKOUT / "pages").glob("*.py")}
    assert set(scripts) == set(PAGES) - {"home"}
    assert len({text.replace(f"/{path}", "") for path, text in scripts.items()}) == 1


def test_both_ways_to_start_have_the_same_defaults():
    checkout, package = (CHECKOUT / folder / "config.toml" for folder in (".streamlit", "kgexplain/ui"))
    assert checkout.read_text() == package.read_text()


def test_the_server_listens_on_this_machine_only(demo_server):
    assert demo_server.addresses <= {"127.0.0.1", "::1"}


def test_the_choice_follows_the_visitor_between_pages(dashboard):
    view = dashboard.open("explain")
    view.choose("Run", "demo-kgin")
    view.choose("User", "Viewer 012")
    view.go("Trust")
    view.go("Explain")
    assert view.query == {"dataset": "demo", "run": "demo-kgin", "user": "Viewer 012"}
    assert "for Viewer 012." in view.text
    view.go("Home")
    assert "An example from the run demo-kgin-grounded" in view.text


@pytest.mark.parametrize("key", ["dataset", "run", "user", "item"])
def test_something_unknown_in_the_url_gets_a_message(dashboard, key):
    view = dashboard.open("explain", **{key: "nobody"})
    assert f"There is no {key} 'nobody'" in view.text
    assert "ranks" not in view.text
    view.go("Home")
    view.go("Explain")
    assert "ranks 1" in view.text


def test_an_unknown_user_can_be_replaced_on_the_spot(dashboard):
    view = dashboard.open("explain", user="nobody")
    view.choose("User", "Viewer 007")
    assert "ranks 1 for Viewer 007" in view.text


def test_sessions_at_once_keep_their_own_choices(dashboard, demo_copy):
    runs = [kgexplain.load_run(f"demo-{model}") for model in ("kgin-grounded", "kgin", "mkr", "ease")]
    cases = [(run, f"Viewer 10{number}") for number, run in enumerate(runs)]
    views = [dashboard.open("explain", wait=False, run=run.name, user=user) for run, user in cases]
    for view in views:
        view.wait()
    for place, view in enumerate(views):
        view.page.locator(".st-key-ranking [role=radiogroup] label").nth(place + 1).click()
    for place, (view, (run, user)) in enumerate(zip(views, cases, strict=True)):
        item = run.recommend(user)["item"][place + 1]
        view.page.get_by_text(f"ranks {place + 2} for").first.wait_for()
        assert run.explain(user, item).sentence in view.wait().text
        assert view.query == {"dataset": "demo", "run": run.name, "user": user, "item": item}


def test_the_first_start_builds_the_demo_once_for_all_sessions(start_dashboard, held_jobs):
    dashboard = start_dashboard(env=held_jobs.env)
    views = [dashboard.open(path, wait=False) for path in ("trust", "explain", "")]
    views[0].page.get_by_role("progressbar").first.wait_for()
    assert "model-written" in views[0].text
    held_jobs.release()
    trust, explain, home = (view.until("intents matter", "ranks 1") for view in views)
    assert {run.name for run in kgexplain.list_runs()} == {"demo-kgin-grounded", "demo-kgin", "demo-mkr"}
    assert "The intents matter." in trust.text
    assert explain.query["run"] == "demo-kgin-grounded"
    assert "facts are model-written" in home.text and "viewers are simulated" in home.text


def test_read_only_offers_no_audit_and_home_names_what_is_broken(start_dashboard, demo_copy):
    (demo_copy / "checkpoints/demo-mkr/run.json").write_text("{")
    (demo_copy / "datasets/foreign.duckdb").write_text("not a database")
    dashboard = start_dashboard(read_only=True)
    assert dashboard.server.addresses <= {"127.0.0.1", "::1"}
    view = dashboard.open("trust")
    assert "read-only" in view.text
    assert view.page.get_by_role("button", name="Run the full audit").count() == 0
    view.go("Home")
    assert "The run 'demo-mkr' cannot be read" in view.text
    assert "The dataset 'foreign' cannot be read" in view.text
    assert "The run 'demo-mkr' cannot be read" in dashboard.open("explain", run="demo-mkr").text

    shutil.rmtree(demo_copy / "checkpoints")
    view.go("Explain")
    assert "demo-kgin-grounded" in view.text and "There is no run" in view.text
    view.go("Intents")
    assert "No model has been trained on 'demo' yet" in view.text


def test_pickers_show_the_new_name_of_an_id_that_two_datasets_share(start_dashboard):
    users = 40
    rows = pd.DataFrame([(user, (user + step) % users) for user in range(users) for step in range(3)])
    rows = rows.set_axis(["user", "item"], axis=1)
    for name in "first", "second":
        items = pd.DataFrame({"item": range(users), "name": [f"{name} {item}" for item in range(users)]})
        kgexplain.import_dataset(name, interactions=rows, items=items)
        kgexplain.train(name, "popular", name)
    view = start_dashboard().open("audiences", run="first")
    before = view.picker("Item").input_value()
    view.choose("Dataset", "second")
    assert view.picker("Item").input_value() == before.replace("first", "second")
    view.choose("Item", "second 17")
    assert "second 17 is in" in view.text
    view.back()
    assert f"{before.replace('first', 'second')} is in" in view.text
    assert view.picker("Item").input_value() == before.replace("first", "second")
