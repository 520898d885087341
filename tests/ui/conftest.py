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

import shutil

import pytest
from driving import Dashboard, Server, chromium

import kgexplain

DEMO_RUNS = {
    "kgin-grounded": {"epochs": 5},
    "kgin": {"epochs": 5},
    "mkr": {"epochs": 15},
    "ease": {},
    "popular": {},
}


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo-home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEXPLAIN_HOME", str(home))
        kgexplain.build_demo()
        for model, settings in DEMO_RUNS.items():
            kgexplain.train("demo", model, f"demo-{model}", settings)
    return home


@pytest.fixture
def demo_copy(demo_home, workspace):
    """This test's workspace, filled with the demo and its runs."""
    return shutil.copytree(demo_home, workspace, dirs_exist_ok=True)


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
