from waiting import until

import kgexplain
from kgexplain.jobs import queue
from kgexplain.training.studies.store import study_names


def test_a_grid_runs_in_the_background_and_its_best_trial_is_kept(start_dashboard, demo_copy):
    view = start_dashboard().open("studies")
    assert "36 trials" in view.text  # with no study yet, the page opens on the form
    view.click("My own grid", "radio")
    with view.rerun():
        view.page.get_by_role("button", name="Clear all").first.click()
    view.choose("Models", "ease")
    view.choose("Settings to vary", "l2")
    view.fill("Values of l2", "10, lots")
    assert "l2='lots' is not allowed" in view.text
    view.fill("Values of l2", "10, 300")
    assert view.reload().page.get_by_label("Values of l2", exact=True).input_value() == "10, 300"
    view.click("Run the study")

    until(lambda: [job.state for job in queue.list_jobs()] == ["done"])
    view.until("Keep it as a run")  # without a click
    result = kgexplain.load_study("demo-ease-l2")
    assert "6 of 6 trials" in view.text and "Best by validation" in view.text
    view.choose("Metric", "recall@20")
    mean = f"{result.summary('recall@20')['mean'][0]:.4f}"
    until(lambda: any(cell.startswith(mean) for cell in view.cells))

    view.click("Keep it as a run")
    until(lambda: [job.state for job in queue.list_jobs()] == ["done", "done"])
    view.until("Explain demo")
    assert kgexplain.load_run("demo-ease-l2-best").info.config == result.best.point.settings

    kgexplain.train("demo", "popular", "demo-ease-l2-best", replace=True)
    assert "Keep it as a run" in view.reload().text and "Explain demo" not in view.text

    view.click("Delete")
    view.click("Yes, delete it")
    view.page.get_by_text("No study has been run yet").first.wait_for()
    assert (study_names(), queue.list_jobs()) == ([], [])
