"""The tab that offers all recommendations with their reasons, and the run itself, as files."""

import io
from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from kgexplain.analysis.export import REASONS
from kgexplain.analysis.table_files import table_bytes
from kgexplain.api.run import Run
from kgexplain.runs import bundle
from kgexplain.ui.components import widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.runtime import cache

_FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "DuckDB": ".duckdb"}
_PREPARED = "downloads.prepared"


def show(run: Run) -> None:
    widgets.heading("Recommendations with reasons")
    columns = {"user": "User", "rank": "Rank", "name": "Item", "score": NumberColumn("Score", format="%.3f")}
    for place in range(1, REASONS + 1):
        columns[f"reason_{place}"] = f"Reason {place}"
        columns[f"value_{place}"] = NumberColumn("Adds", format="%+.3f")
    widgets.table(_preview(run), columns | {"rest": NumberColumn("Rest", format="%+.3f")})
    st.caption(
        f"The first rows of the top 10 for all {count(len(run.data.users), 'user')}. A fact's value is "
        "all that passes through it, on a path or not. The values and the rest add up to the score."
    )
    _recommendations(run)

    widgets.heading("This run, for another machine")
    name, terms = f"{run.name}{bundle.SUFFIX}", run.data.notes.get("terms")
    st.markdown(
        "One file with the weights and the whole dataset, every user's history included. "
        "Load it there with `kgexplain import-run FILE`."
        + (f" The data's terms: {md(terms)}" if terms else "")
    )
    _download("Download the run", lambda: _bundle(run), name)


def _recommendations(run: Run) -> None:
    """The table is made on request, behind a progress bar, and then kept for all formats."""
    identity = run.name, run.info.digest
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
            name = f"{run.name}-recommendations{suffix}"
            _download(f"Download {label}", partial(table_bytes, table, suffix), name)
        st.caption(count(len(table), "row"))


def _download(label: str, content: Callable[[], bytes], name: str) -> None:
    st.download_button(
        label, content, name, "application/octet-stream", on_click="ignore", icon=":material/download:"
    )


def _bundle(run: Run) -> bytes:
    bundle.write_bundle(run, file := io.BytesIO())
    return file.getvalue()


@cache.derived()
def _preview(run: Run) -> pd.DataFrame:
    return run.recommendations_with_reasons(3, list(run.data.users.ids[:2]))
