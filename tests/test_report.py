import html

import pandas as pd
import pytest
from support import dataset_of

from kgexplain import train
from kgexplain.analysis.drivers import drivers


@pytest.mark.parametrize("model", ["kgin-grounded", "mkr", "popular"])
def test_the_report_has_the_runs_own_figures_and_three_examples(runs, model):
    run = runs[model].today
    page = html.unescape(run.report_html())
    assert f"<b>{run.metrics['hit@20']:.0%}</b>" in page and "ease (baseline)" in page
    assert ("What do users come for?" in page) == (run.can("intents") or run.can("stand_in"))
    assert page.count("ranks 1 for user") == 3 and "://" not in page


def test_drivers_are_the_shares_of_the_explanations(runs):
    run = runs["kgin-grounded"]
    totals = pd.DataFrame(
        run.explain(row.user, row.item, 0).totals for row in run.recommend_all(1).itertuples()
    )
    found, expected = drivers(run, 1), totals.abs().sum() / totals.abs().sum().sum()
    assert dict(found.kinds[["kind", "share"]].to_numpy()) == pytest.approx(
        dict(expected[expected > 0]), abs=1e-5
    )
    assert found.relations["name"].iloc[0] in ("director", "genre")


def test_names_stay_text_and_tiny_data_gets_a_page():
    name = "<script>alert(1)</script>"
    rows = [("u", "a"), ("v", name), ("w", "c")]
    page = train(dataset_of(rows, [("a", name, "x"), (name, name, "x")])).report_html()
    assert "<script" not in page and "&lt;script&gt;" in page and "cannot be measured" in page


def test_the_command_writes_one_file(demo_copy, call, tmp_path):
    assert call("report", "demo-ease", "--out", tmp_path / "run.html", "--json")["run"] == "demo-ease"
    assert "Who is badly served?" in (tmp_path / "run.html").read_text("utf-8")
    assert "must end in .html" in call("report", "demo-ease", "--out", tmp_path / "run.csv", code=2)
