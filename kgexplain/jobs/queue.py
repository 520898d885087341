"""Work that outlives the tab: each job is a process of its own, and a folder in `jobs/` that says how it is.

`job.json` holds the request and the process; the process writes `progress.json`, and at last `outcome.json`.
A job with neither a process nor an outcome has crashed. No server has to remember anything.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from kgexplain import workspace
from kgexplain.errors import Hint, KgexplainError, NotFoundError

FILES = "files"  # in a job's folder: its copies of its input

_REQUEST = "kind", "name", "arguments", "created"
_MAKES = {"train": "run", "study": "study", "audit": "audit", "baselines": "baselines"}
_MAKES |= {"import-model": "run", "stand-in": "stand-in"}
_MAKES |= dict.fromkeys(("import", "fetch", "demo"), "dataset")


@dataclass(frozen=True)
class Job:
    id: str
    kind: str  # a key of _MAKES
    name: str  # of what it makes; for an audit, of the run
    arguments: dict[str, Any]
    created: str  # ISO 8601, UTC
    state: str = "running"  # or done, failed, cancelled, interrupted
    message: str = "Starting"
    fraction: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)  # as in a run's history
    made: str = ""  # once done: a file of the workspace that stands for its result; empty if that is gone
    hints: list[list[Any]] = field(default_factory=list)  # of its error
    resumable: bool = False  # whether carrying on can help

    @property
    def folder(self) -> Path:
        return _folder(self.id)

    @property
    def makes(self) -> str:
        return _MAKES[self.kind]

    @property
    def subject(self) -> str:
        name = self.arguments["dataset"] if self.kind == "baselines" else self.name
        return f"the {self.makes}{' of' * (self.kind in ('audit', 'baselines', 'stand-in'))} {name!r}"

    @property
    def error(self) -> KgexplainError:
        hints = (Hint(purpose, option, tuple(choices)) for purpose, option, choices in self.hints)
        return KgexplainError(self.message, *hints)

    def report(self, fraction: float, message: str, curve: list[dict[str, Any]] | None = None) -> None:
        progress = {"fraction": min(fraction, 1.0), "message": message, "curve": curve or []}
        with suppress(KgexplainError):  # the work matters more than the news of it
            _write(self.folder / "progress.json", progress)

    def finish(self, message: str, made: Path) -> None:
        self._end("done", message, made=made.relative_to(workspace.home()).as_posix(), fraction=1.0)

    def fail(self, error: KgexplainError, cause: BaseException | None = None) -> None:
        """Only a lack of disk, memory or network may pass. Any other fault would come again."""
        passing = isinstance(cause or error.__cause__, OSError | MemoryError | BrokenExecutor)
        self._end("failed", error.message, hints=error.hints, resumable=passing and self.kind != "import")

    def _end(self, state: str, message: str, resumable: bool = False, **more: Any) -> None:
        if not resumable:
            shutil.rmtree(self.folder / FILES, ignore_errors=True)
        _write(
            self.folder / "outcome.json", {"state": state, "message": message, "resumable": resumable} | more
        )


def start_job(
    kind: str, name: str, arguments: dict[str, Any], files: Mapping[Path, str] | None = None
) -> Job:
    """Start a job, or return the one that is doing just this. `files` are copied into its FILES folder."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    job = Job(uuid.uuid4().hex[:8], kind, name, arguments, now)
    with control():
        if same := doing(kind, name, arguments):
            return same
        _launch(job, files or {})
    return job


def resume_job(id_: str) -> Job:
    """Carry on with a job that crashed or was cancelled."""
    with control():
        if not (job := load_job(id_)).resumable:
            raise KgexplainError(f"The job {id_} is {job.state}, and resuming it would not help.")
        _launch(job, {})
    return load_job(id_)


def cancel_job(id_: str) -> Job:
    """Stop a job at once. That is safe, as it only ever writes whole files."""
    with control():
        if process := _process(_read((job := load_job(id_)).folder / "job.json")):
            with suppress(psutil.NoSuchProcess):
                process.kill()
            while is_alive(process):  # its locks and files are free only then
                time.sleep(0.01)
            if not (job.folder / "outcome.json").exists():
                job._end("cancelled", "Cancelled.", resumable=True)
    return load_job(id_)


def remove_job(id_: str) -> None:
    """Forget a job that is not running. What it made stays."""
    with control():
        if (job := load_job(id_)).state == "running":
            raise KgexplainError(f"The job {id_} is running. Cancel it first.")
        (job.folder / "job.json").unlink()
        shutil.rmtree(job.folder, ignore_errors=True)


