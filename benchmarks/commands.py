"""The command line: how soon it answers, and a large import."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import inputs
from benchmarks.harness import Row, isolated, timed
from kgexplain.data.store import dataset_names

_LARGE = (500_000, 100_000, 10_000_000, 300_000, 2_500_000, 39)  # as in `inputs.GENERATED`


def rows() -> Iterator[Row]:
    name, run = inputs.dataset("movielens-100k"), inputs.run("movielens-100k", "kgin-grounded")
    quick = {"`--help`": ["--help"], "`list`": ["list"], "`info`": ["info", name]}
    times = ", ".join(f"{label} {_seconds(*command):.2f} s" for label, command in quick.items())
    yield Row(f"Commands that load no model, with {len(dataset_names())} datasets stored", times, "0.7 s")
    yield Row(
        "`explain` on movielens-100k", f"{_seconds('explain', run, '--user', '1', '--item', '300'):.1f} s"
    )
    with tempfile.TemporaryDirectory() as folder:
        isolated(_write_tables, Path(folder, "tables"))
        seconds, peak = isolated(_import, Path(folder))
    work = "Import of 10 million interactions and 2.5 million triples from CSV"
    yield Row(work, f"{seconds:.0f} s, {peak:.1f} GB", "30 s, 2 GB")


def _seconds(*arguments: str) -> float:
    command = [sys.executable, "-m", "kgexplain", *arguments]
    return median(timed(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(5))


def _write_tables(folder: Path) -> None:
    from benchmarks.generate import skewed_tables

    folder.mkdir()
    for kind, table in skewed_tables(*_LARGE).items():
        table.sample(frac=1, random_state=0).to_csv(folder / f"{kind}.csv", index=False)


def _import(folder: Path) -> float:
    from kgexplain import import_dataset

    os.environ["KGEXPLAIN_HOME"] = str(folder / "workspace")
    return timed(import_dataset, "large", folder / "tables")
