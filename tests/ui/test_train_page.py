import pytest
from waiting import until

from kgexplain.jobs import queue
from kgexplain.runs import bundle
from kgexplain.runs import store as run_store


@pytest.fixture(autouse=True)
def no_job_is_left_running(workspace):
    yield
    for job in queue.list_jobs():
        queue.cancel_job(job.id)


def test_a_job_outlives_the_tab_and_the_server(start_dashboard, demo_copy):
    first = start_dashboard()
    view = first.open("train")
    view.page.get_by_label("Run name").fill("demo-mkr")
    view.click("Train")
    assert "There is a run 'demo-mkr' already" in view.text and not queue.list_jobs()

    view.choose("Model", "mkr")
    view.page.get_by_label("Run name").fill("mine")
    view.page.get_by_label("epochs", exact=True).fill("100000")
    view.page.get_by_text("More settings").click()
    view.page.get_by_label("patience", exact=True).fill("100000")
    view.click("Train")
    (job,) = queue.list_jobs()
    assert (job.name, job.arguments["model"], job.arguments["config"]["patience"]) == ("mine", "mkr", 100000)
    view.page.close()
    first.server.process.kill()

    view = start_dashboard().open("train")
    until(lambda: queue.load_job(job.id).curve)
    view.page.get_by_text("training loss").wait_for()  # the curve appears without a click
    view.click("Cancel")
    assert "Cancelled" in view.text and queue.load_job(job.id).state == "cancelled"
    view.click("Resume")
    assert queue.load_job(job.id).state == "running"


def test_a_saved_run_is_deleted_uploaded_and_opened(start_dashboard, demo_copy, tmp_path):
    file = bundle.export_run("demo-kgin", tmp_path / "sent.kgrun")
    view = start_dashboard().open("train")
    view.tab("Saved runs")
    view.choose("Run", "demo-kgin")
    assert "with epochs=5" in view.text
    view.click("Delete")
    assert run_store.run_info("demo-kgin")
    view.click("Yes, delete it")
    until(lambda: "demo-kgin" not in view.cells)
    assert "demo-kgin" not in [info.name for info in run_store.list_runs()]

    view.page.get_by_text("Upload a run from another machine").click()
    with view.rerun():
        view.page.locator("input[type=file]").set_input_files(file)
    view.click("Add the run")
    until(lambda: "demo-kgin" in view.cells)
    view.click("Add the run")
    assert "already" in view.text and "--replace" not in view.text
    view.click("Explain this run")
    assert "/explain" in view.page.url and view.query["run"] == "demo-kgin"


def test_read_only_has_no_way_to_change_anything(start_dashboard, demo_copy):
    dashboard = start_dashboard(read_only=True)
    view = dashboard.open("train")
    assert "read-only" in view.text and "demo-mkr" in view.cells
    for gone in "Delete", "Upload a run", "Run name":
        assert gone not in view.text
    assert "New study" not in dashboard.open("studies").text
