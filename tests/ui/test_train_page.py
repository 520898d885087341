import pytest
from waiting import until

import kgexplain
from kgexplain.jobs import queue
from kgexplain.runs import store as run_store


@pytest.fixture(autouse=True)
def no_job_is_left_running(workspace):
    yield
    for job in queue.list_jobs():
        queue.cancel_job(job.id)


def test_a_job_outlives_the_tab_and_the_server(start_dashboard, demo_copy):
    first = start_dashboard()
    view = first.open("train")
    view.fill("Run name", "demo-mkr")
    view.click("Train")
    assert "There is a run 'demo-mkr' already" in view.text and not queue.list_jobs()

    view.choose("Model", "mkr")
    view.fill("Run name", "mine")
    view.page.get_by_text("More settings").click()
    view.fill("patience", "100000")
    view.tab("Saved runs")
    view.back()
    assert view.reload().page.get_by_label("Run name").input_value() == "mine"
    view.page.get_by_label("epochs", exact=True).fill("100000")  # and straight to the button
    view.page.get_by_role("button", name="Train").dblclick()
    assert "already working" not in view.until("mkr on demo, seed 0, with").text
    assert "epochs=100000" in view.text
    (job,) = queue.list_jobs()
    assert (job.name, job.arguments["model"], job.arguments["config"]["patience"]) == ("mine", "mkr", 100000)
    view.page.close()
    first.server.process.kill()

    view = start_dashboard().open("train")
    until(lambda: queue.load_job(job.id).curve)
    view.page.get_by_text("training loss").first.wait_for()  # the curve appears without a click
    view.click("Cancel")
    assert "Cancelled" in view.text and queue.load_job(job.id).state == "cancelled"
    view.click("Resume")
    assert queue.load_job(job.id).state == "running"


def test_a_saved_run_is_deleted_uploaded_and_opened(start_dashboard, demo_copy, tmp_path):
    view = start_dashboard().open("train")
    view.tab("Saved runs")
    view.choose("Run", "demo-kgin")
    assert "with epochs=5" in view.text
    file = view.download("Download demo-kgin.kgrun", tmp_path)
    view.click("Delete")
    assert run_store.run_info("demo-kgin")
    view.click("Yes, delete it")
    until(lambda: "demo-kgin" not in view.cells)
    assert "demo-kgin" not in [info.name for info in run_store.list_runs()]

    for said in "Added the run demo-kgin", "already":
        with view.rerun():
            view.page.locator("input[type=file]").set_input_files(file)
        view.click("Add the run")
        assert said in view.text and "--replace" not in view.text
    view.click("Explain this run")
    assert "/explain" in view.page.url and view.query["run"] == "demo-kgin"


def test_uploaded_lists_become_a_run(start_dashboard, demo_copy, tmp_path):
    lists = kgexplain.load_run("demo-ease").recommend_all(30)[["user", "item", "score"]]
    lists.loc[0, "item"] = "no-such-film"
    lists.to_csv(tmp_path / "lists.csv", index=False)
    lists.drop(columns="item").to_csv(tmp_path / "broken.csv", index=False)
    view = start_dashboard().open("train")
    view.tab("Import a model")
    for name, said in ("broken.csv", "needs a column named item"), ("lists.csv", "Imported."):
        with view.rerun():
            view.page.locator("input[type=file]").set_input_files(tmp_path / name)
        view.page.get_by_role("button", name="Import", exact=False).last.click()
        assert str(demo_copy) not in view.until(said).text
    assert "no-such-film" in view.text and "unverified" in view.text and "stand-in" in view.text
    view.tab("Saved runs")
    assert "Imported for demo" in view.text and "unverified" in view.text
    view.click("Explain this run")
    assert view.query["run"] == "demo-imported" and "stand-in" in view.text


def test_read_only_has_no_way_to_change_anything(start_dashboard, demo_copy):
    before = {path: path.stat().st_mtime_ns for path in demo_copy.rglob("*")}
    dashboard = start_dashboard(read_only=True)
    view = dashboard.open("train")
    assert "read-only" in view.text and "demo-mkr" in view.cells
    for gone in "Delete", "Upload a run", "Run name", "Download":
        assert gone not in view.text
    assert "New study" not in dashboard.open("studies").text
    assert {path: path.stat().st_mtime_ns for path in demo_copy.rglob("*")} == before


def test_read_only_builds_no_demo(start_dashboard, workspace):
    assert "no dataset yet" in start_dashboard(read_only=True).open("explain").text
    assert not workspace.exists()
