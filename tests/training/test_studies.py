import json
import subprocess
import sys

import duckdb
import numpy as np
import pytest
from scipy import stats
from support import command, command_json
from waiting import until

import kgexplain
from kgexplain import Executor, KgexplainError, keep_best, load_study, plan_study, plan_tuning
from kgexplain.evaluation.protocols import ClickProtocol
from kgexplain.models.mkr.model import MKR
from kgexplain.training.studies import store, trial
from kgexplain.training.studies.ready import READY
from kgexplain.training.studies.results import StudyResult
from kgexplain.training.studies.study import Outcome
from kgexplain.viz.studies import study_chart
from kgexplain.viz.study_tables import summary_table

QUICK = {"epochs": 2}


@pytest.fixture(autouse=True)
def imported(workspace, small_tables):
    kgexplain.import_dataset("small", **small_tables)


@pytest.fixture
def ran(monkeypatch):
    """The trials that really run."""
    trials, run_trial = [], trial.run_trial
    monkeypatch.setattr(
        trial, "run_trial", lambda data, task: trials.append(task[0]) or run_trial(data, task)
    )
    return trials


def run(study, progress=None):
    return kgexplain.run_study(study, Executor(1), progress)


def by_dim(*values, **options):
    return plan_study("small", models=["mkr"], grid={"dim": values}, settings=QUICK, **options)


@pytest.mark.parametrize("name", READY)
def test_each_ready_made_study_runs_and_its_points_differ(name):
    result = run(plan_study("small", name, settings=QUICK, seeds=1))
    points = result.study.points
    assert result.complete and result.trials["error"].isna().all()
    assert len(result.outcomes) == len(result.summary()) == len(summary_table(result)) == len(points) > 1
    assert result.trials[result.metrics].drop_duplicates().shape[0] > 1
    assert study_chart(result).data and json.dumps(result.to_dict(), allow_nan=False)
    assert load_study(result.study.name).outcomes == result.outcomes


def test_a_grid_is_every_combination_and_a_model_ignores_what_it_lacks(ran):
    study = plan_study(
        "small", models=["mkr", "popular"], grid={"dim": [4, 8], "layers": [1, 2]}, settings=QUICK, seeds=2
    )
    result = run(study)
    assert len(result.trials) == 16 and len(ran) == 8 + 2
    assert list(result.summary()["series"].unique())[:2] == ["mkr, layers=1", "mkr, layers=2"]


def test_intervals_are_students_and_changes_are_paired():
    study = by_dim(4, 8)
    values = {"4": [0.1, 0.2, 0.6], "8": [0.11, 0.22, 0.63]}
    outcomes = {t.key: Outcome(1, 0.5, {"ndcg@20": values[t.point.x][t.seed]}) for t in study.trials}
    first, second = StudyResult(study, outcomes).summary().to_dict("records")
    assert (first["low"], first["high"]) == pytest.approx(
        stats.ttest_1samp(values["4"], 0).confidence_interval()
    )
    paired = stats.ttest_rel(values["8"], values["4"]).confidence_interval()
    assert (second["change_low"], second["change_high"]) == pytest.approx(paired)
    assert np.isnan(first["change"])


def test_the_best_trial_is_chosen_by_validation_on_the_whole_data():
    study = plan_study("small", models=["mkr"], grid={"train_share": [1, 0.5], "dim": [4, 8]}, seeds=1)
    figures = [(0.3, 0.1), (0.2, 0.9), (0.8, 0.8), (0.1, 0.1)]
    outcomes = {
        t.key: Outcome(1, v, {"ndcg@20": test}) for t, (v, test) in zip(study.trials, figures, strict=True)
    }
    assert StudyResult(study, outcomes).best == study.trials[0]


def test_the_kept_run_is_that_trial():
    result = run(by_dim(4, 16, seeds=2))
    kept, outcome = keep_best(result.study.name, "best"), result.outcomes[result.best.key]
    assert kept.info.history[-1]["validation"] == outcome.validation == result.trials["validation"].max()
    assert kgexplain.load_run("best").metrics["ndcg@20"] == outcome.metrics["ndcg@20"]


