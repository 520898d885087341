"""The executor in local processes, and on a real Ray cluster of two nodes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import command
from waiting import gone, until

from kgexplain import Executor, KgexplainError, import_dataset, plan_study, run_study
from kgexplain.api.deleting import delete_study
from kgexplain.errors import TrainingError

# Ray reads this once, when it is imported. It keeps it on loopback: see ray_nodes.py.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@pytest.fixture(scope="module")
def token(tmp_path_factory):
    """Made as the manual says, in a home folder of its own."""
    pytest.importorskip("ray")
    home, line = tmp_path_factory.mktemp("user"), "ray get-auth-token --generate"
    assert line in (Path(__file__).parents[2] / "docs" / "studies.md").read_text()
    program, *arguments = line.split()
    env = os.environ | {"HOME": str(home)}
    subprocess.run(
        [Path(sys.executable).with_name(program), *arguments], env=env, capture_output=True, check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN_PATH", str(home / ".ray" / "auth_token"))
        yield


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, token):
    """The cluster's address. Its nodes have a workspace of their own, which stays empty."""
    assert not pytest.importorskip("ray._private.ray_constants").ENABLE_RAY_CLUSTER
    home = tmp_path_factory.mktemp("nodes")
    script = [sys.executable, Path(__file__).with_name("ray_nodes.py")]
    env = os.environ | {"KGEXPLAIN_HOME": str(home)}
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as nodes:
        address = nodes.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address
        sockets = [s for p in psutil.Process(nodes.pid).children(recursive=True) for s in _sockets(p)]
    assert {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end} == {
        "127.0.0.1"
    }
    assert list(home.iterdir()) == []


def _sockets(process):
    try:
        return process.net_connections()
    except psutil.Error:
        return []


@pytest.fixture(params=["local", "ray"])
def executor(request):
    return Executor(2) if request.param == "local" else Executor(ray=request.getfixturevalue("cluster"))


def test_one_worker_is_this_process():
    assert list(Executor(1).map(lambda shared, task: (shared + task, os.getpid()), 1, [1, 2])) == [
        (0, (2, os.getpid())),
        (1, (3, os.getpid())),
    ]
    assert list(Executor(2).map(max, 1, [])) == []


def test_a_worker_has_one_thread_and_unpacks_what_is_shared_once(executor):
    def work(calls, task):
        calls += 1  # in place: the array must be writable, and the same for the worker's next task
        return task * 2, os.getpid(), int(calls[0]), os.environ["NUMBA_NUM_THREADS"]

    results = dict(executor.map(work, np.zeros(1), range(8)))
    assert [results[position][0] for position in range(8)] == list(range(0, 16, 2))
    assert {threads for *_, threads in results.values()} == {"1"}
    workers = {pid for _, pid, *_ in results.values()}
    assert os.getpid() not in workers
    for worker in workers:
        counts = sorted(count for _, pid, count, _ in results.values() if pid == worker)
        assert counts == list(range(1, len(counts) + 1))


def test_an_error_arrives_as_itself(executor):
    def work(_, task):
        raise TrainingError("It diverged.")

    with pytest.raises(TrainingError) as caught:
        list(executor.map(work, None, range(3)))
    assert (type(caught.value), str(caught.value)) == (TrainingError, "It diverged.")


def test_a_killed_worker_costs_only_its_task(executor, tmp_path):
    def work(folder, task):
        with (folder / str(task)).open("a") as starts:
            starts.write("x")
        if task == 5 and (folder / "5").read_text() == "x":
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    assert sorted(executor.map(work, tmp_path, range(8))) == [(task, task) for task in range(8)]
    starts = [len((tmp_path / str(task)).read_text()) for task in range(8)]
    assert starts[5] == 2
    if executor.ray:  # a local pool also loses what its other workers were doing
        assert sum(starts) == 9


def test_workers_that_keep_dying_get_a_message():
    with pytest.raises(KgexplainError, match="Workers died 4 times"):
        list(Executor(2).map(lambda _, task: os.kill(os.getpid(), signal.SIGKILL), None, range(2)))


def test_it_works_from_a_thread():
    results = {}
    thread = threading.Thread(target=lambda: results.update(Executor(2).map(pow, 2, range(4))))
    thread.start()
    thread.join()
    assert results == {0: 1, 1: 2, 2: 4, 3: 8}


def test_a_script_needs_no_main_guard_and_its_workers_end_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, time\n"
        "from kgexplain import Executor\n"
        "def work(_, task):\n"
        "    os.write(1, f'{os.getpid()}\\n'.encode())\n"
        "    time.sleep(1000)\n"
        "list(Executor(2).map(work, None, range(2)))\n"
    )
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as driver:
        workers = [int(driver.stdout.readline()) for _ in range(2)]
        driver.kill()
    until(lambda: all(map(gone, workers)))


def test_both_nodes_work(cluster, tmp_path):
    def work(folder, task):
        import ray

        (folder / str(task)).touch()
        while len(list(folder.iterdir())) < 2:  # each node has one CPU, so the other task is elsewhere
            time.sleep(0.01)
        return ray.get_runtime_context().get_node_id()

    assert len({node for _, node in Executor(ray=cluster).map(work, tmp_path, range(2))}) == 2


def test_a_study_gives_the_same_results_everywhere(cluster, small_tables):
    import_dataset("small", **small_tables)
    study = plan_study("small", models=["kgin-grounded", "mkr"], settings={"epochs": 4, "dim": 8}, seeds=2)
    found = []
    for workers in 1, 2:
        found.append(run_study(study, Executor(workers)).to_dict()["trials"])
        delete_study(study.name)
    grid = "--model kgin-grounded --model mkr --set epochs=4 --set dim=8 --seeds 2"
    done = command("study", "run", "small", *grid.split(), "--ray", cluster, "--json")
    assert done.returncode == 0, done.stderr
    found.append(json.loads(done.stdout)["trials"])

    here, in_processes, on_ray = ([trial | {"seconds": 0} for trial in trials] for trials in found)
    assert len(here) == 4 and all(trial["ndcg@20"] > 0 for trial in here)
    assert here == in_processes == on_ray


def test_without_the_token_the_cluster_is_refused_with_a_message(cluster, small_tables, tmp_path):
    import_dataset("small", **small_tables)
    env = {key: value for key, value in os.environ.items() if "RAY_AUTH" not in key} | {"HOME": str(tmp_path)}
    done = command("study", "run", "small", "--model", "popular", "--ray", cluster, env=env)
    assert done.returncode == 2 and "token" in done.stderr and "Traceback" not in done.stderr


def test_an_address_that_does_not_answer_gets_a_message():
    pytest.importorskip("ray")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(KgexplainError, match=f"No Ray cluster answers at {address}"):
            list(Executor(ray=address).map(pow, 2, [1]))
    with pytest.raises(KgexplainError, match="is no Ray address"):
        list(Executor(ray="6379").map(pow, 2, [1]))
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def test_a_missing_extra_gets_a_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(KgexplainError, match=r"kgexplain\[ray\]"):
        list(Executor(ray="auto").map(pow, 2, [1]))


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 2, "ray": "auto"}])
def test_impossible_options_are_refused(options):
    with pytest.raises(KgexplainError, match="workers"):
        Executor(**options)
