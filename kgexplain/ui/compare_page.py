"""The Compare page: runs on one dataset, side by side and beside the baselines."""

from functools import partial

import streamlit as st

from kgexplain.errors import UnsupportedError
from kgexplain.explain.comparison.contenders import BASELINES
from kgexplain.training.run_store import RunInfo
from kgexplain.ui import cache, frame, selection, widgets
from kgexplain.ui.compare import mkr, overall, users
from kgexplain.ui.compare.shared import TABS, comparison_of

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
    comparison_of(runs)  # refuses runs that cannot be compared, before any tab is drawn
    views = {
        "Accuracy": overall.accuracy,
        "By user and item": overall.groups,
        "Beyond accuracy": overall.beyond_accuracy,
        "Learning": overall.learning,
        "Agreement": users.agreement,
        users.ONE_USER: users.one_user,
    }
    if any(run.info.model == "mkr" for run in runs):
        views["Inside MKR"] = mkr.inside
    frame.tabs({label: partial(draw, runs) for label, draw in views.items()}, key=TABS)


def _choose_runs(infos: list[RunInfo]) -> list[str]:
    """The URL's runs, else the default ones. Runs of another dataset are a choice that was left behind."""
    labels = {info.name: selection.run_label(info) for info in infos}
    elsewhere = {info.name for info in cache.runs()} - set(labels)
    named = list(dict.fromkeys(st.query_params.get_all(_QUERY)))
    if not named or elsewhere.issuperset(named):
        st.query_params.pop(_QUERY, None)
        named = _default_runs(infos)
    named = [name for name in named if name]  # an empty value stands for a picker that was cleared
    widgets.set_choice(_PICKER, [name for name in named if name in labels])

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