def test_finished_trials_are_not_repeated(ran):
    run(by_dim(4, seeds=1))
    run(by_dim(4, 8, seeds=2))
    run("small-mkr-dim")
    assert run(by_dim(8, seeds=2, name="other")).complete
    assert sorted((t.point.x, t.seed) for t in ran) == [("4", 0), ("4", 1), ("8", 0), ("8", 1)]
    with pytest.raises(KgexplainError, match="already, with other settings"):
        run(by_dim(16))
    assert len(load_study("small-mkr-dim").trials) == 4


def test_a_killed_study_is_readable_throughout_and_resumes(ran):
    study = by_dim(4, 8, seeds=12)
    line = "-m kgexplain study run small --model mkr --grid dim=4,8 --set epochs=2 --seeds 12 --workers 1"
    with subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.DEVNULL) as process:
        until(store.study_path(study.name).exists)
        with duckdb.connect(store.study_path(study.name), read_only=True) as analyst:
            until(lambda: len(load_study(study.name).finished) >= 2)
            process.kill()
            assert analyst.sql("SELECT count(*) FROM trials").fetchall()[0][0] <= 24
    before = load_study(study.name).outcomes
    result = run(study.name)
    assert result.complete and result.outcomes.items() >= before.items()
    assert {t.key for t in ran} == result.outcomes.keys() - before.keys()
    with duckdb.connect(store.study_path(study.name), read_only=True) as analyst:
        ((mean,),) = analyst.sql(
            """SELECT avg("ndcg@20") FROM trials WHERE settings ->> 'dim' = '8'"""
        ).fetchall()
    assert mean == pytest.approx(result.summary()["mean"][1])


def test_a_running_study_admits_no_second_writer():
    def meddle(*_):
        for action in run, kgexplain.delete_study:
            with pytest.raises(KgexplainError, match="is running"):
                action("small-mkr-dim")

    assert run(by_dim(4, seeds=1), meddle).complete


def test_a_diverged_trial_is_recorded():
    result = run(
        plan_study("small", models=["kgin"], grid={"learning_rate": [1e6, 0.01]}, settings=QUICK, seeds=1)
    )
    assert result.status == "2 of 2 trials, 1 failed"
    assert "diverged" in load_study(result.study.name).trials["error"][0]
    assert list(result.summary()["x"]) == [result.best.point.x] == ["0.01"]


def test_a_second_tuning_that_would_do_nothing_is_refused_and_changes_nothing():
    first = run(plan_tuning("small", "ease", 1e-6, name="twice"))
    for budget in 1e-6, 1e-7:
        with pytest.raises(KgexplainError, match=r"has run already.*A longer budget"):
            run(plan_tuning("small", "ease", budget, name="twice"))
    with pytest.raises(KgexplainError, match="with other settings"):
        run(plan_study("small", models=["ease"], seeds=1, name="twice"))
    assert run("twice").to_dict() == first.to_dict()


def test_tuning_starts_from_the_defaults_stops_in_time_and_can_go_on(ran):
    result = run(plan_tuning("small", "mkr", 1e-6, settings=QUICK))
    assert result.complete and [t.point.series for t in ran] == ["defaults"]
    assert len(result.study.points) > 50 and {p.settings["epochs"] for p in result.study.points} == {2}
    assert len(run(result.study.name).finished) == 1

    longer = run(plan_tuning("small", "mkr", 1e6, grid={"dim": [4, 8, 64]}, settings=QUICK))
    assert longer.complete and len(ran) == len(longer.finished) == 3  # 64 is the default
    assert list(summary_table(longer)) == ["validation ndcg@20", "settings"]
    assert max(study_chart(longer).data[0].y) == longer.outcomes[longer.best.key].validation


def test_a_trial_past_its_deadline_is_dropped(small):
    assert trial.run_trial(small, (by_dim(4).trials[0], 0.0)) is None


@pytest.mark.parametrize("model", ["kgin-grounded", "kgin", "mkr", "ease", "popular"])
def test_every_model_can_be_tuned(model):
    assert plan_tuning("small", model, 10).points[0].series == "defaults"


