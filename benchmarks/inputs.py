"""The datasets and runs that the benchmarks use. Each is made once, in the benchmark's workspace.

As in RecBole and the papers, every rating counts as a positive, so the rating column is left out, and a
dataset without a split of its own gets a random one.
"""

from pathlib import Path
from typing import Any

from benchmarks.harness import isolated

# users, items, interactions, entities, triples, relations
GENERATED = {
    "amazon-size": (70_679, 24_915, 850_000, 88_572, 2_560_000, 39),
    "ml1m-size": (6_040, 2_983, 932_293, 13_000, 205_521, 10),
    "ml1m-size-x10": (60_400, 29_830, 9_322_930, 130_000, 2_055_210, 10),
    "million-users": (1_000_000, 2_000, 5_000_000, 5_000, 30_000, 5),
}

folders: dict[str, Path] = {}  # where the command line says that a real dataset is


def dataset(name: str) -> str:
    """Import, generate or download the dataset if it is not there yet, and return its name."""
    from kgexplain.data.store import list_datasets

    if name == "ml1m" and name not in folders:
        name = "ml1m-size"  # there is no public copy to fetch
    if name not in [info.name for info in list_datasets()]:
        isolated(_make, name, folders.get(name))
    return name


def run(dataset_name: str, model: str, **settings: Any) -> str:
    """The name of a saved run of this model, trained now if there is none."""
    from kgexplain.runs.store import list_runs

    name = f"{dataset(dataset_name)}-{model}"
    if name not in [info.name for info in list_runs()]:
        isolated(train, dataset(dataset_name), model, settings)
    return name


def train(dataset_name: str, model: str, settings: dict[str, Any]) -> Any:
    """Train and save, and return the RunInfo."""
    import kgexplain

    return kgexplain.train(dataset_name, model, f"{dataset_name}-{model}", settings, replace=True).info


def _make(name: str, folder: Path | None) -> None:
    from benchmarks.generate import skewed_tables
    from kgexplain import fetch, import_dataset

    if name in GENERATED:
        tables = skewed_tables(*GENERATED[name])
        import_dataset(name, interactions=tables["interactions"], triples=tables["triples"])
        return
    options: dict[str, Any] = {"columns": {"rating": ""}}
    report = fetch(name, **options) if folder is None else import_dataset(name, folder, **options)
    if report.split_method not in ("given", "random"):
        import_dataset(name, append=True, split="random")
