"""The tab that offers all recommendations with their reasons as files."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.analysis.export import REASONS
from kgexplain.analysis.table_files import table_bytes
from kgexplain.api.run import Run
from kgexplain.ui.components import tables, widgets
from kgexplain.ui.components.text import count
from kgexplain.ui.runtime import cache

_FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "DuckDB": ".duckdb"}
_PREPARED = "downloads.prepared"


def show(run: Run) -> None:
    widgets.heading("Recommendations with reasons")
    columns: dict[str, str | tables.Column] = {
        "user": "User",
        "rank": "Rank",
        "name": "Item",
        "score": "Score",
    }
    for place in range(1, REASONS + 1):
        columns |= {f"reason_{place}": f"Reason {place}", f"value_{place}": tables.Column("Adds", "+.3f")}
    tables.show(
        _preview(run),
        columns | {"rest": tables.Column("Rest", "+.3f")},
        "preview",
        f"A few rows of the top 10 for all {count(len(run.data.users), 'user')}. The reasons and the rest "
        "add up to the score.",
    )
    if workspace.may_download():
        _recommendations(run)
    else:
        st.caption("This dashboard is read-only, and offers no files with every user's data.")


def _recommendations(run: Run) -> None:
    """The table is made on request, behind a progress bar, and then kept for all formats."""
    identity = run.view_key
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.session_state.get(_PREPARED, (None, None))[0] != identity:
            slot = st.empty()
            if not slot.button("Prepare the table", type="primary"):
                return

            def report(fraction: float, message: str) -> None:
                slot.progress(fraction, message)

            table = run.recommendations_with_reasons(progress=report)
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
def _preview(run: Run) -> pd.DataFrame:
    return run.recommendations_with_reasons(3, list(run.data.users.ids[:2]))
