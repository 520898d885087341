"""The model of outside_model.py works everywhere, with no line about it in the package."""

import runpy
from pathlib import Path

import pytest
from driving import Dashboard, Server, chromium

import kgexplain
from kgexplain import models
from kgexplain.models.base import Model
from kgexplain.ui.runtime.navigation import PAGES

HERE = Path(__file__).parent


@pytest.fixture
def run(small_tables):
    runpy.run_path(str(HERE / "outside_model.py"))
    kgexplain.import_dataset("small", **small_tables)
    kgexplain.train("small", "neighbours", "mine", {"damping": 0.25})
    kgexplain.train("small", "ease", "other")
    yield kgexplain.load_run("mine")
    del models.MODELS["neighbours"]


def test_it_trains_saves_explains_exports_and_compares(run, call, tmp_path):
    row, data = run.recommendations_with_reasons(1).iloc[0], run.data
    explanation, has = run.explain(row["user"], row["item"]), data.train.toarray()
    item, source = data.items.index(row["item"]), data.items.index(explanation.paths[0].nodes[0].id)
    assert explanation.paths[0].value == pytest.approx(has[:, source] @ has[:, item] / 150)
    assert explanation.totals["popularity"] == pytest.approx(-0.25 * has[:, item].mean())
    assert "─seen beside→" in explanation.paths[0].text
    assert (row["reason_1"], row["value_1"]) == (explanation.parts[0].label, explanation.parts[0].value)
    assert list(run.audience(row["item"]).totals["name"]) == ["Seen beside", "Popularity"]
    assert run.counterfactual(row["user"], row["item"], 1)
    assert run.audit(kgexplain.Executor(1)).findings["faithfulness"]["evidence"]
    assert "mine" in call("compare", "mine", "other", "--json")["overlap"]
    assert kgexplain.import_run(run.export(tmp_path / "mine.kgrun"), "copy").model == "neighbours"


def test_it_shows_on_every_page(run, workspace):
    env = {"KGEXPLAIN_MODELS": "outside_model", "PYTHONPATH": f"{HERE}:{HERE.parent}"}
    with chromium() as browser, Server(workspace, env=env) as server, Dashboard(browser, server) as dashboard:
        view = dashboard.open("explain", run="mine")
        assert "seen beside" in view.text
        for path in PAGES:
            view.go(path.title())
            assert not view.page.locator("[data-testid=stAlertContentError]").count(), path
        view.go("Trust")
        view.tab("Paths")
        assert "Share of score: seen beside" in view.text


def test_an_incomplete_model_is_refused_before_any_work():
    with pytest.raises(kgexplain.KgexplainError, match="a method terms"):
        models.register(type("Half", (Model,), {"name": "half", "summary": ""}))
