"""Starts each kind of job, after the checks that can be made at once. `cli.job_worker` does the work."""

from typing import Any

from kgexplain.data.store import dataset_info
from kgexplain.errors import KgexplainError
from kgexplain.jobs.queue import Job, list_jobs, start_job
from kgexplain.models import configure
from kgexplain.runs import store as run_store
from kgexplain.training.studies.running import register_study
from kgexplain.training.studies.study import Study


def start_training(
    dataset: str,
    model: str = "kgin-grounded",
    name: str | None = None,
    settings: dict[str, Any] | None = None,
    *,
    seed: int = 0,
) -> Job:
    """`train` in the background, on the dataset as it is now."""
    name = free_run_name(f"{dataset[:60]}-{model}") if name is None else name
    _check_free(name)
    arguments = {
        "dataset": dataset,
        "fingerprint": dataset_info(dataset).fingerprint,
        "model": model,
        "config": configure(model, settings or {}).model_dump(),
        "seed": seed,
    }
    return start_job("train", name, arguments)


def start_study(study: Study, workers: int | None = None) -> Job:
    """`run_study` in the background, in local processes."""
    register_study(study)
    return start_job("study", study.name, {"workers": workers})


def start_keeping(study: str, name: str) -> Job:
    """`keep_best` in the background."""
    _check_free(name)
    return start_job("keep", name, {"study": study})


def free_run_name(stem: str) -> str:
    """`stem` or a numbered form of it that no run has, and no unfinished job is going to take."""
    promised = {job.name for job in list_jobs() if job.makes == "run" and job.state != "done"}
    return run_store.free_name(stem, promised)


def _check_free(name: str) -> None:
    """As `run_store.check_free`, whose message offers a flag that a page does not have."""
    if name in {info.name for info in run_store.list_runs()}:
        raise KgexplainError(f"There is a run {name!r} already. Choose another name, or delete it.")
    run_store.check_free(name)
