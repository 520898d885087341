"""Run folders in `checkpoints/`, without loading a model: `run.json` and the weights file it names."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from kgexplain import workspace
from kgexplain.data import store
from kgexplain.errors import Hint, KgexplainError, NotFoundError
from kgexplain.jobs.queue import list_jobs

FORMAT = 2
DESCRIPTION = "run.json"
UNVERIFIED = "Its accuracy is unverified: the imported model may have seen the held-out rows."


@dataclass(frozen=True)
class RunInfo:
    """What `run.json` holds."""

    name: str
    model: str
    config: dict[str, Any]
    seed: int
    dataset: str
    fingerprint: str
    metrics: dict[str, float]
    measured_on: str  # "test", or "valid" where the dataset has no test rows
    history: list[dict[str, Any]]  # epoch, seconds, loss, validation; the last is the finished model
    seconds: float
    epochs: int
    checks: dict[str, Any]  # the audit's cheap findings
    created: str  # ISO 8601, UTC
    digest: str = ""  # SHA-256 of the weights file: it tells two runs of one name apart
    format: int = FORMAT
    verified: bool = True  # whether the model is known not to have seen the rows that `metrics` are from

    @property
    def folder(self) -> Path:
        return _folder(self.name)

    @property
    def weights_name(self) -> str:
        return f"weights-{self.digest[:16]}.safetensors"

    @property
    def weights(self) -> Path:
        return self.folder / self.weights_name

    def stand_in_file(self, view: str) -> Path:
        return self.folder / f"stand-in-{view}-{self.digest[:16]}.safetensors"

    @property
    def split_key(self) -> tuple[str, int | None]:
        """Runs are comparable when this is equal. The click protocol draws its own split from the seed."""
        return self.fingerprint, self.seed if self.config["protocol"] == "ctr" else None


def run_info(name: str) -> RunInfo:
    folder = _folder(name)
    if not folder.is_dir():
        others = f"Runs here: {', '.join(names)}." if (names := run_names()) else "None has been trained yet."
        raise NotFoundError(f"There is no run {name!r}. {others}")
    try:
        info = parse_description(name, (folder / DESCRIPTION).read_bytes())
    except OSError as error:
        raise unreadable(name, f"{DESCRIPTION} is missing") from error
    if not info.weights.is_file():
        raise unreadable(name, "its weights file is missing")
    return info


def parse_description(name: str, text: bytes) -> RunInfo:
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise KgexplainError(
                f"The run {name!r} has format {stored['format']}, and this kgexplain reads up to format "
                f"{FORMAT}. Upgrade kgexplain to open it."
            )
        info = RunInfo(**stored | {"name": name})
        bytes.fromhex(info.digest)
        _ = info.split_key
    except (KeyError, TypeError, ValueError) as error:
        raise unreadable(name, f"{DESCRIPTION} is damaged, or kgexplain did not write it") from error
    return info


def checked_weights(info: RunInfo) -> Path:
    """The weights file, once its content has matched the description."""
    try:
        stat = info.weights.stat()
        digest = _digest(info.weights, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    except OSError as error:
        raise unreadable(info.name, "its weights file is missing") from error
    if digest != info.digest:
        raise unreadable(info.name, "its weights file is cut short or damaged")
    return info.weights


@lru_cache(64)
def _digest(path: Path, *stamp: int) -> str:
    """A file is read once for all its views, and again when its stamp changes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_run(info: RunInfo, weights: bytes, overwrite: bool = False) -> RunInfo:
    """Store a run, whole or not at all."""
    info = replace(info, digest=hashlib.sha256(weights).hexdigest())
    target = info.folder
    workspace.check_writable("checkpoints")
    draft = workspace.draft_in(target.parent)
    try:
        for name, content in (
            (info.weights_name, weights),
            (DESCRIPTION, json.dumps(asdict(info), indent=1).encode()),
        ):
            with workspace.whole_file(draft / name) as file:
                file.write_bytes(content)
        with changing():
            check_free(info.name, overwrite)
            try:
                store.dataset_info(info.dataset, info.fingerprint)
            except NotFoundError:
                raise KgexplainError(
                    f"The run {info.name!r} was not saved: its dataset {info.dataset!r} is no longer there."
                ) from None
            if not target.exists():
                workspace.move(draft, target)
                return info
            # The old run stays whole until its description is replaced, which is one step.
            for name in info.weights_name, DESCRIPTION:
                workspace.move(draft / name, target / name)
            for stale in target.iterdir():
                if stale.name not in (info.weights_name, DESCRIPTION):
                    stale.unlink()
    except OSError as error:
        raise KgexplainError(f"Could not save the run {info.name!r}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return info


def changing() -> AbstractContextManager[None]:
    """Held while a run is named, saved or deleted."""
    return workspace.lock("checkpoints")


def check_free(name: str, overwrite: bool = False) -> None:
    """Refuse a name that could not be saved. Call it before training."""
    if _folder(name).exists() and not overwrite:
        raise KgexplainError(
            f"There is a run {name!r} already. Choose another name.", Hint("replace it", "replace", (True,))
        )
    workspace.check_writable("checkpoints")


def default_name(of: str, kind: str) -> str:
    return f"{of[:60]}-{kind}"


def free_name(stem: str) -> str:
    """`stem`, or else `stem-2`, `stem-3` and so on: the first that no run has, and no training is to take."""
    jobs = [
        job.name for job in list_jobs() if job.makes == "run" and (job.state == "running" or job.resumable)
    ]
    taken = {name.casefold() for name in [*run_names(), *jobs, *_reserved()]}
    names = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1))
    return next(name for name in names if name.casefold() not in taken)


