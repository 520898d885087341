"""Jobs are real processes here, and are really killed."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from support import command, command_json
from waiting import gone, until

import kgexplain
from kgexplain import KgexplainError
from kgexplain.api import background
from kgexplain.api.worker import work
from kgexplain.data.importing.reading.sources import TableIn
from kgexplain.jobs import queue
from kgexplain.models.histories import Histories
from kgexplain.runs import store as run_store
from kgexplain.training.studies.running import register_study
from kgexplain.training.studies.store import study_names

ENDLESS = {"dim": 8, "epochs": 10**6, "patience": 10**6}


@pytest.fixture(autouse=True)
def imported(workspace, small_tables):
    kgexplain.import_dataset("small", **small_tables)
    yield
    for job in queue.list_jobs():
        queue.cancel_job(job.id)


def pid_of(job):
    return json.loads((job.folder / "job.json").read_text())["pid"]


def ended(job):
    until(lambda: queue.load_job(job.id).state != "running")
    return queue.load_job(job.id)


def kill(job):
    psutil.Process(pid_of(job)).kill()
    return ended(job)


def scores(name):
    run = kgexplain.load_run(name)
    return run.model.scores(Histories.stored(run.data, np.arange(len(run.data.users))))


def test_a_crashed_job_resumes_to_the_same_scores():
    kgexplain.train("small", "ease", "earlier")
    before = scores("earlier")
    job = background.start_training("small", "kgin", "long", ENDLESS, seed=3)
    assert psutil.Process(pid_of(job)).nice() == 19
    until((job.folder / "checkpoint.safetensors").exists)
    crashed = kill(job)
    assert crashed.state == "interrupted" and crashed.curve
    assert ([info.name for info in run_store.list_runs()], run_store.survey()[1]) == (["earlier"], {})
    np.testing.assert_array_equal(scores("earlier"), before)

    # However far it came, give it an end a little further on.
    request = json.loads((job.folder / "job.json").read_text())
    request["arguments"]["config"]["epochs"] = epochs = len(crashed.curve) + 5
    (job.folder / "job.json").write_text(json.dumps(request))
    assert command_json("jobs", "resume", job.id)["state"] == "running"  # and outlives that command
    done = ended(job)
    assert done.state == "done", done.message
    assert done.curve[0] == crashed.curve[0]  # with its time: the first epoch did not run again
    assert done.curve == run_store.run_info("long").history
    assert not (job.folder / "checkpoint.safetensors").exists()

    kgexplain.train("small", "kgin", "unbroken", ENDLESS | {"epochs": epochs}, seed=3)
    np.testing.assert_array_equal(scores("long"), scores("unbroken"))


def test_a_job_is_found_cancelled_and_removed_from_another_process():
    job = background.start_training("small", "mkr", settings=ENDLESS)
    assert [(found["id"], found["name"], found["state"]) for found in command_json("jobs")] == [
        (job.id, "small-mkr", "running")
    ]
    assert run_store.free_name("small-mkr") == "small-mkr-2"
    with pytest.raises(KgexplainError, match="already working on the run 'small-mkr'"):
        background.start_training("small", "ease", "small-mkr")
    assert background.start_training("small", "mkr", settings=ENDLESS).id == job.id  # a double click
    for refused in queue.remove_job, queue.resume_job:
        with pytest.raises(KgexplainError, match="is running"):
            refused(job.id)

    assert command_json("jobs", "cancel", job.id)["state"] == "cancelled"
    until(lambda: gone(pid_of(job)))
    assert command("jobs", "remove", job.id).returncode == 0
    assert (queue.list_jobs(), run_store.list_runs(), job.folder.exists()) == ([], [], False)


def test_a_job_that_diverges_says_so():
    job = background.start_training("small", "kgin", settings={"learning_rate": 1e6})
    kill(job)
    work(job.id)
    assert (failed := queue.load_job(job.id)).state == "failed"
    assert "Lower learning_rate" in failed.message and not failed.resumable


def test_a_job_speaks_only_of_its_own_run():
    job = background.start_training("small", "ease", "mine")
    assert kill(job).resumable
    kgexplain.train("small", "popular", "mine")
    assert not queue.load_job(job.id).resumable
    kgexplain.delete_run("mine")
    work(job.id)
    assert (done := queue.load_job(job.id)).made and done.message.startswith("Saved")
    for change in (
        lambda: kgexplain.train("small", "popular", "mine", replace=True),
        lambda: kgexplain.delete_run("mine"),
    ):
        change()
        assert not (done := queue.load_job(job.id)).made and "deleted or replaced" in done.message


def test_an_import_job_has_its_own_copy_of_the_files_until_it_ends(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "shop.xlsx") as writer:
        pd.DataFrame({"user": [*"aab"], "item": [*"xyx"]}).to_excel(writer, sheet_name="a#b", index=False)
    job = background.start_import("shop", {"interactions": TableIn(book, "a#b"), "columns": {"user": "user"}})
    book.unlink()
    assert (done := ended(job)).state == "done", done.message
    assert kgexplain.dataset_info("shop").counts["interactions"] == 3
    assert not list(job.folder.rglob("*.xlsx"))


def test_audits_and_baselines_are_jobs_that_go_with_their_run():
    infos = [kgexplain.train("small", "kgin", name, {"dim": 8, "epochs": 1}).info for name in "ab"]
    audit, baselines = background.start_audit(infos[0]), background.start_baselines(infos)
    assert kill(audit).resumable and kill(baselines).resumable
    assert background.start_baselines(infos[::-1]).id == baselines.id
    work(baselines.id)
    assert len(list(run_store.baselines_folder().iterdir())) == 2
    assert {job.id for job in kgexplain.delete_run("a").jobs} == {audit.id, baselines.id}
    kgexplain.delete_run("b")
    assert (queue.list_jobs(), list(run_store.baselines_folder().iterdir())) == ([], [])


def test_a_dataset_goes_with_its_runs_studies_and_running_jobs(small_tables):
    kgexplain.import_dataset("other", **small_tables, seed=1)
    for name in "small", "other":
        kgexplain.train(name, "popular", name)
        register_study(kgexplain.plan_study(name, models=["ease"], name=name))
    pid = pid_of(background.start_training("small", "mkr", "long", ENDLESS))
    said = "the dataset 'small', the run 'small', the study 'small' and the running job on the run 'long'"
    assert str(kgexplain.delete_dataset("small", dry_run=True)) == said and not gone(pid)
    assert str(kgexplain.delete_dataset("small")) == said and gone(pid)
    assert (run_store.run_names(), study_names(), queue.list_jobs()) == (["other"], ["other"], [])


def test_a_dataset_deleted_during_training_leaves_no_run():
    with pytest.raises(KgexplainError, match="not saved: its dataset 'small' is no longer there"):
        kgexplain.train("small", "popular", "late", on_epoch=lambda _: kgexplain.delete_dataset("small"))
    assert run_store.survey() == ([], {})


def test_trainings_at_once_never_share_a_name(call):
    with run_store.reserving(None, "small-popular") as first:
        assert first == "small-popular"
        assert call("train", "small", "--model", "popular", "--json")["run"] == "small-popular-2"
        assert "is being trained" in call("train", "small", "--name", first, code=2)
    assert run_store.free_name("small-popular") == "small-popular"


def test_a_job_keeps_to_the_data_that_it_started_on(small, small_tables):
    job = background.start_training("small", "popular", "old")
    kill(job)
    kgexplain.import_dataset("small", **small_tables, seed=9)
    work(job.id)
    assert (
        run_store.run_info("old").fingerprint
        == small.fingerprint
        != kgexplain.dataset_info("small").fingerprint
    )


def test_a_process_that_took_over_the_number_is_left_alone():
    job = background.start_training("small", "mkr", settings=ENDLESS)
    kill(job)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        request = json.loads((job.folder / "job.json").read_text())
        (job.folder / "job.json").write_text(json.dumps(request | {"pid": stranger.pid, "born": 1.0}))
        assert queue.cancel_job(job.id).state == "interrupted"
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nowhere", "mkr"), "no dataset 'nowhere'"),
        (("small", "mkr", "../out"), "cannot name a run"),
        (("small", "mkr", "fine", {"dim": 0}), "dim=0 is not allowed"),
    ],
)
def test_a_mistake_is_refused_before_any_process_starts(arguments, message):
    with pytest.raises(KgexplainError, match=message):
        background.start_training(*arguments)
    assert queue.list_jobs() == []


def test_unknown_and_damaged_jobs_get_a_message(workspace):
    (folder := workspace / "jobs" / "0123abcd").mkdir(parents=True)
    (folder / "job.json").write_text('{"kind": "tr')
    assert queue.list_jobs() == []
    for id_ in "0123abcd", "../datasets":
        done = command("jobs", "cancel", id_)
        assert (done.returncode, "There is no job" in done.stderr) == (2, True)


# Runs `train` again and again in forks, and kills each one step of writing later than the one before.
KILL_AT_EVERY_STEP = """
import itertools, os, signal, sys
os.environ["NUMBA_THREADING_LAYER"] = "workqueue"  # OpenMP refuses to work after a fork
import kgexplain
from kgexplain.cli import main
from kgexplain.runs import store as run_store

