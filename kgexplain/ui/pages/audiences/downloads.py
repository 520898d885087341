"""The tab that offers all recommendations with their reasons, and the run's report, as files."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.analysis.attributes import choices
from kgexplain.analysis.comparison.contenders import BASELINES, is_at_hand
from kgexplain.analysis.export import REASONS
from kgexplain.analysis.table_files import table_bytes
from kgexplain.api.run import Run
from kgexplain.data.dataset import Dataset
from kgexplain.ui.components import controls, pickers, tables, widgets
from kgexplain.ui.components.text import count
from kgexplain.ui.runtime import cache

_FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "DuckDB": ".duckdb"}
T = TypeVar("T")


def show(run: Run) -> None:
    widgets.heading("Recommendations with reasons")
    groups = _groups(run.source)
    among = (
        controls.multiselect("Only for users with", "among", groups, placeholder="All users")
        if groups
        else []
    )
    users = run.users(among)
    columns = {"user": "User", "rank": "Rank", "name": "Item", "score": "Score", "sentence": "Why"}
    tables.show(
        pickers.told_apart(_preview(run, users[:2])),
        columns,
        "preview",
        f"A few rows of the top 10 for {count(len(users), 'user')}. The files also hold the {REASONS} "
        "largest reasons, each with its value, kind, history item and entity.",
    )
    if workspace.may_download():
        _recommendations(run, among)
    else:
        st.caption("This dashboard is read-only, and offers no files with every user's data.")
    _report(run)


def _recommendations(run: Run, among: list[str]) -> None:
    make = partial(run.recommendations_with_reasons, users=run.users(among))
    with st.container(horizontal=True, vertical_alignment="center"):
        if (table := _prepared("table", (run.view_key, among), make)) is None:
            return
        for label, suffix in _FORMATS.items():
            name = f"{run.name}-recommendations{'-backtest' * run.is_backtest}{suffix}"
            _download(f"Download {label}", partial(table_bytes, table, suffix), name)
        st.caption(count(len(table), "row"))


def _report(run: Run) -> None:
    widgets.heading("A report for a manager")
    st.markdown(
        "One page that opens offline: accuracy against the baselines, what drives the recommendations, the "
        "intents, who is badly served, the audit's verdicts, and three examples."
    )
    if workspace.read_only() and not all(is_at_hand(model, run) for model in BASELINES):
        st.caption("It needs baselines that have not been fitted, and a read-only dashboard trains nothing.")
    elif (
        page := _prepared("report", (run.view_key, run.last_audit().complete), run.report_html)
    ) is not None:
        _download("Download the report", page.encode, f"{run.name}-report.html")


def _prepared(what: str, identity: object, make: Callable[..., T]) -> T | None:
    """Made on request, behind a progress bar, and kept for as long as `identity` is the same."""
    key = f"downloads.{what}"
    if key not in st.session_state or st.session_state[key][0] != identity:
        slot = st.empty()
        if not slot.button(f"Prepare the {what}", type="primary"):
            return None
        st.session_state[key] = identity, make(progress=slot.progress)
        slot.empty()
    return st.session_state[key][1]


def _download(label: str, content: Callable[[], bytes], name: str) -> None:
    st.download_button(
        label, content, name, "application/octet-stream", on_click="ignore", icon=":material/download:"
    )


@cache.derived()
def _groups(data: Dataset) -> dict[str, str]:
    return {
        f"{name}={group}": f"{name}: {group}" for name, groups in choices(data).items() for group in groups
    }


@cache.derived()
def _preview(run: Run, users: list[str]) -> pd.DataFrame:
    return run.recommendations_with_reasons(3, users)