@contextmanager
def reserving(name: str | None, stem: str, overwrite: bool = False) -> Iterator[str]:
    """Yield `name`, or without one a free form of `stem`, and keep other trainings from taking it."""
    with changing():
        name = free_name(stem) if name is None else name
        check_free(name, overwrite)
        if name in _reserved():
            raise KgexplainError(f"A run {name!r} is being trained. Choose another name.")
        (note := workspace.draft_in(workspace.folder("checkpoints"), ".name")).write_text(name, "utf-8")
    try:
        yield name
    finally:
        note.unlink(missing_ok=True)


def _reserved() -> Iterator[str]:
    for note in workspace.live_drafts(workspace.folder("checkpoints"), ".name"):
        with suppress(FileNotFoundError):
            yield note.read_text("utf-8")


def baselines_folder() -> Path:
    """Where comparisons keep the baselines' lists, in files that start with the data's fingerprint."""
    return workspace.folder("checkpoints") / ".baselines"


def list_runs() -> list[RunInfo]:
    """The runs that can be read, by name."""
    return survey()[0]


def runs_of(dataset: str) -> list[str]:
    """The names of the runs that need any version of this dataset."""
    return [info.name for info in list_runs() if info.dataset == dataset]


def survey() -> tuple[list[RunInfo], dict[str, str]]:
    """The runs that can be read, and why each of the others cannot."""
    readable, broken = [], {}
    for name in run_names():
        try:
            readable.append(run_info(name))
        except KgexplainError as error:
            broken[name] = str(error)
    return readable, broken


def delete_run(name: str) -> None:
    folder = _folder(name)
    if not folder.is_dir():
        raise NotFoundError(f"There is no run {name!r}.")
    with changing():
        shutil.rmtree(workspace.move(folder, workspace.draft_in(folder.parent)))


def unreadable(name: str, why: str) -> KgexplainError:
    return KgexplainError(f"The run {name!r} cannot be read: {why}. Train it again, or delete it.")


def _folder(name: str) -> Path:
    """A draft's name is for a run that is only tried out, and never listed."""
    return workspace.folder("checkpoints") / (
        name if workspace.is_draft(name) else workspace.check_name(name, "run")
    )


def run_names() -> list[str]:
    """Broken runs' names too."""
    return sorted(path.name for path in workspace.folder("checkpoints").glob("[!.]*") if path.is_dir())
