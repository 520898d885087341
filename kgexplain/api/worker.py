"""What a job's own process does."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from filelock import FileLock

from kgexplain.api import run as api
from kgexplain.api.best_trial import keep_best
from kgexplain.data.store import load_dataset
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.jobs import queue
from kgexplain.jobs.executor import Executor
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store
from kgexplain.training.checkpoint import Epoch
from kgexplain.training.studies.running import run_study


def work(id_: str) -> None:
    with queue.control():  # whoever started this process may still be describing it
        job = queue.load_job(id_)
    with FileLock(job.folder / ".lock"):  # a cancelled process may still be on its way out
        try:
            job.end("done", _KINDS[job.kind](job))
        except KgexplainError as error:
            job.end("failed", str(error))
        except Exception as error:
            job.end("failed", f"{error!r}. The traceback is in jobs/{job.id}/log.txt in the workspace.")
            raise


def _train(job: Job) -> str:
    asked, checkpoint = job.arguments, job.folder / "checkpoint.safetensors"
    curve = list(job.curve)

    def report(point: Epoch) -> None:
        # After a crash, the epochs since the last checkpoint come again.
        curve[:] = [*curve[: point.epoch - (point.loss is not None)], point._asdict()]
        if point.loss is None:
            job.report(1.0, "Measuring and saving", curve)
        else:
            most = asked["config"]["epochs"]
            job.report(point.epoch / most, f"Epoch {point.epoch} of at most {most}", curve)

    if not _saved_already(job.name, asked):
        data = load_dataset(asked["dataset"], asked["fingerprint"])
        options = {"seed": asked["seed"], "on_epoch": report, "checkpoint": checkpoint}
        api.train(data, asked["model"], job.name, asked["config"], **options)
    checkpoint.unlink(missing_ok=True)
    return _saved(job.name)


def _keep(job: Job) -> str:
    job.report(0.5, "Training the best trial again")
    return _saved(keep_best(job.arguments["study"], job.name).name)


def _study(job: Job) -> str:
    return run_study(job.name, Executor(job.arguments["workers"]), job.report).status


def _saved_already(name: str, asked: dict[str, Any]) -> bool:
    """Whether an earlier process got as far as saving the run, and died before it could say so."""
    with suppress(NotFoundError):
        info = run_store.run_info(name)
        return all(getattr(info, key) == value for key, value in asked.items())
    return False


def _saved(name: str) -> str:
    info = run_store.run_info(name)
    rows = "test" if info.measured_on == "test" else "validation"
    figures = ", ".join(f"{metric} {value:.4f}" for metric, value in list(info.metrics.items())[:2])
    return f"Saved after {info.seconds:.1f} s." + (f" On {rows} rows: {figures}." if figures else "")


_KINDS: dict[str, Callable[[Job], str]] = {"train": _train, "keep": _keep, "study": _study}
