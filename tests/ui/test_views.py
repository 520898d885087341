"""Today's view, the backtest and rules, on every page that answers from a run."""

import numpy as np
import pandas as pd

import kgexplain
from kgexplain.runs.store import UNVERIFIED

RUN, USER = "demo-ease", "Viewer 004"


def ranking(view):
    return view.page.locator(".st-key-ranking [role=radiogroup] label").all_inner_texts()


def lists(view, top):
    return all(name in row for name, row in zip(top["name"], ranking(view), strict=True))


def test_each_screen_says_its_view_and_only_the_backtest_has_hits(two):
    run = kgexplain.load_run(RUN)
    user = run.backtest.recommend_all(1).query("hit")["user"].iloc[0]
    view = two.open("explain", run=RUN, user=user)
    assert "Today's view" in view.text and "✓ hit" not in view.text and lists(view, run.recommend(user))
    history = run.history(user).head(12)
    assert view.column("history", "Last") == list(history["last"].dt.strftime("%Y-%m-%d"))
    assert list(map(float, view.column("history", "Rating"))) == list(history["rating"])
    assert ["(disliked)" not in name for name in view.column("history", "Item")] == list(history["liked"])

    view.click("Backtest", "radio")
    top = run.backtest.recommend(user)
    assert lists(view, top) and ["✓ hit" in row for row in ranking(view)] == list(top["hit"])
    view.go("Audiences")
    assert "Backtest:" in view.text and "Hit" in view.table("audience").inner_text()
    view.click("Today", "radio")
    assert "Today's view" in view.text and "Hit" not in view.table("audience").inner_text()
    view.go("Compare")
    assert "Backtest:" in view.text


def test_rules_apply_show_their_effect_and_are_kept_with_the_run(two, tmp_path):
    plain = kgexplain.load_run(RUN)
    first = plain.recommend(USER).iloc[0]
    view = two.open("explain", run=RUN, user=USER)
    view.click("Rules")
    view.choose("Only items with a fact", "genre: Horror")
    view.choose("Never these items", first["name"])
    ruled = plain.with_rules(where="genre=Horror", exclude=first["item"])
    assert lists(view, ruled.recommend(USER)) and str(ruled.rules) in view.text
    assert f"{ruled.rule_effect()['with_rules'].iloc[0]:.3f}" in view.text
    view.tab("Why not")
    view.choose("Why, or why not", first["name"])
    assert "excluded by your rule" in view.text

    view.fill("Name for these rules", "frights")
    view.click("Keep with the run")
    assert plain.saved_rules() == {"frights": ruled.rules} and view.query["rules"] == "frights"
    view.go("Audiences")
    view.tab("Export")
    view.click("Prepare the table")
    exported = pd.read_csv(view.download("Download CSV", tmp_path))
    assert list(exported["item"]) == list(ruled.recommend_all()["item"])

    view.go("Explain")
    view.click("Delete this set")
    assert plain.saved_rules() == {} and lists(view, plain.recommend(USER))
    (file := tmp_path / "in stock.csv").write_text("\n".join(["item", *plain.data.items.ids[:40]]))
    view.page.get_by_text("Take a list of items from a file").click()
    with view.rerun():
        view.page.locator("input[type=file]").set_input_files(file)
    view.click("Only these items")
    assert lists(view, plain.with_rules(only=plain.data.items.ids[:40]).recommend(USER))
    view.click("Delete this set")


def test_a_rule_that_names_nothing_can_be_cleared_on_the_spot(two):
    view = two.open("explain", run="shop-second", where="genre=Horror")
    assert "No fact has genre 'Horror'" in view.text and not ranking(view)
    view.click("Clear the rules")
    assert len(ranking(view)) == 10


def test_a_stand_ins_reasons_are_labelled_with_their_fidelity(two, tmp_path):
    view = two.open("explain", run="shop-second", user="user 7")
    assert "learned vectors" in view.text and "fidelity" not in view.text
    listed = ranking(view)
    view.click("Find reasons with a stand-in")
    assert "The stand-in's paths" in view.text
    run = kgexplain.load_run("shop-second").through_stand_in
    explanation = run.explain("user 7", run.recommend("user 7")["item"][0])
    assert ranking(view) == listed
    assert explanation.sentence in view.text and explanation.fidelity.sentence in view.text
    assert explanation.fidelity.sentence in two.open_file(
        view.download("Download", tmp_path)
    ).page.inner_text("body")
    for page in "Audiences", "Intents":
        view.go(page)
        assert run.fidelity.sentence in view.text
        assert bool(view.page.get_by_test_id("stAlertContentWarning").count()) == run.fidelity.poor
    view.click("The model's own parts", "radio")
    assert "stand-in's, not" not in view.text

    view = two.open("compare", compare=["shop-second", "shop-ease"], tab="What drives them")
    assert all(
        text in view.text for text in kgexplain.compare("shop-second", "shop-ease").leanings().sentences
    )


def test_poor_fidelity_is_said_first(start_dashboard, small_tables):
    kgexplain.import_dataset("small", **small_tables)
    data, rng = kgexplain.load_dataset("small"), np.random.default_rng(0)
    rows = [
        (user, item, rank)
        for user in data.users.ids
        for rank, item in enumerate(rng.permutation(data.items.ids)[:20], 1)
    ]
    kgexplain.import_model("small", "dice", lists=pd.DataFrame(rows, columns=["user", "item", "rank"]))
    view = start_dashboard().open("explain")
    assert "Fidelity is poor" in view.page.get_by_test_id("stAlertContentWarning").first.inner_text()
    assert view.text.index("Fidelity is poor") < view.text.index("Recommended")


def test_an_imported_model_shows_on_every_page(start_dashboard, demo_copy):
    lists = kgexplain.load_run("demo-ease").recommend_all(20)[["user", "item", "rank"]]
    kgexplain.import_model("demo", "theirs", lists=lists)
    view = start_dashboard().open("explain", run="theirs", user=USER)
    assert "These reasons are a stand-in's" in view.text and "own parts" not in view.text
    pages = {
        "Explain": ["Whole list", "What if", "Why not"],
        "Audiences": ["An entity", "Segments", "Export"],
    }
    for page, tabs in (pages | {"Intents": ["Users (β)"]}).items():
        if page != "Explain":
            view.go(page)
        for tab in tabs:
            view.tab(tab)
            assert not view.page.get_by_test_id("stAlertContentError").count(), tab
    view.go("Compare")
    view.choose("Runs", "theirs (imported-lists)")
    assert UNVERIFIED in view.text
    view.tab("One user")
    view.choose("Second run", "theirs")
    assert "stand-in" in view.text
