"""A run with its dataset as one file, to be loaded on another machine.

A bundle is a ZIP archive whose members have fixed names. No name in an archive ever becomes a path.
"""

import hashlib
import json
import shutil
import zipfile
import zlib
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

from kgexplain import outputs, workspace
from kgexplain.data import limits, store
from kgexplain.data.scratch import scratch_database
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.evaluation.metrics import K
from kgexplain.models import stored_type
from kgexplain.models.histories import Histories
from kgexplain.runs import store as run_store
from kgexplain.runs.record import TrainedRun
from kgexplain.runs.rules import Rules, save_rules, saved_rules
from kgexplain.runs.store import RunInfo
from kgexplain.runs.views import BACKTEST, TODAY, View, read_view
from kgexplain.training.checkpoint import Epoch

FORMAT = 1
SUFFIX = ".kgrun"
_MANIFEST, _WEIGHTS, _DATASET = "bundle.json", "weights.safetensors", "dataset.duckdb"
_MEMBERS = [_MANIFEST, run_store.DESCRIPTION, _WEIGHTS, _DATASET]
_JSON_BYTES = 50 * 10**6
_ARCHIVE_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError


class _Manifest(BaseModel):
    format: int
    run: str
    rules: dict[str, dict[str, Any]] = {}  # the sets that are kept with the run


class _Finding(BaseModel):
    question: str
    holds: bool | None
    verdict: str
    evidence: dict


def export_run(run: str | TrainedRun, path: Path | str, *, replace: bool = False) -> Path:
    """Write a saved run and the dataset that it was trained on to one file, and return the path."""
    path = Path(path).expanduser().absolute()
    if path.suffix != SUFFIX:
        raise KgexplainError(f"The name {path.name!r} must end in {SUFFIX}.")
    with outputs.output_file(path, replace) as draft, draft.open("wb") as file:
        write_bundle(run, file)
    return path


def write_bundle(run: str | TrainedRun, file: IO[bytes]) -> None:
    """`export_run` into an open file."""
    info = run_store.run_info(run) if isinstance(run, str) else run.info
    if not info.digest:
        raise KgexplainError(f"The run {info.name!r} has not been saved. Call its save() first.")
    store.check_unchanged(dataset := store.dataset_info(info.dataset, info.fingerprint))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        rules = {name: asdict(kept) for name, kept in saved_rules(info).items()}
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "run": info.name, "rules": rules}))
        archive.writestr(run_store.DESCRIPTION, json.dumps(asdict(info), indent=1))
        archive.write(run_store.checked_weights(info), _WEIGHTS, zipfile.ZIP_STORED)  # floats hardly pack
        archive.write(dataset.path, _DATASET)


def import_run(path: Path | str, name: str | None = None, *, replace: bool = False) -> RunInfo:
    """Add a bundle's run and dataset to the workspace, or nothing if any check fails.

    The run keeps its name unless `name` is given. Where a different dataset has the same name here,
    that one stays current, and the run opens against its own.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}.")
    with scratch_database() as (_, scratch), ExitStack() as undo:
        info, weights, rules = _unpack(path, name, scratch / _DATASET)
        run_store.check_free(info.name, replace)
        _adopt(path, info, scratch / _DATASET, undo)
        _try_out(path, info, weights)
        stored = run_store.write_run(info, weights, replace)
        undo.pop_all()
    for title, kept in rules.items():
        save_rules(stored, title, kept)
    if not stored_type(stored.model).explains_itself:
        (run := TrainedRun.load(stored.name)).fit_stand_in()
        run.backtest.fit_stand_in()
    return stored


def _unpack(path: Path, name: str | None, dataset: Path) -> tuple[RunInfo, bytes, dict[str, Rules]]:
    """The run's description, weights and rules. The dataset is copied to the path `dataset`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _MANIFEST not in archive.namelist():
                raise _refused(path, "kgexplain did not write it")
            _check_sizes(path, archive)
            manifest = _Manifest.model_validate_json(_read(archive, _MANIFEST))
            if manifest.format > FORMAT:
                raise _refused(path, f"it has format {manifest.format}, which needs a newer kgexplain")
            if sorted(archive.namelist()) != sorted(_MEMBERS):
                raise _refused(path, f"it must hold exactly {', '.join(_MEMBERS)}")
            description, weights = _read(archive, run_store.DESCRIPTION), _read(archive, _WEIGHTS)
            with archive.open(_DATASET) as packed, dataset.open("wb") as file:
                shutil.copyfileobj(packed, file)
    except _ARCHIVE_ERRORS as error:
        why = getattr(error, "strerror", None) or "it is damaged, or kgexplain did not write it"
        raise _refused(path, why) from error
    info = _checked_description(path, manifest.run, description)
    try:
        rules = {workspace.check_name(key, "set"): Rules(**kept) for key, kept in manifest.rules.items()}
    except (KgexplainError, TypeError) as error:
        raise _refused(path, "its rules are damaged") from error
    if hashlib.sha256(weights).hexdigest() != info.digest:
        raise _refused(path, "its weights do not match its description")
    return info if name is None else replace(info, name=name), weights, rules


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    """A bare `read()` would inflate past the size that the archive declares before it notices."""
    with archive.open(member) as file:
        return file.read(archive.getinfo(member).file_size)


