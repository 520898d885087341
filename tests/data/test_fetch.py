import hashlib
from contextlib import ExitStack
from dataclasses import replace

import pytest
from samples import serving

from kgexplain.data.sources import fetch as public
from kgexplain.data.store import list_datasets, load_dataset
from kgexplain.errors import KgexplainError

NAME = "movielens-100k"
FILES = {
    "ml-100k.inter": "user\titem\trating\ttimestamp\n1\t1\t5\t9\n1\t2\t4\t8\n2\t3\t1\t7\n",
    "ml-100k.item": "item\ttitle\tyear\tclass\n1\tFirst\t1995\tA\n2\tSecond\tV\tB\n3\tThird\t1990\tC\n",
    "auxiliary.txt": "\ufeffid:1|genre:Drama,War|director: Ann Lee|Actors:N/A,\n"
    "id:2:genre:War|actors:Bo: Jr\n",
}


@pytest.fixture
def server(write, tmp_path, monkeypatch):
    """Made-up files in the form of the real ones, served on loopback as the only public dataset."""
    sums = {name: hashlib.sha256(write(f"site/{name}", text).read_bytes()) for name, text in FILES.items()}
    with ExitStack() as server:
        address = server.enter_context(serving(tmp_path / "site"))
        files = {f"{address}/{name}": digest.hexdigest() for name, digest in sums.items()}
        monkeypatch.setattr(public, "SOURCES", {NAME: replace(public.SOURCES[NAME], files=files)})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def test_fetch_downloads_once_and_imports_with_credit(server):
    steps = []
    report = public.fetch(NAME, progress=lambda done, _: steps.append(done))
    assert steps == sorted(steps) and steps[-1] == 1
    data = load_dataset(NAME)
    assert data.entities.names.tolist() == ["First (1995)", "Second", "Ann Lee", "Bo: Jr", "Drama", "War"]
    assert (data.counts["interactions"], data.counts["triples"]) == (2, 5)
    assert "GroupLens" in data.notes["credit"] and data.notes["terms"]
    server.close()
    assert public.fetch(NAME).fingerprint == report.fingerprint


def test_offline_the_message_points_to_a_folder_and_that_works(server, tmp_path):
    server.close()
    with pytest.raises(KgexplainError, match=r"(?s)offline.*auxiliary\.txt.*from_folder="):
        public.fetch(NAME)
    with pytest.raises(KgexplainError, match=r"no ml-100k\.inter in"):
        public.fetch(NAME, tmp_path)
    assert public.fetch(NAME, tmp_path / "site").counts["items"] == 2


def test_a_changed_or_missing_file_imports_nothing(server, write, workspace):
    changed = write("site/ml-100k.item", "something else")
    with pytest.raises(KgexplainError, match=r"ml-100k\.item .* not the expected file"):
        public.fetch(NAME)
    changed.unlink()
    with pytest.raises(KgexplainError, match="answered 404"):
        public.fetch(NAME)
    assert not list_datasets()
    assert [path.name for path in workspace.glob("downloads/*/*")] == ["ml-100k.inter"]