def load_job(id_: str) -> Job:
    folder = _folder(id_)
    if not (request := _read(folder / "job.json")).keys() >= set(_REQUEST) or request["kind"] not in _MAKES:
        raise _unknown(id_)
    # The process is looked for first: once it is gone, its outcome has been written or never will be.
    crashed = {"state": "interrupted", "message": "Its process ended early.", "resumable": True}
    ending: dict[str, Any] = ({} if _process(request) else crashed) | _read(folder / "outcome.json")
    job = Job(id_, **{key: request[key] for key in _REQUEST} | _read(folder / "progress.json") | ending)
    if job.state == "done" and not (job.made and (workspace.home() / job.made).exists()):
        since = " What it made has since been deleted or replaced." * bool(job.made)
        return replace(job, made="", message=f"Finished.{since}", resumable=False)
    if job.resumable and job.makes == "run" and (workspace.folder("checkpoints") / job.name).exists():
        return replace(job, message=f"{job.message} There is a run of that name now.", resumable=False)
    return job


def list_jobs() -> list[Job]:
    """Newest first."""
    jobs = []
    for file in workspace.folder("jobs").glob("*/job.json"):
        with suppress(NotFoundError):
            jobs.append(load_job(file.parent.name))
    return sorted(jobs, key=lambda job: job.created, reverse=True)


def latest(kind: str, name: str | None = None) -> Job | None:
    return next((job for job in list_jobs() if job.kind == kind and name in (None, job.name)), None)


def doing(kind: str, name: str | None, arguments: dict[str, Any]) -> Job | None:
    """The running job that was asked for just this. The name None matches any."""
    wanted = "running", kind, json.loads(json.dumps(arguments))
    same = (job for job in list_jobs() if (job.state, job.kind, job.arguments) == wanted)
    return next((job for job in same if name in (None, job.name)), None)


def control() -> AbstractContextManager[None]:
    """Held while a job is started, stopped or removed."""
    return workspace.lock("jobs")


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _launch(job: Job, files: Mapping[Path, str]) -> None:
    if any((o.state, o.makes, o.name) == ("running", job.makes, job.name) for o in list_jobs()):
        raise KgexplainError(f"A job is already working on {job.subject}.")
    job.folder.mkdir(exist_ok=True)
    for source, place in files.items():
        (copy := job.folder / FILES / place).parent.mkdir(parents=True)
        shutil.copytree(source, copy) if source.is_dir() else shutil.copyfile(source, copy)
    with (job.folder / "log.txt").open("ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-m", "kgexplain", "jobs", "work", job.id],
            cwd=Path(__file__).parents[2],  # so that it imports this kgexplain, and no file of the user's
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"KGEXPLAIN_HOME": str(workspace.home()), "OMP_WAIT_POLICY": "PASSIVE"},
            **_apart(),
        )
    process = psutil.Process(child.pid)
    process.nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    request = {key: getattr(job, key) for key in _REQUEST} | {"pid": child.pid, "born": process.create_time()}
    _write(job.folder / "job.json", request)
    (job.folder / "outcome.json").unlink(missing_ok=True)
    threading.Thread(target=child.wait, daemon=True).start()  # or it would linger as a zombie


def _apart() -> dict[str, Any]:
    """What spares a job the terminal's Ctrl-C, and on Windows the closing of its window."""
    if workspace.WINDOWS:
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW  # type: ignore[attr-defined]
        return {"creationflags": flags}
    # Not a session of its own: Linux shares the processor evenly among those, whatever their priority.
    return {"process_group": 0}


def _process(request: dict[str, Any]) -> psutil.Process | None:
    """The job's process if it lives. After a restart, its number may belong to another."""
    with suppress(psutil.Error, KeyError):
        process = psutil.Process(request["pid"])
        if abs(process.create_time() - request["born"]) < 2 and is_alive(process):
            return process
    return None


def _folder(id_: str) -> Path:
    if not re.fullmatch("[0-9a-f]{8}", id_):
        raise _unknown(id_)
    return workspace.folder("jobs") / id_


def _unknown(id_: str) -> NotFoundError:
    return NotFoundError(f"There is no job {id_!r}.")


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _write(file: Path, content: dict[str, Any]) -> None:
    with workspace.whole_file(file) as draft:
        draft.write_text(json.dumps(content))
