import pytest
from support import dataset_of

from kgexplain.data.simulate import random_facts, simulate_users

QUICK = {"epochs": 12, "dim": 16}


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
    """An unsaved run of each model on `small`, by model name."""
    from kgexplain.api import train
    from kgexplain.models import MODELS

    baselines = ("ease", "popular")
    return {model: train(small, model, settings={} if model in baselines else QUICK) for model in MODELS}
