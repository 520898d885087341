"""Defaults lose and leak nothing, also where the platform is not Linux. Windows is simulated."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import psutil
import pytest
from support import command

import kgexplain
from kgexplain import KgexplainError
from kgexplain import workspace as places
from kgexplain.analysis.table_files import table_bytes, write_table
from kgexplain.jobs import queue

FRAME = pd.DataFrame({"name, full": ["Amélie", "七人の侍"], "rank": [1, 2]})
USER = "--user", "Viewer 001"


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (("study", "show", "study", "--chart"), "orders.csv"),
        (("recommend", "demo-ease", *USER, "--out"), "orders.csv"),
        (("recommend", "demo-ease", *USER, "--out"), "orders.parquet"),
        (("explain", "demo-ease", *USER, "--item", "psycho-1960", "--out"), "index.html"),
        (("export-run", "demo-ease"), "theirs.kgrun"),
    ],
)
def test_an_output_replaces_only_what_kgexplain_wrote(demo_copy, call, tmp_path, line, name):
    if "study" in line:
        kgexplain.run_study(kgexplain.plan_study("demo", models=["popular"], seeds=1, name="study"))
    (file := tmp_path / name).write_bytes(mine := b"user,item,rank,score,name\n")
    assert "pass --replace" in call(*line, file, code=2) and file.read_bytes() == mine
    call(*line, file, "--replace")
    call(*line, file)
    file.write_bytes(edited := file.read_bytes() + b"my note")
    assert "pass --replace" in call(*line, file, code=2) and file.read_bytes() == edited

    (link := tmp_path / f"link-{name}").symlink_to(stored := kgexplain.dataset_info("demo").path)
    before = stored.read_bytes()
    assert "stored datasets" in call(*line, link, "--replace", code=2) and stored.read_bytes() == before


def test_a_table_of_the_users_own_is_kept(tmp_path):
    with duckdb.connect(path := tmp_path / "mine.duckdb") as con:
        con.execute("CREATE TABLE Recommendations AS SELECT 42")
    with pytest.raises(KgexplainError, match="did not write"):
        write_table(FRAME, path)
    write_table(FRAME, path, replace=True)
    write_table(FRAME, path)


def test_excel_is_told_that_a_csv_file_is_utf_8():
    assert table_bytes(FRAME, ".csv").decode() == '\ufeff"name, full",rank\nAmélie,1\n七人の侍,2\n'
    assert table_bytes(FRAME[:0], ".csv").decode() == '\ufeff"name, full",rank\n'


def test_duckdb_files_have_the_storage_version_of_1_0(demo_copy, tmp_path):
    kgexplain.run_study(kgexplain.plan_study("demo", models=["popular"], seeds=1))
    for file in write_table(FRAME, tmp_path / "out.duckdb"), *demo_copy.glob("*/*.duckdb"):
        assert int.from_bytes(file.read_bytes()[12:20], "little") == 64, file


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM event_idx WHERE user = 3",
        "UPDATE triple_idx SET tail = 1000000 WHERE head = 5",
        "UPDATE items SET name = 'Other' WHERE idx = 1",
        "DELETE FROM traits",
    ],
)
def test_an_edited_dataset_is_noticed_and_a_bundle_restores_it(demo_copy, call, tmp_path, edit):
    before = call("recommend", "demo-ease", *USER, "--json")
    call("export-run", "demo-ease", bundle := tmp_path / "before.kgrun")
    with duckdb.connect(kgexplain.dataset_info("demo").path) as con:
        con.execute(edit)
    for line in ("recommend", "demo-ease", *USER), ("export-run", "demo-ease", bundle), ("train", "demo"):
        assert "its tables were changed" in call(*line, code=2)
    call("import-run", bundle, "--replace")
    assert call("recommend", "demo-ease", *USER, "--json") == before


def test_a_disk_that_ignores_case_never_mixes_two_datasets(workspace, small_tables):
    kgexplain.import_dataset("shop", **small_tables)
    if not (twin := workspace / "datasets" / "Shop.current").exists():
        twin.symlink_to("shop.current")
    with pytest.raises(KgexplainError, match="cannot tell 'Shop' from the dataset 'shop'"):
        kgexplain.import_dataset("Shop", **small_tables, seed=1)


DIES_WRITING = """
import os, sys
from kgexplain import cli, workspace
def write():
    with workspace.whole_file(workspace.folder("studies") / "x") as draft:
        draft.write_text("half")
        os.kill(os.getpid(), int(sys.argv[1]))
