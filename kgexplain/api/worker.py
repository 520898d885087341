"""What a job's own process does. Each kind imports what it needs, as not all need PyTorch."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock

import kgexplain
from kgexplain.data import store
from kgexplain.errors import KgexplainError
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store

if TYPE_CHECKING:
    from kgexplain.training.checkpoint import Epoch

DEMO_MODELS = ("kgin-grounded", "kgin", "mkr")


class _Done(NamedTuple):
    message: str
    made: Path  # a file that lasts as long as the result does


def work(id_: str) -> None:
    with queue.control():  # whoever started this process may still be describing it
        job = queue.load_job(id_)
    with FileLock(job.folder / ".lock"):  # a cancelled process may still be on its way out
        try:
            job.finish(*_KINDS[job.kind](job))
        except KgexplainError as error:
            job.fail(error)
        except Exception as error:
            where = f"The traceback is in jobs/{job.id}/log.txt in the workspace."
            job.fail(KgexplainError(f"{error!r}. {where}"), cause=error)
            raise


def _train(job: Job) -> _Done:
    from kgexplain.ops.jit import one_thread

    asked, checkpoint = job.arguments, job.folder / "checkpoint.safetensors"
    curve = list(job.curve)

    def report(point: "Epoch") -> None:
        # After a crash, the epochs since the last checkpoint come again.
        curve[:] = [*curve[: point.epoch - (point.loss is not None)], point._asdict()]
        if point.loss is None:
            job.report(1.0, "Measuring and saving", curve)
        else:
            most = asked["config"]["epochs"]
            job.report(point.epoch / most, f"Epoch {point.epoch} of at most {most}", curve)

    data = store.load_dataset(asked["dataset"], asked["fingerprint"])
    options = {"seed": asked["seed"], "on_epoch": report, "checkpoint": checkpoint}
    options["on_step"] = lambda step: job.report(1.0 if curve else 0.0, step, curve)
    with one_thread() if "trial" in asked else nullcontext():  # as the study ran it, for the same result
        info = kgexplain.train(data, asked["model"], job.name, asked["config"], **options).info
    checkpoint.unlink(missing_ok=True)
    rows = "test" if info.measured_on == "test" else "validation"
    figures = ", ".join(f"{metric} {value:.4f}" for metric, value in list(info.metrics.items())[:2])
    message = f"Saved after {info.seconds:.1f} s." + (f" On {rows} rows: {figures}." if figures else "")
    return _Done(message, info.weights)


def _study(job: Job) -> _Done:
    from kgexplain.training.studies.store import study_path

    return _Done(kgexplain.run_study(job.name, progress=job.report).status, study_path(job.name))


def _import(job: Job) -> _Done:
    from kgexplain.data.importing.reading.sources import TableIn

    def source(described: dict[str, Any]) -> Any:
        if queue.FILES not in described:
            return described
        path = job.folder / queue.FILES / described[queue.FILES]
        return path if described["table"] is None else TableIn(path, described["table"])

    keywords = json.loads(job.arguments["keywords"], object_hook=source)
    kgexplain.import_dataset(job.name, progress=job.report, **keywords)
    return _Done("Imported.", store.dataset_info(job.name).path)


def _import_model(job: Job) -> _Done:
    asked, folder = job.arguments, job.folder / queue.FILES
    files = {keyword: folder / place for keyword, place in asked["files"].items()}
    data = store.load_dataset(asked["dataset"], asked["fingerprint"])
    try:
        run = kgexplain.import_model(data, job.name, progress=job.report, **files)
    except KgexplainError as error:  # the visitor knows the files by their own names
        message = error.message
        for path in files.values():
            message = message.replace(str(path), path.name)
        raise KgexplainError(message, *error.hints) from error.__cause__
    return _Done(
        run.fit_stand_in().beside(f"Imported. {run.info.checks['import']['verdict']}"), run.info.weights
    )


def _stand_in(job: Job) -> _Done:
    run = kgexplain.load_run(job.name)
    fidelity = run.fit_stand_in(lambda done, step: job.report(done / 2, step))
    run.backtest.fit_stand_in(lambda done, step: job.report((1 + done) / 2, f"{step}, for the backtest"))
    return _Done(fidelity.sentence, run.info.weights)


def _fetch(job: Job) -> _Done:
    kgexplain.fetch(job.name, progress=job.report)
    return _Done("Downloaded and imported.", store.dataset_info(job.name).path)


def _demo(job: Job) -> _Done:
    job.report(0.05, "Building the dataset")
    if job.name not in [info.name for info in store.list_datasets()]:
        kgexplain.build_demo()
    job.report(0.15, "Preparing the models")
    from kgexplain.ops.jit import one_thread

    data = store.load_dataset(job.name)
    trained = {info.model for info in run_store.list_runs() if info.fingerprint == data.fingerprint}
    for place, model in enumerate(DEMO_MODELS, 1):
        if model not in trained:
            job.report(place / (len(DEMO_MODELS) + 1), f"Training {model}")
            # On data this small, waking a second thread costs more than it saves.
            with run_store.reserving(None, run_store.default_name(data.name, model)) as name, one_thread():
                kgexplain.train(data, model, name)
    return _Done("The demo is ready.", store.dataset_info(job.name).path)


def _audit(job: Job) -> _Done:
    run = kgexplain.load_run(job.name)
    run.audit(progress=job.report)
    return _Done("Audited.", run.info.weights)


def _baselines(job: Job) -> _Done:
    kgexplain.compare(*job.arguments["runs"], progress=job.report)
    return _Done("The baselines are fitted.", run_store.baselines_folder())


_KINDS: dict[str, Callable[[Job], _Done]] = {
    "train": _train,
    "study": _study,
    "import": _import,
    "import-model": _import_model,
    "stand-in": _stand_in,
    "fetch": _fetch,
    "demo": _demo,
    "audit": _audit,
    "baselines": _baselines,
}
