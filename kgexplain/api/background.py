"""Starts each kind of job, after the checks that can be made at once. `worker` does the work.

Asking again for what a running job already does returns that job, so a double click starts one.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgexplain.data.store import dataset_info
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store
from kgexplain.runs.store import RunInfo

if TYPE_CHECKING:  # the demo's job starts before the models are imported
    from kgexplain.data.importing.reading.sources import TableIn
    from kgexplain.training.studies.study import Study


def start_training(
    dataset: str,
    model: str = "kgin-grounded",
    name: str | None = None,
    settings: dict[str, Any] | None = None,
    *,
    seed: int = 0,
) -> Job:
    """`train`, on the dataset as it is now."""
    from kgexplain.models import configure

    data = {"dataset": dataset, "fingerprint": dataset_info(dataset).fingerprint}
    asked = data | {"model": model, "config": configure(model, settings or {}).model_dump(), "seed": seed}
    return _start_run(name, run_store.default_name(dataset, model), asked)


def start_keeping(study: str, name: str | None = None) -> Job:
    """`keep_best`."""
    from kgexplain.training.studies.store import load_study

    result = load_study(study)
    best = result.best_to_keep()
    asked = {"dataset": result.study.dataset, "fingerprint": result.study.fingerprint}
    trial = {"model": best.point.model, "config": best.point.settings, "seed": best.seed, "trial": best.key}
    return _start_run(name, run_store.default_name(study, "best"), asked | trial | {"study": study})


def start_study(study: "Study") -> Job:
    """`run_study`, in local processes."""
    from kgexplain.training.studies.running import register_study

    asked = {"dataset": study.dataset, "study": study.name, "trials": len(study.trials)}
    with queue.control():
        if job := queue.doing("study", study.name, asked):
            return job
        register_study(study)
        return queue.start_job("study", study.name, asked)


def start_import(name: str, arguments: Mapping[str, Any]) -> Job:
    """`import_dataset`, whose tables are paths or `TableIn`s. The job keeps a copy of them until it ends."""
    files: dict[Path, str] = {}

    def describe(source: "Path | TableIn") -> dict[str, str | None]:
        path, table = (source, None) if isinstance(source, Path) else (Path(source.path), source.name)
        return {queue.FILES: files.setdefault(path, f"{len(files)}/{path.name}"), "table": table}

    keywords = json.dumps(arguments, default=describe)
    return queue.start_job("import", name, {"dataset": name, "keywords": keywords}, files)


def start_importing_model(dataset: str, name: str | None, files: Mapping[str, Path]) -> Job:
    """`import_model`, with its files by keyword. The job keeps a copy of them until it ends."""
    places = {keyword: f"{keyword}/{path.name}" for keyword, path in files.items()}
    asked = {"dataset": dataset, "fingerprint": dataset_info(dataset).fingerprint, "files": places}
    copies = {files[keyword]: place for keyword, place in places.items()}
    return _start_run(name, run_store.default_name(dataset, "imported"), asked, "import-model", copies)


def start_stand_in(run: RunInfo) -> Job:
    """`Run.fit_stand_in`, for both views."""
    asked = {"dataset": run.dataset, "digest": run.digest, "runs": [run.name]}
    return queue.start_job("stand-in", run.name, asked)


def start_fetching(name: str) -> Job:
    """`fetch`."""
    return queue.start_job("fetch", name, {"dataset": name})


def start_demo() -> Job:
    """`build_demo`, and a run of each graph model on it, as far as they are missing."""
    return queue.start_job("demo", "demo", {"dataset": "demo"})


def start_audit(run: RunInfo) -> Job:
    """`Run.audit`."""
    return queue.start_job("audit", run.name, {"dataset": run.dataset, "digest": run.digest})


def start_baselines(runs: Sequence[RunInfo]) -> Job:
    """Fit the baselines for these runs' split. It is tried once: a later call returns the same job."""
    name = "-".join(str(part) for part in runs[0].split_key if part is not None)
    asked = {"dataset": runs[0].dataset, "runs": [run.name for run in runs]}
    with queue.control():
        return queue.latest("baselines", name) or queue.start_job("baselines", name, asked)


def _start_run(
    name: str | None,
    stem: str,
    asked: dict[str, Any],
    kind: str = "train",
    files: Mapping[Path, str] | None = None,
) -> Job:
    with queue.control():
        if job := queue.doing(kind, name, asked):
            return job
        with run_store.reserving(name, stem) as free:
            return queue.start_job(kind, free, asked, files)
