"""Whole lists: every table of users or items sorts, pages and downloads in full."""

import pandas as pd

import kgexplain


def test_an_audience_sorts_pages_and_downloads_in_full(two, tmp_path):
    run = kgexplain.load_run("demo-popular")
    found = run.audience(run.recommend_all(1)["item"].iloc[0])
    assert len(found.users) > 200
    view = two.open("audiences", run=run.name, item=found.item)
    view.click_in_table("audience", "History")
    expected = found.users.sort_values("history", ascending=False, kind="stable")["user"].tolist()
    assert view.column("audience", "User") == expected[:10] and "/audiences" in view.address
    view.click_in_table("audience", "Last page")
    assert view.reload().column("audience", "User")[-1] == expected[-1]
    assert pd.read_csv(view.download("CSV", tmp_path))["user"].tolist() == expected

    view.click_in_table("audience", expected[-1])
    assert view.query.items() >= {"run": run.name, "user": expected[-1], "item": found.item}.items()
    view.back()
    assert view.column("audience", "User")[-1] == expected[-1]
    view.choose("Run", "demo-ease")
    assert "audience.page" not in view.query


def test_compare_lists_all_the_users_whom_each_run_serves_better(two, tmp_path):
    names = ["shop-second", "shop-ease"]
    first, second = (kgexplain.load_run(name).segments().users.set_index("user")["ndcg"] for name in names)
    lead = (second - first).sort_values(ascending=False)
    view = two.open("compare", compare=names, tab="Wins and agreement")
    assert f"shop-second wins: {(lead < 0).sum()}" in view.text
    view.click(f"shop-ease wins: {(lead > 0).sum()}", "radio")
    assert view.column("wins", "Lead")[0] == f"−{lead.iloc[0]:.3f}"
    assert set(pd.read_csv(view.download("CSV", tmp_path))["user"]) == set(lead.index[lead > 0])


def test_an_intents_users_are_those_of_its_segment(two):
    view = two.open("intents", run="shop-first")
    counts = dict(
        zip(*(view.column("intents", c) for c in ("Intent", "Users for whom it leads")), strict=True)
    )
    intent = max(counts, key=lambda name: int(counts[name]))
    view.click_in_table("intents", intent)
    view.click_in_table("users", "User")
    users = view.column("users", "User")
    assert f"of {counts[intent]}" in view.table("users").inner_text()

    view.click("See these groups as segments", "link")
    segments = dict(zip(*(view.column("segments", c) for c in ("Segment", "Users")), strict=True))
    assert segments == {name: count for name, count in counts.items() if count != "0"}
    view.click_in_table("segments", intent)
    view.click_in_table("users", "User")
    assert view.column("users", "User") == users
