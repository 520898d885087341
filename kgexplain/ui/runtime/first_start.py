"""The demo that fills an empty workspace. One thread builds it, and every session watches its progress.

The library is imported late here, so that the bar shows while its kernels are first compiled.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path

import streamlit as st
from filelock import FileLock

from kgexplain import workspace
from kgexplain.errors import KgexplainError
from kgexplain.ui.runtime import warm_up

MODELS = ("kgin-grounded", "kgin", "mkr")
_USUAL_EPOCHS = 40  # only paces the bar


class _Build:
    def __init__(self) -> None:
        self.progress = 0.02, "Preparing the models"
        self.outcome: Future[None] = Future()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            warm_up.wait()
            fill_workspace(lambda *progress: setattr(self, "progress", progress))
            self.outcome.set_result(None)
        except Exception as error:  # raised again in each waiting session
            self.outcome.set_exception(error)


_lock = threading.Lock()
_builds: dict[
    Path, _Build | None
] = {}  # by workspace: each is looked at once, so a deleted demo stays deleted


def ensure() -> None:
    """Return once the workspace is ready, building the demo behind a progress bar if it was empty."""
    home = workspace.home()
    with _lock:
        if home not in _builds:
            _builds[home] = _Build() if _is_empty() or _unfinished().exists() else None
        build = _builds[home]
    if build is None:
        return
    with (place := st.empty()).container():
        if not build.outcome.done():
            st.title("Setting up the demo", anchor=False)
            st.markdown(
                "This happens once. The demo has well-known films, whose facts are model-written, and "
                "simulated viewers. Three recommenders are now being trained on it, on this machine."
            )
            bar = st.progress(*build.progress)
            while wait([build.outcome], timeout=0.2).not_done:
                bar.progress(*build.progress)
    place.empty()
    with _lock:
        if _builds.get(home) is build:
            _builds[home] = None
    build.outcome.result()


def request() -> None:
    """Build the demo now, in a workspace that has other data. The next `ensure` shows the progress."""
    with _lock:
        _builds[workspace.home()] = _builds.get(workspace.home()) or _Build()


def fill_workspace(report: Callable[[float, str], None]) -> None:
    """Add whatever is missing of the demo and its runs. Safe beside another process that does the same."""
    from kgexplain.api import run as api
    from kgexplain.data import store
    from kgexplain.data.sources import demo
    from kgexplain.ops.jit import one_thread
    from kgexplain.runs import store as run_store

    marker = _unfinished()
    try:
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    except OSError as error:
        raise KgexplainError(
            f"Could not write to the workspace {workspace.home()}: {error.strerror}. Set KGEXPLAIN_HOME to a "
            "folder that you can write to."
        ) from error
    # On data this small, waking a second thread costs more than it saves.
    with FileLock(marker.with_suffix(".lock")), one_thread():
        report(0.15, "Building the dataset")
        if demo.DEMO not in [info.name for info in store.list_datasets()]:
            demo.build_demo()
        data = store.load_dataset(demo.DEMO)
        trained = {info.model for info in run_store.list_runs() if info.fingerprint == data.fingerprint}
        for place, model in enumerate(MODELS):

            def on_epoch(point: api.Epoch, place: int = place, model: str = model) -> None:
                done = place + point.epoch / (point.epoch + _USUAL_EPOCHS / 2)
                report(0.25 + 0.75 * done / len(MODELS), f"Training {model}, epoch {point.epoch}")

            if model not in trained:
                api.train(data, model, run_store.free_name(f"{demo.DEMO}-{model}"), on_epoch=on_epoch)
        marker.unlink(missing_ok=True)


def _is_empty() -> bool:
    return not any(any(workspace.folder(kind).glob("[!.]*")) for kind in ("datasets", "checkpoints"))


def _unfinished() -> Path:
    """Exists during a build, so that one that was interrupted is finished at the next start."""
    return workspace.folder("datasets") / ".demo-unfinished"
