"""The tab that offers all recommendations with their reasons as files."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.analysis.attributes import choices
from kgexplain.analysis.export import REASONS
from kgexplain.analysis.table_files import table_bytes
from kgexplain.api.run import Run
from kgexplain.data.dataset import Dataset
from kgexplain.ui.components import controls, tables, widgets
from kgexplain.ui.components.text import count
from kgexplain.ui.runtime import cache

_FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "DuckDB": ".duckdb"}
_PREPARED = "downloads.prepared"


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
        _preview(run, users[:2]),
        columns,
        "preview",
        f"A few rows of the top 10 for {count(len(users), 'user')}. The files also hold the {REASONS} "
        "largest reasons, each with its value, kind, history item and entity.",
    )
    if workspace.may_download():
        _recommendations(run, among)
    else:
        st.caption("This dashboard is read-only, and offers no files with every user's data.")


def _recommendations(run: Run, among: list[str]) -> None:
    """The table is made on request, behind a progress bar, and then kept for all formats."""
    identity = run.view_key, among
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.session_state.get(_PREPARED, (None, None))[0] != identity:
            slot = st.empty()
            if not slot.button("Prepare the table", type="primary"):
                return

            def report(fraction: float, message: str) -> None:
                slot.progress(fraction, message)

            table = run.recommendations_with_reasons(users=run.users(among), progress=report)
            st.session_state[_PREPARED] = identity, table
            slot.empty()
        table = st.session_state[_PREPARED][1]
        for label, suffix in _FORMATS.items():
            name = f"{run.name}-recommendations{'-backtest' * run.is_backtest}{suffix}"
            _download(f"Download {label}", partial(table_bytes, table, suffix), name)
        st.caption(count(len(table), "row"))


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
