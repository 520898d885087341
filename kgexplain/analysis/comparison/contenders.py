"""What a comparison needs of each run, and the baselines that stand beside the runs."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kgexplain import workspace
from kgexplain.data.dataset import Dataset
from kgexplain.errors import KgexplainError
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.models import configure
from kgexplain.runs import store as run_store
from kgexplain.runs.record import TrainedRun
from kgexplain.training.trainer import fit

REPEATS_BASELINE = "most-bought"  # only where items may be recommended again
BASELINES = ("ease", "popular", REPEATS_BASELINE)


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    model: str
    lists: np.ndarray  # [users, 20]
    judged: np.ndarray  # [held-out users, 20]
    metrics: dict[str, float]
    history: list[dict[str, Any]]
    seconds: float

    @classmethod
    def of(cls, run: TrainedRun, held_out: HeldOut, name: str | None = None) -> "Contender":
        info, judged = run.info, run.judged_lists(held_out)
        return cls(name or run.name, info.model, run.lists, judged, info.metrics, info.history, info.seconds)


def check_comparable(runs: Sequence[TrainedRun]) -> None:
    """Refuse runs that were not measured on the same rows."""
    names = [run.name for run in runs]
    if len(names) < 2 or len(set(names)) < len(names):
        raise KgexplainError(f"Give two or more runs with different names, not {names}.")
    first = runs[0]
    for run in runs[1:]:
        if why := _difference(first, run):
            raise KgexplainError(f"The runs {first.name!r} and {run.name!r} cannot be compared: {why}.")


def baseline(model: str, beside: TrainedRun, held_out: HeldOut) -> Contender:
    """A baseline on the split of `beside`: a saved run that `is_baseline`, else one fitted earlier or now."""
    name = f"{model} (baseline)"
    for run in _saved_runs(model, beside):
        with suppress(KgexplainError):
            saved = TrainedRun.load(run, beside.source, lazily=True).measured
            if not _difference(beside, saved):  # `beside` may be on a variant of the stored data
                return Contender.of(saved, held_out, name)
    file = _cache_file(model, beside.data)
    with (
        suppress(OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile),
        file.open("rb") as cached,
    ):
        stored = np.load(cached)
        return Contender(name, model, stored["lists"], stored["judged"], *json.loads(stored["record"].item()))

    settings = {"protocol": beside.info.config["protocol"]}
    fitted = TrainedRun.of_fit(
        fit(beside.data, model, settings, seed=beside.info.split_key[1] or 0), name, {}
    )
    found = Contender.of(fitted, held_out)
    with suppress(KgexplainError, OSError), workspace.whole_file(file) as draft:  # the cache is optional
        record = json.dumps([found.metrics, found.history, found.seconds])
        np.savez(draft, lists=found.lists, judged=found.judged, record=record)
    return found


def is_at_hand(model: str, beside: TrainedRun) -> bool:
    """Whether `baseline` needs no fit."""
    unneeded = model == REPEATS_BASELINE and not beside.data.repeats
    return unneeded or _cache_file(model, beside.measured.data).exists() or bool(_saved_runs(model, beside))


def is_baseline(info: run_store.RunInfo, model: str) -> bool:
    """Whether a run is this baseline as a comparison would fit it: with its defaults, and so tuned."""
    defaults = configure(model, {"protocol": info.config["protocol"]}).model_dump()
    return info.model == model and configure(model, info.config).model_dump() == defaults


def _saved_runs(model: str, beside: TrainedRun) -> list[str]:
    beside_it = [info for info in run_store.list_runs() if info.split_key == beside.info.split_key]
    return [info.name for info in beside_it if is_baseline(info, model)]


def _difference(first: TrainedRun, second: TrainedRun) -> str | None:
    one, other = first.info, second.info
    if one.fingerprint != other.fingerprint:
        if one.dataset == other.dataset:
            return f"they were trained on different imports of {one.dataset!r}"
        return f"they were trained on different datasets, {one.dataset!r} and {other.dataset!r}"
    if one.config["protocol"] != other.config["protocol"]:
        return "one follows the click protocol, which draws a split of its own"
    if one.split_key != other.split_key:
        return f"the click protocol draws its split from the seed, and theirs are {one.seed} and {other.seed}"
    if first.measured.data.rows_digest != second.measured.data.rows_digest:
        return "they were trained on different rows of one dataset"
    return None


def _cache_file(model: str, data: Dataset) -> Path:
    return run_store.baselines_folder() / f"{data.fingerprint}-{data.rows_digest}-{model}.npz"
