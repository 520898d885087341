"""The Compare page: runs on one dataset, side by side and beside the baselines."""

from functools import partial

import streamlit as st

from kgexplain.analysis.comparison import Comparison, compare
from kgexplain.analysis.comparison.contenders import BASELINES, check_comparable
from kgexplain.api.run import Run
from kgexplain.errors import UnsupportedError
from kgexplain.runs.store import UNVERIFIED, RunInfo
from kgexplain.ui.components import controls, selection
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.compare import baselines, changes, leanings, mkr, overall, users
from kgexplain.ui.runtime import cache, frame, url

_FIRST = ("mkr", "kgin", "kgin-grounded")


def render() -> None:
    frame.header("Compare", "Which run is better, for whom, and where do they disagree?")
    left, right = st.columns((2, 7))
    with left:
        dataset = selection.choose_dataset(url.get_all("compare") or ())
    with right:
        names = _choose_runs(selection.runs_of(dataset))
    if len(names) < 2:
        raise UnsupportedError("Choose two or more runs on this dataset. The Train page makes more.")
    runs = [cache.run(name) for name in names]
    if len({run.info.fingerprint for run in runs}) > 1:
        st.caption(
            "**Today's view.** These runs are on different versions of the dataset, with different held-out "
            "rows, so their accuracy does not compare. Their lists do."
        )
        controls.tabs({changes.TAB: partial(changes.show, runs)})
        return
    check_comparable(runs)
    today = url.get("tab") in (changes.TAB, leanings.TAB)
    st.caption(
        "**Today's view:** what each run recommends now, from every row."
        if today
        else "**Backtest:** each run learned from the training rows, and is judged on the held-out ones."
    )
    with st.container():
        comparison = _comparison(runs, baselines.available(runs))
    for name in (run.name for run in runs if not run.info.verified):
        st.warning(f"**{md(name)}:** {UNVERIFIED}", icon=":material/warning:")
    views = {
        "Accuracy": overall.accuracy,
        leanings.TAB: leanings.show,
        "By user and item": overall.groups,
        "Beyond accuracy": overall.beyond_accuracy,
        "Learning": overall.learning,
        "Wins and agreement": users.agreement,
        users.ONE_USER: users.one_user,
        changes.TAB: lambda _: changes.show(runs),
    }
    if any("graph_rmse" in run.metrics for run in runs):  # asking the models would build them all
        views["Inside MKR"] = mkr.inside
    controls.tabs({label: partial(draw, comparison) for label, draw in views.items()})


@cache.derived(entries=4, spinner="Preparing the baselines, once for each dataset")
def _comparison(runs: list[Run], models: tuple[str, ...]) -> Comparison:
    return compare(*runs, baselines=models)


def _choose_runs(infos: list[RunInfo]) -> list[str]:
    """The address's runs, else the default ones. One that is gone is left out, with a note."""
    labels = {info.name: selection.run_label(info) for info in infos}
    names = controls.multiselect("Runs", "compare", labels, _default_runs(infos))
    for name in dict.fromkeys(url.get_all("compare") or ()):
        if name not in labels:
            st.warning(
                f"This dataset has no run {md(repr(name))}, so it is left out.", icon=":material/warning:"
            )
    return names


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
