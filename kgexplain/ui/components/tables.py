"""A table of any length that sorts, pages and downloads in full. Its order and page are in the address."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from pandas.api import types

from kgexplain import workspace
from kgexplain.analysis.table_files import table_bytes
from kgexplain.ui.runtime import frame, navigation, url
from kgexplain.viz.figure import file_stem
from kgexplain.viz.markup import align, as_text, cell


class Column(NamedTuple):
    title: str
    style: str = ""  # a format such as ".0%", for numbers; by default, that of their type


class Opens(NamedTuple):
    """What a click on a row does: `action` gets these columns of it as keywords."""

    columns: Sequence[str]
    action: Callable[..., None]


def to_explanation(run: str, *columns: str) -> Opens:
    """Open the row's `user`, and its `item` if that is among the `columns`, on the Explain page."""
    return Opens(("user", *columns), partial(navigation.jump_to_explanation, run))


@frame.fragment
def show(
    rows: pd.DataFrame,
    columns: Mapping[str, Any],
    key: str,
    caption: str = "",
    *,
    opens: Opens | None = None,
    file: str | None = None,
    page_size: int = 10,
) -> None:
    """`columns` maps each to its title or `Column`. `caption` is Markdown, and `file` names the download."""
    shown = {name: Column(one) if isinstance(one, str) else one for name, one in columns.items()}
    sort_key, page_key = f"{key}.sort", f"{key}{url.PAGE}"
    order = url.get(sort_key) or ""
    if (by := order.removeprefix("-")) in shown:
        rows = rows.sort_values(by, ascending=by == order, kind="stable", key=_sortable)
    pages, asked = max(-(-len(rows) // page_size), 1), url.get(page_key) or ""
    page = min(max(int(asked[:9]), 1), pages) if asked.isdecimal() else 1
    start = (page - 1) * page_size
    html = _html(rows.iloc[start : start + page_size], shown, order, opens)
    if pages > 1:
        html += _pager(page, pages, f"{start + 1:,}–{min(start + page_size, len(rows)):,} of {len(rows):,}")

    def turn() -> None:
        step = st.session_state[f"table-{key}"].get("turn") or {}
        url.put(**{sort_key: step.get("sort", order) or None, page_key: step.get("page")})

    clicked = _component()(data=html, key=f"table-{key}", on_turn_change=turn, on_open_change=lambda: None)
    if opens and clicked.open:
        opens.action(**{name: clicked.open[name] for name in opens.columns})
    if caption or file:
        with st.container(horizontal=True, vertical_alignment="top", wrap=False):
            st.caption(caption, width="stretch")
            if file and len(rows) and workspace.may_download():
                _download(rows, file, key)


def _sortable(values: pd.Series) -> pd.Series:
    """Ids that are all numbers sort as numbers, and other text in any letter case."""
    if not (types.is_string_dtype(values) or types.is_object_dtype(values)):
        return values
    numbers = pd.to_numeric(values, errors="coerce")
    return numbers if numbers.count() == values.count() else values.astype("str").str.casefold()


def _html(rows: pd.DataFrame, columns: Mapping[str, Column], order: str, opens: Opens | None) -> str:
    numeric = {name: types.is_numeric_dtype(rows[name]) for name in columns}
    headings = ""
    for name, column in columns.items():
        state = {name: "ascending", f"-{name}": "descending"}.get(order, "none")
        descends_next = state == "ascending" or (
            state == "none" and numeric[name] and name not in ("rank", "was")
        )
        button = _button("turn", {"sort": "-" * descends_next + name}, as_text(column.title))
        headings += f'<th aria-sort="{state}"{align(numeric[name])}>{button}</th>'
    body = ""
    for row in rows.to_dict("records"):
        cells = {name: _cell(row[name], column.style) for name, column in columns.items()}
        if opens:
            first = next(iter(cells))
            cells[first] = _button("open", {name: row[name] for name in opens.columns}, cells[first])
        tags = (cell(html, row[name], columns[name].title, numeric[name]) for name, html in cells.items())
        body += f"<tr>{''.join(tags)}</tr>"
    return f'<div class="kg-scroll"><table class="kg-table"><tr>{headings}</tr>{body}</table></div>'


def _cell(value: Any, style: str) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "✓" * value
    if isinstance(value, pd.Timestamp):
        return f"<time>{value:%Y-%m-%d}</time>"
    if isinstance(value, int | float):
        style = style.replace("+", "") if value == 0 else style
        return format(value, style or ("," if isinstance(value, int) else ",.3f")).replace("-", "−")
    return as_text(value)


def _pager(page: int, pages: int, place: str) -> str:
    steps = ("First", "⇤", 1), ("Previous", "←", page - 1), ("Next", "→", page + 1), ("Last", "⇥", pages)
    buttons = [
        _button(
            "turn",
            {"page": str(to)},
            mark,
            f' aria-label="{name} page"' + " disabled" * (to == page or not 0 < to <= pages),
        )
        for name, mark, to in steps
    ]
    return f'<nav class="kg-pager">{"".join(buttons[:2])}<span>{place}</span>{"".join(buttons[2:])}</nav>'


def _button(event: str, value: Mapping[str, object], html: str, more: str = "") -> str:
    return f'<button data-event="{event}" data-value="{escape(json.dumps(value))}"{more}>{html}</button>'


def _download(rows: pd.DataFrame, name: str, key: str) -> None:
    st.download_button(
        "CSV",
        partial(table_bytes, rows, ".csv"),
        f"{file_stem(name)}.csv",
        "text/csv",
        key=f"table-{key}-download",
        help=f"Download all {len(rows):,} rows, in this order.",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


@st.cache_resource(show_spinner=False)
def _component() -> Callable[..., Any]:
    script = (files("kgexplain.ui.components") / "table.js").read_text("utf-8")
    return st.components.v2.component(
        "kgexplain_table", html='<div class="kg-whole"></div>', js=script, isolate_styles=False
    )
