"""Pickers for the dataset, run, user and item, which the URL holds. Each draws itself where it is called.

    left, middle, right = st.columns(3)
    with left:
        dataset = selection.choose_dataset()
    with middle:
        run = selection.choose_run(dataset)
    with right:
        user = selection.choose_user(run)

`run_bar()` is the usual row. If the URL names something unknown, the picker says so and
stays empty, and the page stops there: it never shows another user's results under that link.
"""

from collections.abc import Callable, Sequence
from typing import NoReturn

import streamlit as st

from kgexplain.api.run import Run
from kgexplain.data import store
from kgexplain.data.vocab import Vocab
from kgexplain.errors import NotFoundError, UnsupportedError
from kgexplain.models import MODELS
from kgexplain.runs.store import RunInfo
from kgexplain.ui.components import controls, example, pickers
from kgexplain.ui.runtime import cache, url


def run_bar() -> Run:
    """A row with the dataset and run pickers."""
    first, second, _ = st.container(key="bar").columns((2, 3, 4))
    with first:
        dataset = choose_dataset()
    with second:
        return choose_run(dataset)


def choose_dataset(of_runs: Sequence[str] = ()) -> str:
    """The dataset of the URL's run or `of_runs`, else the URL's, else the one last trained on."""
    names, runs = store.dataset_names(), cache.runs()
    of_run = next(
        (info.dataset for run in (url.get("run"), *of_runs) for info in runs if info.name == run), None
    )
    name = of_run or url.get("dataset") or default_dataset()
    _select("Dataset", "dataset", {name: name for name in names}, name)
    if name is None:
        raise UnsupportedError("There is no dataset yet. Import one on the Data page.")
    if name not in names:
        _refuse("dataset", lambda: store.dataset_info(name))
    if not any(info.dataset == name for info in runs) and name in cache.broken_datasets():
        _refuse("dataset", lambda: store.dataset_info(name))
    return name


def choose_run(dataset: str) -> Run:
    """One of the dataset's runs, loaded: the URL's, else the first of `runs_of`."""
    labels = {info.name: run_label(info) for info in runs_of(dataset)}
    name = url.get("run") or next(iter(labels), None)
    _select("Run", "run", labels, name)
    if name is None:
        raise UnsupportedError(f"No model has been trained on {dataset!r} yet. Train one on the Train page.")
    if name not in labels:
        _refuse("run", lambda: cache.run(name))
    return cache.run(name)


def choose_user(run: Run) -> str:
    """A user's id: the URL's, else one who makes a telling example."""
    user = pickers.pick_one("User", run.data.users, "user", example.telling_user(run))
    return known("user", run.data.users, user or "")


def choose_item(run: Run, default: str, suggested: Sequence[str] = (), label: str = "Item") -> str:
    """An item's id: the URL's, else `default`, which does not follow the visitor to other pages."""
    item = pickers.pick_one(label, run.data.items, "item", default, suggested=suggested) or default
    return item if url.get("item") is None else known("item", run.data.items, item)


def runs_of(dataset: str) -> list[RunInfo]:
    """The dataset's runs: those on its current version first, then in the order of `MODELS`, newest first."""
    order = {model: place for place, model in enumerate(MODELS)}
    runs = [info for info in cache.runs() if info.dataset == dataset]
    runs.sort(key=lambda info: info.created, reverse=True)
    return sorted(runs, key=lambda info: (is_outdated(info), order.get(info.model, len(order))))


def default_run() -> RunInfo | None:
    """The first run of the URL's dataset, else of the one last trained on."""
    return next(iter(runs_of(url.get("dataset") or "") or runs_of(default_dataset() or "")), None)


def is_outdated(info: RunInfo) -> bool:
    """Whether the run's dataset has a later version than the one that it was trained on."""
    return any(one.name == info.dataset and one.fingerprint != info.fingerprint for one in cache.datasets())


def run_label(info: RunInfo) -> str:
    notes = [info.model] * (not info.name.endswith(info.model)) + ["earlier data"] * is_outdated(info)
    return f"{info.name} ({', '.join(notes)})" if notes else info.name


def default_dataset() -> str | None:
    names = store.dataset_names()
    if trained := [info for info in cache.runs() if info.dataset in names]:
        return max(trained, key=lambda info: info.created).dataset
    return next((info.name for info in cache.datasets()), None)


def _select(label: str, key: str, labels: dict[str, str], value: str | None) -> None:
    """Empty if `value` is unknown."""
    if value is not None:
        url.pin(**{key: value})
    controls.select(label, key, labels, **({} if value in labels else {"placeholder": "Choose"}))


def known(key: str, vocab: Vocab, id_: str) -> str:
    """`id_`, which the URL then holds under `key`; an error if the vocabulary lacks it."""
    if id_ not in vocab:
        _refuse(key, lambda: vocab.index(id_))
    url.pin(**{key: id_})
    return id_


def all_known(key: str, vocab: Vocab, ids: Sequence[str]) -> tuple[str, ...]:
    if not all(id_ in vocab for id_ in ids):
        _refuse(key, lambda: vocab.indexes(ids))
    return tuple(ids)


def _refuse(key: str, look_up: Callable[[], object]) -> NoReturn:
    """Raise the library's own message, and keep the bad value from following the visitor to other pages."""
    url.forget(key)
    look_up()
    raise NotFoundError(f"That {key} has just changed. Choose it again.")
