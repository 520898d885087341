"""Real servers and Chromium for the dashboard's tests.

    def test_something(dashboard):                  # the shared demo server: do not change its workspace
        view = dashboard.open("explain", user="Viewer 001")
        view.tab("What if")                         # each action waits until the page has finished
        assert "exact" in view.text

    def test_writing(start_dashboard, demo_copy):   # a server of its own, on this test's workspace
        view = start_dashboard(read_only=True).open("train")

The demo workspace has the dataset `demo` and the runs `demo-kgin-grounded`, `demo-kgin`, `demo-mkr`,
`demo-ease` and `demo-popular`. `View` and `Server` are in tests/driving.py. A test fails if a page shows a
traceback, throws in JavaScript or requests anything from another host.
"""

import fcntl
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from driving import CHECKOUT, Dashboard, Server, chromium

import kgexplain


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def demo_server(browser, demo_home):
    with Server(demo_home) as server:
        yield server


@pytest.fixture
def dashboard(browser, demo_server):
    with Dashboard(browser, demo_server) as opened:
        yield opened


@pytest.fixture
def start_dashboard(browser, workspace, request):
    """Start a cold server on this test's workspace. Takes the options of `Server`."""

    def start(**options):
        server = Server(workspace, **options)
        request.addfinalizer(server.stop)
        opened = Dashboard(browser, server)
        request.addfinalizer(opened.close)
        return opened

    return start


@pytest.fixture
def held_jobs(tmp_path):
    """The jobs of a server with this `env` wait for `release()`, so that a test can see them running."""
    script = "import fcntl, sys\nif 'jobs' in sys.orig_argv:\n    fcntl.flock(open(__file__), fcntl.LOCK_SH)"
    (gate := tmp_path / "sitecustomize.py").write_text(script)
    with gate.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield SimpleNamespace(env={"PYTHONPATH": f"{tmp_path}:{CHECKOUT}"}, release=held.close)


@pytest.fixture(scope="session")
def two_home(tmp_path_factory, demo_home, small_tables):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("two") / "home")
    rows = small_tables["interactions"]
    users = {user: f"user {number}" for number, user in enumerate(rows["user"].unique())}
    items = pd.DataFrame({"item": rows["item"].unique()}).assign(name=lambda table: "The " + table["item"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEXPLAIN_HOME", str(home))
        tables = {"interactions": rows.replace({"user": users}), "triples": small_tables["triples"]}
        kgexplain.import_dataset("shop", items=items, **tables)
        kgexplain.train("shop", "kgin-grounded", "shop-first")
        kgexplain.train("shop", "kgin", "shop-second", {"epochs": 8, "dim": 16})
        kgexplain.train("shop", "ease", "shop-ease")
    return home


@pytest.fixture(scope="session")
def two_server(browser, two_home):
    with Server(two_home) as server:
        yield server


@pytest.fixture
def two(browser, two_server, workspace, monkeypatch):
    """A shared server with the demo and a second dataset, `shop`. The library reads the same workspace."""
    monkeypatch.setenv("KGEXPLAIN_HOME", str(two_server.home))
    with Dashboard(browser, two_server) as opened:
        yield opened
