"""Saved runs: whole or absent, refused by name when damaged, and readable by every later release."""

import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from kgexplain import KgexplainError, import_dataset, list_runs, load_run, train
from kgexplain.runs import store as run_store

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1"


@pytest.fixture
def saved(small_tables):
    import_dataset("small", **small_tables)
    return train("small", "ease", "good")


def edit_description(folder, **changes):
    (folder / "run.json").write_text(json.dumps(json.loads((folder / "run.json").read_text()) | changes))


def truncate(file):
    file.write_bytes(file.read_bytes()[:200])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: truncate(next(folder.glob("*.safetensors"))), "cut short"),
        (lambda folder: next(folder.glob("*.safetensors")).unlink(), "weights file is missing"),
        (lambda folder: truncate(folder / "run.json"), "damaged"),
        (lambda folder: (folder / "run.json").write_text("[1]"), "did not write it"),
        (lambda folder: (folder / "run.json").unlink(), "missing"),
        (lambda folder: edit_description(folder, format=99), "format 99"),
        (lambda folder: edit_description(folder, model="kgin"), "do not match"),
        (lambda folder: edit_description(folder, fingerprint="0" * 16), "is gone"),
    ],
)
def test_a_damaged_run_is_refused_by_name_and_the_others_load(saved, damage, message):
    damage(shutil.copytree(saved.info.folder, saved.info.folder.with_name("bad")))
    with pytest.raises(KgexplainError, match=f"'bad'.*{message}"):
        load_run("bad")
    assert "good" in [info.name for info in list_runs()]
    assert load_run("good").metrics == saved.metrics


def test_a_run_is_overwritten_only_on_request(saved):
    with pytest.raises(KgexplainError, match="already"):
        train("small", "popular", "good")
    assert load_run("good").info.model == "ease"
    train("small", "popular", "good", replace=True)
    assert load_run("good").info.model == "popular"
    assert len(list(saved.info.folder.iterdir())) == 2
    assert run_store.free_name("good") == "good-2"


@pytest.mark.parametrize("name", ["../out", "a/b", "/tmp/x", ".hidden", "", "a\\b"])
def test_a_name_cannot_leave_the_workspace(saved, name):
    with pytest.raises(KgexplainError, match="cannot name a run"):
        train("small", "popular", name)


def test_importing_the_name_again_leaves_old_runs_right(saved, small_tables):
    before = saved.recommend_all()
    import_dataset("small", interactions=small_tables["interactions"][::2], triples=small_tables["triples"])
    assert load_run("good").recommend_all().equals(before)


@pytest.mark.parametrize("name", ["good", "new"])
def test_a_full_disk_loses_nothing(saved, name, monkeypatch):
    def fill(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(KgexplainError, match="No space left"):
        train("small", "popular", name, replace=True)
    assert [info.name for info in list_runs()] == ["good"] and not run_store.survey()[1]
    assert load_run("good").info.model == "ease"


def test_two_writers_to_one_name_leave_one_whole_run(saved):
    rivals = [
        replace(run, info=replace(run.info, name="shared")) for run in (saved, train("small", "popular"))
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: run.save(overwrite=True), rivals * 6))
    loaded = load_run("shared")
    assert loaded.evaluate() == loaded.metrics


@pytest.mark.parametrize("model", ["kgin-grounded", "kgin", "mkr", "ease", "popular"])
def test_format_1_runs_open_whole(workspace, model):
    shutil.copytree(FORMAT_1, workspace)
    run, expected = load_run(model).backtest, json.loads((FORMAT_1 / "scores.json").read_text())[model]
    listed = run.recommend(expected["user"], 5)
    assert dict(zip(listed["item"], listed["score"], strict=True)) == pytest.approx(
        expected["scores"], abs=1e-5
    )
    assert run.evaluate() == pytest.approx(run.metrics, abs=1e-6)
    parts = run.explain(expected["user"], listed["item"][0]).parts
    assert sum(part.value for part in parts) == pytest.approx(listed["score"][0], abs=1e-5)
    today = run.today.recommendations_with_reasons(5)
    assert not (run.data.seen + run.data.test)[
        run.data.users.indexes(today["user"]), run.data.items.indexes(today["item"])
    ].any()