cli.app = write
cli.main()
"""


def test_a_dead_process_leaves_no_draft_and_a_live_one_keeps_its_own(workspace, call):
    python(DIES_WRITING, str(signal.SIGTERM.value))
    assert list((workspace / "studies").iterdir()) == []
    with places.whole_file(workspace / "studies" / "y") as mine:
        mine.touch()
        python(DIES_WRITING, str(signal.SIGKILL.value))
        assert len(list((workspace / "studies").iterdir())) == 2
        call("list")
        assert list((workspace / "studies").iterdir()) == [mine]


def test_a_workspace_that_cannot_be_written_is_refused_at_once(demo_copy, call, monkeypatch):
    def refusing(original):  # permissions would not stop root
        def call_(path, *arguments, **options):
            if str(path).startswith(str(demo_copy)) and (original is not opened or arguments[0] & os.O_CREAT):
                raise OSError(errno.EROFS, os.strerror(errno.EROFS))
            return original(path, *arguments, **options)

        return call_

    opened = os.open
    for name in "open", "replace", "unlink":
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert "Read-only file system" in call("delete", "demo-mkr", "--yes", code=2)
    with pytest.raises(KgexplainError, match="Set KGEXPLAIN_HOME"):
        kgexplain.train("demo", "popular", "new", on_epoch=pytest.fail)
    assert len(call("recommend", "demo-mkr", *USER, "--json")) == 10


KERNEL = """
from ops.jit import kernel
from ops.simd import STEP
@kernel("i8", parallel=False)
def step(x):
    return x + STEP
print(step(1))
"""


def test_kernels_follow_their_shared_code_and_need_no_cache(tmp_path):
    (ops := tmp_path / "ops").mkdir()
    (tmp_path / "torch.py").touch()  # slow to import, and not needed here
    shutil.copy(Path(kgexplain.__file__).parent / "ops" / "jit.py", ops)
    (tmp_path / "mine.py").write_text(KERNEL)
    for step in 1, 20:
        (ops / "simd.py").write_text(f"STEP = {step}")
        assert python("import mine", cwd=tmp_path).stdout == f"{1 + step}\n"
    assert list(tmp_path.glob("__pycache__/*.nbi"))

    shutil.rmtree(tmp_path / "__pycache__")
    (blocked := tmp_path / "__pycache__").touch()  # no folder can be made at or under a file
    env = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert python("import mine", cwd=tmp_path, env=env).stdout == "21\n"


def test_on_windows_a_file_that_a_reader_holds_is_replaced_a_moment_later(tmp_path, monkeypatch):
    refusals, replace = iter(range(3)), os.replace

    def as_windows(*paths):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_windows)
    monkeypatch.setattr(places, "WINDOWS", True)
    with places.whole_file(tmp_path / "progress.json") as draft:
        draft.write_text("new")
    assert (tmp_path / "progress.json").read_text() == "new"
    for name in "NUL", "aux.v2":
        with pytest.raises(KgexplainError, match="device"):
            places.check_name(name, "run")
    assert all(places.check_name(name, "run") for name in ("console", "बिक्री", "สินค้า"))


def test_on_windows_a_job_is_started_apart_from_the_console(monkeypatch):
    asked = {}
    monkeypatch.setattr(
        subprocess, "Popen", lambda line, **options: asked.update(options) or psutil.Process()
    )
    monkeypatch.setattr(psutil.Process, "nice", lambda *_: None)
    monkeypatch.setattr(psutil.Process, "wait", lambda *_: None)
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x8000000, raising=False)
    monkeypatch.setattr(places, "WINDOWS", True)
    queue.start_job("demo", "demo", {})
    assert asked["creationflags"] == 0x8000200 and "process_group" not in asked


def test_redirected_output_is_utf_8_whatever_the_code_page():
    done = command("why-not", "--help", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "W,W,…" in done.stdout
    assert "no dataset 'α'" in command("info", "α", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stderr