def _check_sizes(path: Path, archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    most = min(limits.FILE_BYTES, max(limits.PACKING_RATIO_FROM, limits.PACKING_RATIO * path.stat().st_size))
    if sum(member.file_size for member in members) > most:
        raise _refused(path, f"it unpacks to more than the limit of {most:,} bytes")
    for member in members:
        oversized = member.filename.endswith(".json") and member.file_size > _JSON_BYTES
        if oversized or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refused(path, "kgexplain did not write it")


def _checked_description(path: Path, name: str, text: bytes) -> RunInfo:
    try:
        info = run_store.parse_description(workspace.check_name(name, "run"), text)
        info = TypeAdapter(RunInfo).validate_python(asdict(info))
        TypeAdapter(list[Epoch]).validate_python(info.history)
        TypeAdapter(dict[str, _Finding]).validate_python({"intents": None} | info.checks)
        workspace.check_name(info.dataset, "dataset")
    except (KgexplainError, ValueError, RecursionError) as error:
        raise _refused(path, "its description is damaged, or comes from a newer kgexplain") from error
    return info


def _adopt(path: Path, info: RunInfo, dataset: Path, undo: ExitStack) -> None:
    """Store the dataset unless this version is here already, and tell `undo` how to remove it."""
    versions = list(workspace.folder("datasets").glob("*.duckdb"))
    known = info.dataset in store.dataset_names()
    try:
        store.check_unchanged(store.dataset_info(info.dataset, info.fingerprint))
        return
    except KgexplainError:
        pass
    try:
        adopted = store.adopt_dataset_file(dataset, info.dataset)
    except KgexplainError as error:
        if isinstance(error.__cause__, OSError):
            raise
        raise _refused(path, "its dataset is damaged, or comes from a newer kgexplain") from error
    if not known:
        undo.callback(store.delete_dataset, info.dataset)
    elif adopted.path not in versions:
        undo.callback(adopted.path.unlink)
    if adopted.fingerprint != info.fingerprint:
        raise _refused(path, "its dataset is not the one that the run was trained on")


def _try_out(path: Path, info: RunInfo, weights: bytes) -> None:
    """Load the run under a hidden name. Kernels do not check indexes, so those are checked here."""
    trial = run_store.write_run(replace(info, name=workspace.draft_in(info.folder.parent).name), weights)
    try:
        run = TrainedRun.load(trial.name)
        _check(run.views[TODAY])
        _check(read_view(run.info, run.source, BACKTEST))
    except (KgexplainError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise _refused(path, "its weights do not fit its model and dataset") from error
    finally:
        run_store.delete_run(trial.name)


def _check(view: View) -> None:
    model, lists = view.model, view.lists
    users, items = len(model.data.users), len(model.data.items)
    for term in model.terms().values():
        term.check(items)
    if lists is not None and (lists.shape != (users, min(K, items)) or lists.dtype != np.int32):
        raise ValueError("lists of another size")
    if lists is not None and (lists.min() < -1 or lists.max() >= items):
        raise ValueError("lists of other items")
    scores = model.scores(Histories.stored(model.data, np.array([0, users - 1])))
    if not (np.isfinite(scores) | np.isneginf(scores) & (not model.explains_itself)).all():
        raise ValueError("scores that are not numbers")


def _refused(path: Path, why: str) -> KgexplainError:
    return KgexplainError(f"The bundle {path} cannot be imported: {why}. Nothing was changed.")
