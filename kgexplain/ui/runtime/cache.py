"""One copy of each dataset, model and derived result for all sessions. Never change what these return."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import streamlit as st

from kgexplain import workspace
from kgexplain.data import store
from kgexplain.data.dataset import Dataset
from kgexplain.data.store import DatasetInfo
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.runs import store as run_store
from kgexplain.runs.store import RunInfo

if TYPE_CHECKING:  # datasets are loaded while PyTorch is still being imported
    from kgexplain.api.run import Run

F = TypeVar("F", bound=Callable[..., Any])

_IDENTITY: dict[str | type[Any], Callable[[Any], Any]] = {
    "kgexplain.analysis.comparison.Comparison": lambda found: ([*found.contenders], [*found.runs.values()]),
    "kgexplain.api.run.Run": lambda run: (*run.view_key, run.info.created),
    RunInfo: lambda info: (info.name, info.digest, info.fingerprint, info.created),
    Dataset: lambda data: (data.name, data.fingerprint, data.rows_digest),
    DatasetInfo: lambda info: (info.name, info.fingerprint),
}


def derived(entries: int = 16, spinner: str | None = None) -> Callable[[F], F]:
    """Cache a function of runs, comparisons, datasets, their infos (or lists of them) and plain values.

        @cache.derived(spinner="Finding segments")
        def _segments(run: Run, k: int) -> Segments: ...

    A run counts as the same while its weights are. The latest `entries` results are kept, and sessions
    that ask at once share one computation. Figures can be cached too.
    """
    return cast(
        Callable[[F], F],
        st.cache_resource(max_entries=entries, show_spinner=spinner or False, hash_funcs=_IDENTITY),
    )


def datasets() -> list[DatasetInfo]:
    """The readable datasets, as they are on disk now."""
    return list(_survey(_stamps("datasets", "[!.]*"))[0])


def broken_datasets() -> dict[str, str]:
    return _survey(_stamps("datasets", "[!.]*"))[1]


def runs() -> list[RunInfo]:
    """The readable runs, as they are on disk now."""
    return list(_runs(_run_stamps())[0])


def broken_runs() -> dict[str, str]:
    return _runs(_run_stamps())[1]


def dataset(name: str, fingerprint: str | None = None) -> Dataset:
    """The name's current version, or the version with this fingerprint."""
    if fingerprint is None:
        listed = [info for info in datasets() if info.name == name]
        fingerprint = (listed[0] if listed else store.dataset_info(name)).fingerprint
    return _dataset(name, fingerprint)


def run(name: str) -> "Run":
    """A saved run, loaded again only if it was replaced."""
    if why := broken_runs().get(name):
        raise KgexplainError(why)
    return _run(run_store.run_info(name))


@derived(entries=4)
def _dataset(name: str, fingerprint: str) -> Dataset:
    return store.load_dataset(name, fingerprint)


@derived(entries=12)
def _run(info: RunInfo) -> "Run":
    from kgexplain.api.run import Run

    return Run.load(info.name, _dataset(info.dataset, info.fingerprint), lazily=True)


@derived(entries=2)
def _survey(files: str) -> tuple[list[DatasetInfo], dict[str, str]]:
    return store.survey()


@derived(entries=2)
def _runs(files: str) -> tuple[list[RunInfo], dict[str, str]]:
    """A run whose version of its dataset is gone counts as broken, whatever has that name now."""
    readable, broken = run_store.survey()
    gone = {version for version in {(one.dataset, one.fingerprint) for one in readable} if _is_gone(*version)}
    for info in readable:
        if (info.dataset, info.fingerprint) in gone:
            broken[info.name] = run_store.unreadable(
                info.name, f"its dataset {info.dataset!r} is gone"
            ).message
    return [info for info in readable if info.name not in broken], broken


def _is_gone(name: str, fingerprint: str) -> bool:
    if (name, fingerprint) in [(info.name, info.fingerprint) for info in datasets()]:
        return False
    try:
        store.dataset_info(name, fingerprint)
    except KgexplainError as error:
        return isinstance(error, NotFoundError)
    return False


def _run_stamps() -> str:
    return _stamps("checkpoints", f"[!.]*/{run_store.DESCRIPTION}", "[!.]*") + _stamps("datasets", "[!.]*")


def _stamps(folder: str, *patterns: str) -> str:
    """Text that changes whenever one of these files of the workspace is written or removed."""
    stamps = []
    for path in sorted(path for pattern in patterns for path in workspace.folder(folder).glob(pattern)):
        try:
            stamps.append((str(path), (stat := path.stat()).st_mtime_ns, stat.st_size))
        except OSError:  # removed meanwhile
            continue
    return repr(stamps)