def die_at(step):
    events = itertools.count()
    def hook(event, arguments):
        if event in ("open", "os.mkdir", "os.rename", "os.remove") and "checkpoints" in str(arguments[0]):
            if next(events) == step:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)

def fork(action):
    if (pid := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        except SystemExit as end:
            os._exit(end.code or 0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

def check():
    assert not run_store.survey()[1]
    assert "earlier" in (names := [info.name for info in run_store.list_runs()])
    for name in names:
        assert kgexplain.load_run(name).lists.size

kgexplain.train  # imports PyTorch, once for all forks
sys.argv[1:] = ["train", "small", "--model", "popular", "--replace", "--name", sys.argv[1]]
for step in itertools.count():
    code = fork(lambda: (die_at(step), main()))
    assert code in (0, -signal.SIGKILL) and fork(check) == 0, step
    if code == 0:
        print(f"kills: {step}")
        break
"""


@pytest.mark.parametrize("name", ["new", "earlier"])
def test_train_killed_at_any_step_of_saving_leaves_only_whole_runs(name, workspace):
    kgexplain.train("small", "ease", "earlier")
    done = subprocess.run([sys.executable, "-c", KILL_AT_EVERY_STEP, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.rpartition("kills: ")[2]) >= 8
    assert run_store.run_info(name).model == "popular"
    assert not list(workspace.rglob("*.draft*"))
