import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from kgexplain.data import store
from kgexplain.data.importing.pipeline import import_dataset
from kgexplain.errors import KgexplainError, NotFoundError

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1" / "datasets"


@pytest.fixture
def sample(workspace):
    shutil.copytree(FORMAT_1, workspace / "datasets")
    return store.dataset_info("sample")


def users(count):
    return pd.DataFrame({"user": range(count), "item": "tea"})


def edited(path, target, statement):
    shutil.copyfile(path, target)
    with duckdb.connect(target) as con:
        con.execute(statement)
    return target


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def test_a_stored_dataset_of_format_1_opens_whole(sample, workspace):
    data = store.load_dataset("sample")
    counts = {"users": 30, "items": 25, "interactions": 300, "entities": 37, "relations": 3, "triples": 75}
    assert data.counts == sample.counts == counts
    assert np.bincount(data.split).tolist() == list(sample.splits.values()) == [240, 30, 30]
    assert (data.items.name("b7"), data.entities.name("b7")) == ("Book 7", "Book 7")
    assert data.relations.name("written_by") == "written by"
    assert data.notes == {"about": "Made-up readers and books."}
    assert (np.diff(data.user * 25 + data.item) > 0).all()
    arrays = data.user, data.item, data.split, data.timestamp, data.triples, data.links
    assert [str(array.dtype) for array in arrays] == ["int32", "int32", "int8", "float64", "int32", "int32"]
    assert all(array.flags.c_contiguous and array.flags.writeable for array in arrays)
    assert (data.items.ids[data.links[:, 0]] == data.entities.ids[data.links[:, 1]]).all()
    assert "300 read = 300 kept" in str(sample.report)
    with duckdb.connect(sample.path, read_only=True) as analyst:
        facts = analyst.execute(
            "SELECT relation, tail FROM triples WHERE head = 'b7' ORDER BY ALL"
        ).fetchall()
        assert facts == [("genre", "Genre 3"), ("published_in", "City 1"), ("written_by", "Author 1")]
        assert store.adopt_dataset_file(sample.path, "copy").fingerprint == sample.fingerprint


def test_a_dataset_needs_no_graph_and_no_times():
    import_dataset("bare", interactions=users(1))
    data = store.load_dataset("bare")
    assert (data.triples.shape, data.links.shape, data.timestamp, data.train.nnz) == ((0, 3), (0, 2), None, 1)


def test_importing_a_name_again_keeps_the_older_version():
    first, second = (import_dataset("shop", interactions=users(count)).fingerprint for count in (2, 3))
    assert len(store.load_dataset("shop").users) == 3
    assert len(store.load_dataset("shop", first).users) == 2
    assert import_dataset("shop.v2", interactions=users(3)).fingerprint == second
    store.delete_dataset("shop")
    assert [info.name for info in store.list_datasets()] == ["shop.v2"]
    with pytest.raises(NotFoundError, match=r"no dataset 'shop'.*shop\.v2"):
        store.load_dataset("shop", first)


def test_unreadable_files_are_refused_by_name_and_the_others_load(sample):
    def beside(name):
        return sample.path.with_name(f"{name}-{sample.fingerprint}.duckdb")

    beside("cut").write_bytes(sample.path.read_bytes()[:-100])
    sample.path.with_name("junk.duckdb").write_text("user,item\n")
    edited(sample.path, beside("foreign"), "DROP TABLE meta")
    edited(sample.path, beside("newer"), "UPDATE meta SET value = '99' WHERE key = 'format'")
    assert [info.name for info in store.list_datasets()] == ["sample"]
    broken = store.survey()[1]
    assert list(broken) == ["cut", "foreign", "junk", "newer"]
    assert all(repr(name) in message for name, message in broken.items())
    with pytest.raises(KgexplainError, match="'newer' has format 99"):
        store.load_dataset("newer")
    store.delete_dataset("junk")
    assert "junk" not in store.survey()[1]


def test_an_adopted_file_is_checked_and_does_not_displace_the_current_version(sample, tmp_path):
    import_dataset("shop", interactions=users(2))
    store.adopt_dataset_file(sample.path, "shop")
    assert store.dataset_info("shop").counts["users"] == 2
    assert store.load_dataset("shop", sample.fingerprint).counts == sample.counts
    for change in ("UPDATE triple_idx SET tail = 99", "UPDATE items SET name = 'x'"):
        with pytest.raises(KgexplainError, match="changed after it was written"):
            store.adopt_dataset_file(edited(sample.path, tmp_path / "sent.duckdb", change), "sent")


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "a/b", ".hidden", "", "*"])
def test_names_cannot_leave_the_workspace(name):
    for action in (
        store.load_dataset,
        store.delete_dataset,
        lambda n: import_dataset(n, interactions=users(1)),
    ):
        with pytest.raises(KgexplainError, match="cannot name a dataset"):
            action(name)


def test_two_writers_and_an_open_reader_do_not_disturb_each_other(sample):
    with store.open_file(sample.path, "sample") as reader, ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda count: import_dataset("sample", interactions=users(count)), (2, 3)))
        assert reader.execute("SELECT count(*) FROM users").fetchall() == [(30,)]
    assert [len(store.load_dataset("sample", report.fingerprint).users) for report in reports] == [2, 3]
    assert store.dataset_info("sample").fingerprint in {report.fingerprint for report in reports}


def test_an_import_killed_while_saving_leaves_the_earlier_data(sample, write, workspace):
    killed = """if True:
        import os, shutil, sys
        from kgexplain.data.importing.pipeline import import_dataset
        shutil.copyfile = lambda source, to: (to.write_bytes(source.read_bytes()[:20000]), os._exit(9))
        import_dataset("sample", interactions=sys.argv[1])"""
    assert python(killed, write("orders.csv", "user,item\na,b\n")).returncode == 9
    assert store.survey() == ([sample], {})
    leftovers = list(workspace.glob("datasets/.*"))
    assert len(leftovers) == 2
    for path in leftovers:
        os.utime(path, (0, 0))
    import_dataset("next", interactions=users(1))
    assert not list(workspace.glob("datasets/.*"))


def test_a_full_disk_is_a_message_and_changes_nothing(sample, workspace, monkeypatch):
    resource = pytest.importorskip("resource")
    before, usual = set(workspace.rglob("*")), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:  # DuckDB's own writes fail
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, usual[1]))
        with pytest.raises(KgexplainError, match="Could not write"):
            import_dataset("sample", interactions=users(2))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(KgexplainError, match="No space left"):
        import_dataset("sample", interactions=users(2))
    assert (set(workspace.rglob("*")), store.list_datasets()) == (before, [sample])


def test_listing_imports_no_heavy_library(sample):
    listing = """if True:
        import sys
        from kgexplain.data.store import list_datasets
        heavy = {"numpy", "pandas", "pyarrow", "scipy", "pydantic"}
        print(list_datasets()[0].name, *heavy & set(sys.modules))"""
    assert python(listing).stdout.split() == ["sample"]