def test_less_training_data_leaves_the_click_protocols_test_pairs_alone(small):
    study = plan_study("small", "mkr-sparsity", settings={"protocol": "ctr"}, seeds=1)
    whole, half, tenth = (ClickProtocol(trial._thinned(small, t), 0) for t in study.trials[:3])
    for part in "users", "items", "labels", "split":
        np.testing.assert_array_equal(getattr(whole, part), getattr(tenth, part))
    assert half.data.train.nnz / whole.data.train.nnz == pytest.approx(0.5, abs=0.05)
    assert (tenth.data.train > half.data.train).nnz == (half.data.train > whole.data.train).nnz == 0


def test_the_graph_task_is_measured_on_triples_that_it_never_saw(monkeypatch):
    seen, measured, graph_loss, graph_rmse = set(), set(), MKR.graph_loss, MKR.graph_rmse
    monkeypatch.setattr(
        MKR, "graph_loss", lambda m, rows, bad: seen.update(map(tuple, rows)) or graph_loss(m, rows, bad)
    )
    monkeypatch.setattr(
        MKR, "graph_rmse", lambda m, rows: measured.update(map(tuple, rows)) or graph_rmse(m, rows)
    )
    result = run(plan_study("small", "mkr-graph-task", settings={"epochs": 10}, seeds=1))
    assert seen and measured and not seen & measured
    assert result.trials["tail_auc"].min() > 0.7 and result.best is None
    with pytest.raises(KgexplainError, match="no finished trial on the whole data"):
        keep_best(result.study.name, "best")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a ready-made study"),
        ({"ready": "mkr-size"}, "no ready-made study 'mkr-size'"),
        ({"ready": "mkr-dim", "models": ["kgin"]}, "chooses its own models"),
        ({"ready": "mkr-dim", "settings": {"dim": 8}}, "cannot also be set"),
        ({"ready": "mkr-dim", "name": "../out"}, "cannot name a study"),
        ({"ready": "mkr-dim", "seeds": 10**6}, "at most 5,000"),
        ({"models": ["mkr"], "grid": {"hops": [1]}}, "has a setting 'hops'"),
        ({"models": ["mkr"], "grid": {"dim": [8, "many"]}}, "dim='many' is not allowed"),
        ({"models": ["mkr"], "grid": {"dim": []}}, "no values for dim"),
        ({"models": ["mkr"], "grid": {"train_share": [50]}}, "from 0 to 1"),
        ({"models": ["mkr"], "grid": {"protocol": ["ctr", "ranking"]}}, "one study for each"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(options, message):
    with pytest.raises(KgexplainError, match=message):
        plan_study("small", **options)


def test_a_damaged_study_is_refused_by_name_and_the_others_load():
    run(by_dim(4, seeds=1))
    store.study_path("cut").write_bytes(store.study_path("small-mkr-dim").read_bytes()[:20_000])
    with pytest.raises(KgexplainError, match="'cut' cannot be read"):
        load_study("cut")
    assert [result.study.name for result in store.list_studies()] == ["small-mkr-dim"]
    kgexplain.delete_study("cut")
    assert store.study_names() == ["small-mkr-dim"]


def test_the_commands(tmp_path):
    line = "study run small --model ease --grid l2=1,100 --seeds 2 --workers 1 --name ridge --keep best"
    printed = command_json(*line.split())
    assert [row["x"] for row in printed["summary"]] == ["1", "100"] and len(printed["trials"]) == 4
    assert kgexplain.load_run("best").info.config == printed["best"]["settings"]

    shown = command("study", "show", "ridge", "--metric", "recall@20", "--chart", tmp_path / "chart.html")
    assert "change from l2 = 1" in shown.stdout and "recall@20" in (tmp_path / "chart.html").read_text()
    assert command_json("study", "list") == [{"name": "ridge", "dataset": "small", "complete": True}]
    assert command("study", "delete", "ridge", input="n\n").returncode != 0
    assert command("study", "delete", "ridge", "--yes").returncode == 0
    missing = command("study", "show", "ridge")
    assert (missing.returncode, "There is no study 'ridge'" in missing.stderr) == (2, True)
