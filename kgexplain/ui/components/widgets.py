"""Charts, tables and audit verdicts, drawn the same way on every page."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.ui.components import controls
from kgexplain.ui.components.text import md
from kgexplain.viz import markup

_PLOTLY = {"displayModeBar": False, "showTips": False}
_VERDICTS = {
    True: (st.success, ":material/check_circle:", "green"),
    False: (st.warning, ":material/warning:", "orange"),
    None: (st.info, ":material/info:", "blue"),
}


def chart(figure: go.Figure, how_to_read: str, key: str, **options: Any) -> Any:
    """A Plotly figure above a plain sentence (Markdown) on how to read it.

    `options` go to `st.plotly_chart`, whose result is returned: pass `on_select="rerun"` for clicks.
    """
    event = st.plotly_chart(figure, key=key, config=_PLOTLY, **options)
    st.caption(how_to_read)
    return event


def bars(html: str, how_to_read: str) -> None:
    """A figure made with `viz.markup`, such as a waterfall, above a sentence (Markdown) on reading it."""
    st.html(html)
    st.caption(how_to_read)


def table(rows: pd.DataFrame, columns: Mapping[str, Any], **options: Any) -> Any:
    """Only these columns, in this order; each maps to its heading or to an `st.column_config` column.

    Cells are plain text. `options` go to `st.dataframe`.
    """
    return st.dataframe(
        rows[list(columns)], hide_index=True, column_config=dict(columns), placeholder="", **options
    )


def text_table(rows: pd.DataFrame, columns: Mapping[str, str], numbers: Sequence[str] = ()) -> None:
    """A short table whose cells wrap, quicker to draw than `table`. The `numbers` columns align right."""
    st.html(markup.text_table(rows, columns, numbers))


def verdict(finding: Mapping[str, Any], brief: bool = False) -> None:
    """An audit finding in words, with its first sentence in bold. If `brief`, the rest is in a tooltip."""
    show, icon, colour = _VERDICTS[finding["holds"]]
    first, stop, rest = finding["verdict"].partition(". ")
    if brief:
        st.caption(f":{colour}[{icon} **{md(first + stop)}**]", help=md(rest) or None)
    else:
        show(f"**{md(first + stop)}** {md(rest)}", icon=icon)


def intents_verdict(run: Run, brief: bool = False) -> None:
    """Whether this run's intents matter. It belongs beside every chart of α or β."""
    verdict(intents_finding(run), brief)


def intents_finding(run: Run) -> Mapping[str, Any]:
    if run.fidelity:
        words = "These intents are the stand-in's. They describe the model, which does not use them."
        return {"holds": None, "verdict": words}
    return run.last_audit().findings["intents"]


def heading(title: str) -> None:
    """The heading of a section. `title` is Markdown."""
    st.markdown(f"#### {title}", anchors=False, width="content")


def heading_with_choice(title: str, options: Sequence[str], key: str) -> str:
    """A heading with a switch between views, kept under `key` in the address. "" if there is no view."""
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        heading(title)
        return controls.switch(title, key, options) if len(options) > 1 else next(iter(options), "")
