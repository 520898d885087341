"""Nothing on screen outlives what it came from."""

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

    newcomer = pd.DataFrame({"user": ["newcomer"]})
    kgexplain.import_dataset("shop", interactions=rows, users=newcomer.assign(age="30"))
    kgexplain.train("shop", "ease", "later")
    view.choose("Runs", "later (ease)")
    user = view.query["user"]
    moved = kgexplain.changes("b", "later", user)
    assert moved.sentence in view.text and view.column("moves", "Item") == list(moved.moves["name"])
    view.go("Explain")
    view.choose("User", "newcomer")
    assert "has liked nothing yet, so this list is what is popular lately" in view.text
    view.choose("User", user)
    view.choose("Run", "c (ease, earlier data)")
    assert "trained on an earlier version" in view.text

    store.delete_dataset("shop")  # as earlier releases did, leaving the runs
    kgexplain.import_dataset("shop", interactions="new " + rows)
    assert "its dataset 'shop' is gone" in view.reload().text
    kgexplain.train("shop", "popular", "fresh")
    view.go("Home")
    assert "An example from the run fresh" in view.text and view.column("runs-shop", "Run") == ["fresh"]
