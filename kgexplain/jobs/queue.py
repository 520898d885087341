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
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import psutil
from filelock import FileLock

from kgexplain import workspace
from kgexplain.errors import KgexplainError, NotFoundError

_REQUEST = "kind", "name", "arguments", "created"


@dataclass(frozen=True)
class Job:
    id: str
    kind: str  # train, keep (a study's best trial) or study
    name: str  # of the run or study that it makes
    arguments: dict[str, Any]
    created: str  # ISO 8601, UTC
    state: str = "running"  # or done, failed, cancelled, interrupted
    message: str = "Starting"
    fraction: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)  # as in a run's history

    @property
    def folder(self) -> Path:
        return _folder(self.id)

    @property
    def makes(self) -> str:
        return "study" if self.kind == "study" else "run"

    @property
    def resumable(self) -> bool:
        return self.state not in ("running", "done")

    def report(self, fraction: float, message: str, curve: list[dict[str, Any]] | None = None) -> None:
        _write(
            self.folder / "progress.json", {"fraction": fraction, "message": message, "curve": curve or []}
        )

    def end(self, state: str, message: str) -> None:
        _write(self.folder / "outcome.json", {"state": state, "message": message})


def start_job(kind: str, name: str, arguments: dict[str, Any]) -> Job:
    """Start a job and return at once. `background` has a checked way to start each kind."""
    job = Job(
        uuid.uuid4().hex[:8], kind, name, arguments, datetime.now(UTC).isoformat(timespec="milliseconds")
    )
    with control():
        _launch(job)
    return job


def resume_job(id_: str) -> Job:
    """Carry on with a job that crashed, failed or was cancelled."""
    with control():
        if not (job := load_job(id_)).resumable:
            raise KgexplainError(f"The job {id_} is {job.state}, so there is nothing to resume.")
        _launch(job)
    return load_job(id_)


def cancel_job(id_: str) -> Job:
    """Stop a job at once. That is safe, as it only ever writes whole files."""
    with control():
        if (job := load_job(id_)).state == "running":
            if process := _process(_read(job.folder / "job.json")):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            if not (job.folder / "outcome.json").exists():
                job.end("cancelled", "Cancelled. It can carry on from here.")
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
    if not (request := _read(folder / "job.json")).keys() >= set(_REQUEST):
        raise _unknown(id_)
    # The process is looked for first: once it is gone, its outcome has been written or never will be.
    crashed = {} if _process(request) else {"state": "interrupted", "message": "Its process ended early."}
    fields: dict[str, Any] = {key: request[key] for key in _REQUEST}
    fields |= _read(folder / "progress.json") | crashed | _read(folder / "outcome.json")
    return Job(id_, **fields)


def list_jobs() -> list[Job]:
    """Newest first."""
    jobs = []
    for file in workspace.folder("jobs").glob("*/job.json"):
        with suppress(NotFoundError):
            jobs.append(load_job(file.parent.name))
    return sorted(jobs, key=lambda job: job.created, reverse=True)


@contextmanager
def control() -> Iterator[None]:
    """Held while a job is started, stopped or removed."""
    try:
        with FileLock(workspace.folder("jobs") / ".lock"):
            yield
    except OSError as error:
        raise KgexplainError(f"Could not write to {workspace.folder('jobs')}: {error.strerror}.") from error


def start_command(
    *arguments: str, log: IO[bytes] | int = subprocess.DEVNULL, env: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """`kgexplain ARGUMENTS` on this workspace, at the lowest priority."""
    # A group of its own spares it the terminal's Ctrl-C. A session of its own would too, but Linux
    # shares the processor evenly among sessions, whatever their priority.
    child = subprocess.Popen(
        [sys.executable, "-m", "kgexplain", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        env=os.environ
        | {"KGEXPLAIN_HOME": str(workspace.home()), "OMP_WAIT_POLICY": "PASSIVE"}
        | (env or {}),
        process_group=0,
    )
    psutil.Process(child.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    threading.Thread(target=child.wait, daemon=True).start()  # or it would linger as a zombie
    return child


def _launch(job: Job) -> None:
    if any((o.state, o.makes, o.name) == ("running", job.makes, job.name) for o in list_jobs()):
        raise KgexplainError(f"A job is already working on the {job.makes} {job.name!r}.")
    job.folder.mkdir(exist_ok=True)
    with (job.folder / "log.txt").open("ab") as log:
        child = start_command("jobs", "work", job.id, log=log)
    process = psutil.Process(child.pid)
    request = {key: getattr(job, key) for key in _REQUEST} | {"pid": child.pid, "born": process.create_time()}
    _write(job.folder / "job.json", request)
    (job.folder / "outcome.json").unlink(missing_ok=True)


def _process(request: dict[str, Any]) -> psutil.Process | None:
    """The job's process if it lives. After a restart, its number may belong to another."""
    with suppress(psutil.Error, KeyError):
        process = psutil.Process(request["pid"])
        if abs(process.create_time() - request["born"]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _folder(id_: str) -> Path:
    if not re.fullmatch("[0-9a-f]{8}", id_):
        raise _unknown(id_)
    return workspace.folder("jobs") / id_


def _unknown(id_: str) -> NotFoundError:
    return NotFoundError(f"There is no job {id_!r}. `kgexplain jobs` lists them.")


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _write(file: Path, content: dict[str, Any]) -> None:
    with workspace.whole_file(file) as draft:
        draft.write_text(json.dumps(content))
