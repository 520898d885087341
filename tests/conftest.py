import io
import json
import shutil
import sys

import pytest
from support import dataset_of

import kgexplain
from kgexplain.cli import main
from kgexplain.data.sources.simulate import random_facts, simulate_users

QUICK = {"epochs": 12, "dim": 16}
DEMO_RUNS = {
    "kgin-grounded": {},
    "kgin": {"epochs": 5},
    "mkr": {"epochs": 15},
    "ease": {},
    "popular": {},
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test gets an empty workspace of its own."""
    home = tmp_path / "workspace"
    monkeypatch.setenv("KGEXPLAIN_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def small_tables():
    """Arguments for `import_dataset`: 150 simulated users, 120 items, two motives and a decoy."""
    facts = random_facts(120, {"director": (20, 1), "genre": (10, 2), "colour": (5, 1)}, skew=0.4, seed=1)
    interactions, planted = simulate_users(
        facts, ["director", "genre"], users=150, history=(12, 24), favourites=(1, 2), seed=1
    )
    return {"interactions": interactions[["user", "item"]], "triples": facts, "notes": {"planted": planted}}


@pytest.fixture(scope="session")
def small(small_tables):
    """That dataset, named "small", in memory only. Importing `small_tables` gives the same fingerprint."""
    return dataset_of(name="small", **small_tables)


@pytest.fixture(scope="session")
def runs(small):
    """The backtest of an unsaved run of each model on `small`, by model name."""
    from kgexplain import train
    from kgexplain.models import MODELS

    return {
        name: train(
            small, name, settings={key: QUICK[key] for key in QUICK if key in model.config_type.model_fields}
        ).backtest
        for name, model in MODELS.items()
    }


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


@pytest.fixture
def call(capsys, monkeypatch):
    """Run a command in this process. Returns its JSON or text, or its message if it is to fail."""

    def run(*arguments, code=0, answer=""):
        monkeypatch.setattr(sys, "argv", ["kgexplain", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else json.loads(printed.out) if "--json" in arguments else printed.out

    return run
