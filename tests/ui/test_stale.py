"""Nothing on screen outlives what it came from."""

import shutil

import pandas as pd

import kgexplain
from kgexplain.data import store


def test_later_versions_deleted_runs_and_a_reused_name(start_dashboard, small_tables):
    rows = small_tables["interactions"]
    kgexplain.import_dataset("other", interactions=rows)
    kgexplain.train("other", "popular", "other")
    kgexplain.import_dataset("shop", interactions=rows.iloc[::2])
    for name in "a", "b", "c":
        kgexplain.train("shop", "ease", name)
    view = start_dashboard().open("compare", compare=["a", "b", "c"])
    kgexplain.delete_run("a")
    view.tab("Beyond accuracy")
    assert "has no run 'a'" in view.text and view.column("measures", "Run")[:2] == ["b", "c"]

    users = pd.DataFrame({"user": ["newcomer", *rows["user"].unique()], "age": "30"})
    kgexplain.import_dataset("shop", interactions=rows, users=users)
    kgexplain.train("shop", "ease", "later")
    view.reload().choose("Runs", "later (ease)")
    user = view.query["user"]
    moved = kgexplain.changes("b", "later", user)
    assert moved.sentence in view.text and view.column("moves", "Item") == list(moved.moves["name"])
    view.go("Explain")
    view.choose("User", "newcomer")
    assert "has liked nothing yet, so the list is not personal: it goes by “popularity”" in view.text
    view.choose("User", user)
    view.choose("Run", "c (ease, earlier data)")
    assert "trained on an earlier version" in view.text

    store.delete_dataset("shop")  # as earlier releases did, leaving the runs
    kgexplain.import_dataset("shop", interactions="new " + rows)
    assert "its dataset 'shop' is gone" in view.reload().text
    kgexplain.train("shop", "popular", "fresh")
    view.go("Home")
    assert "An example from the run fresh" in view.text and view.column("runs-shop", "Run") == ["fresh"]


def test_a_read_only_dashboard_fits_no_baseline_and_offers_no_whole_table(start_dashboard, demo_copy):
    shutil.rmtree(demo_copy / "checkpoints/demo-ease")
    shutil.rmtree(demo_copy / "checkpoints/.baselines", ignore_errors=True)
    view = start_dashboard(read_only=True).open("compare")
    assert "Some baselines are left out" in view.text and "ease (baseline)" not in view.cells
    assert "popular (baseline)" in view.cells
    view.go("Audiences")
    assert view.table("audience").count() and not view.page.get_by_test_id("stDownloadButton").count()
    view.tab("Export")
    assert "Prepare" not in view.text
