"""Small and lopsided datasets get pages, never tracebacks."""

import pandas as pd

import kgexplain

ROWS = [("all", f"i{n}") for n in range(6)] + [("one", "i0")]
ROWS += [(f"u{n}", f"i{(n + k) % 6}") for n in range(12) for k in range(3)]


def test_no_held_out_rows_no_graph_a_self_loop_and_a_user_with_every_item(start_dashboard):
    interactions = pd.DataFrame(ROWS, columns=["user", "item"]).assign(split="train")
    facts = [("i0", "near", "i0"), ("i0", "near", "x"), ("i1", "near", "x"), ("i2", "near", "i0")]
    triples = pd.DataFrame(facts, columns=["head", "relation", "tail"])
    kgexplain.import_dataset("tiny", interactions=interactions, triples=triples)
    kgexplain.import_dataset("bare", interactions=interactions)
    for dataset in "tiny", "bare":
        kgexplain.train(dataset, "kgin-grounded", dataset, {"epochs": 2, "dim": 4})
    dashboard = start_dashboard()

    view = dashboard.open("explain", run="tiny", user="all")
    assert "nothing is left to recommend" in view.text
    view.choose("User", "one")
    assert "ranks 1 for user one" in view.text
    view.tab("What if")
    view.choose("Remove from the history", "i0")
    assert "No history is left" in view.text
    for dataset in "tiny", "bare":
        view.go("Intents")
        if dataset == "bare":
            view.choose("Dataset", dataset)
        assert ("has no intents" in view.text) == (dataset == "bare")
        view.go("Trust")
        assert "Do the intents matter?" in view.text
        view.go("Explain")
        if dataset == "tiny":  # and then the page keeps this tab
            view.tab("Whole list")
        assert "The top 10 in one graph" in view.text
    view.go("Home")
    assert "An example from the run bare" in view.text
    view.click("Add the film demo")
    assert "viewers are simulated" in view.text
