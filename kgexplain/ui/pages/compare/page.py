"""The Compare page: runs on one dataset, side by side and beside the baselines."""

from collections.abc import Iterator
from functools import partial

import psutil
import streamlit as st

from kgexplain.analysis.comparison import Comparison, compare
from kgexplain.analysis.comparison.contenders import BASELINES, check_comparable
from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.runs.store import RunInfo
from kgexplain.ui.components import selection, widgets
from kgexplain.ui.pages.compare import baselines, mkr, overall, users
from kgexplain.ui.pages.compare.shared import TABS
from kgexplain.ui.runtime import cache, frame
from kgexplain.ui.runtime.ahead import Step

_QUERY = "compare"  # the URL repeats it for each run
_PICKER = "compare.runs"
_FIRST = ("mkr", "kgin", "kgin-grounded")


def render() -> None:
    frame.header("Compare", "Which run is better, for whom, and where do they disagree?")
    left, right = st.columns((2, 7))
    with left:
        dataset = selection.choose_dataset()
    with right:
        names = _choose_runs(selection.runs_of(dataset))
    if len(names) < 2:
        raise UnsupportedError("Choose two or more runs on this dataset. The Train page makes more.")
    runs = [cache.run(name) for name in names]
    check_comparable(runs)
    with st.container():
        comparison = _comparison(runs, with_baselines=not baselines.being_fitted(runs))
    views = {
        "Accuracy": overall.accuracy,
        "By user and item": overall.groups,
        "Beyond accuracy": overall.beyond_accuracy,
        "Learning": overall.learning,
        "Agreement": users.agreement,
        users.ONE_USER: users.one_user,
    }
    if any(run.can("graph_task") for run in runs):
        views["Inside MKR"] = mkr.inside
    frame.tabs({label: partial(draw, comparison) for label, draw in views.items()}, key=TABS)


def ahead(run: Run) -> Iterator[Step]:
    """Load the runs that the page starts with, unless they would take much of the free memory."""
    infos = selection.runs_of(run.info.dataset)
    names = _default_runs(infos)
    size = sum((info.folder / info.weights_name).stat().st_size for info in infos if info.name in names)
    if len(names) < 2 or size > psutil.virtual_memory().available / 10:
        return
    yield from (partial(cache.run, name) for name in names)
    runs = [cache.run(name) for name in names]
    yield (comparison := partial(_comparison, runs, with_baselines=not baselines.is_slow(runs[0])))
    yield from overall.ahead(comparison())


@cache.derived(entries=4, spinner="Preparing the baselines, once for each dataset")
def _comparison(runs: list[Run], with_baselines: bool) -> Comparison:
    return compare(*runs, baselines=BASELINES if with_baselines else ())


def _choose_runs(infos: list[RunInfo]) -> list[str]:
    """The URL's runs, else the default ones. Runs of another dataset are a choice that was left behind."""
    labels = {info.name: selection.run_label(info) for info in infos}
    elsewhere = {info.name for info in cache.runs()} - set(labels)
    named = list(dict.fromkeys(st.query_params.get_all(_QUERY)))
    if not named or elsewhere.issuperset(named):
        st.query_params.pop(_QUERY, None)
        named = _default_runs(infos)
    named = [name for name in named if name]  # an empty value stands for a picker that was cleared
    widgets.set_choice(_PICKER, [name for name in named if name in labels], labels)

    def changed() -> None:
        st.query_params[_QUERY] = st.session_state[_PICKER] or [""]

    st.multiselect(
        "Runs",
        list(labels),
        format_func=lambda name: labels.get(name, name),
        key=_PICKER,
        on_change=changed,
        select_all=False,
    )
    return named


def _default_runs(infos: list[RunInfo]) -> list[str]:
    """MKR, KGIN and grounded KGIN on one split, as far as they exist; else any runs that share a split."""
    choices = []
    for key in dict.fromkeys(info.split_key for info in infos):
        shared = [info for info in infos if info.split_key == key]
        newest = {info.model: info.name for info in reversed(shared)}
        names = [newest[model] for model in _FIRST if model in newest]
        others = sorted(
            (info for info in shared if info.name not in names), key=lambda info: info.model in BASELINES
        )
        choices.append(names + [info.name for info in others[: max(2 - len(names), 0)]])
    return max(choices, key=lambda names: len(names) > 1, default=[])
