"""The import report that is stored with a dataset."""

from collections.abc import Iterable, Sequence

import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.analysis.table_files import table_bytes
from kgexplain.api import background
from kgexplain.data import stats
from kgexplain.data.report import ImportReport
from kgexplain.data.store import DatasetInfo
from kgexplain.ui.components import tables, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.data import work
from kgexplain.ui.runtime import cache, hints

_LISTED = 10_000  # rows set aside


def render(info: DatasetInfo) -> None:
    report = info.report
    for warning in report.cautions():
        st.warning(md(hints.for_page(warning)), icon=":material/warning:")
    left, right = st.columns(2, gap="large")
    with left:
        _rows(info)
        _files(report)
    with right:
        _events(info)
        _facts(report)


def _rows(info: DatasetInfo) -> None:
    report = info.report
    _section(
        "Where every row went",
        ["Table", "Read", "Kept", "Merged", "Set aside"],
        [(t.table, t.rows, t.kept, t.merged, t.set_aside) for t in report.tallies],
        "Each row that was read is kept, merged into an earlier row that it repeats, or set aside.",
    )
    _section(
        "Rows set aside",
        ["File", "Reason", "Lines", "Rows"],
        [
            (rows.file, rows.reason, _some(rows.lines[:5], rows.count), rows.count)
            for rows in report.set_aside
        ],
        "These rows are not in the dataset. Line numbers are those of your file.",
    )
    if report.set_aside or report.unread_cells:
        _bad_rows(info)
    _section(
        "Pairs in more than one split",
        ["User", "Item", "Kept in", "Dropped from"],
        [(pair["user"], pair["item"], pair["kept_in"], pair["also_in"]) for pair in report.overlaps],
        f"{count(report.overlap_count, 'pair')} in all. Each stays in the earlier part, and is never a hit.",
    )


def _bad_rows(info: DatasetInfo) -> None:
    if workspace.may_download():
        st.download_button(
            "Download every line with a problem",
            lambda: table_bytes(stats.bad_rows(info), ".csv"),
            f"{info.name}-bad-rows.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
    if (table := st.expander("Line by line", key="data.lines", on_change="rerun")).open:
        with table:
            rows = _first_bad_rows(info, info.created)
            columns = {
                "file": "File",
                "line": "Line",
                "reason": "Reason",
                "value": "Value",
                "kept": "Row kept",
            }
            tables.show(rows.fillna(""), columns, "lines")
            if len(rows) == _LISTED:
                st.caption(f"The first {_LISTED:,}. The download has them all.")


def _events(info: DatasetInfo) -> None:
    report = info.report
    if lines := [*filter(None, [report.split_reason]), *report.findings]:
        widgets.heading("How the rows were understood")
        st.markdown("\n".join(f"- {md(line)}" for line in lines))
    _section(
        "Event types",
        ["Type", "Counts as", "Rows"],
        [(t.name, "undoes a purchase" if t.undoes else f"{t.weight:g}", t.rows) for t in report.event_types],
        "A purchase counts as 1, 0 leaves a type out, and below 0 is a dislike.",
    )
    if report.event_types and not workspace.read_only():
        _reweigh(info)
    _section(
        "What is known of the users",
        ["Attribute", "Users"],
        report.attributes.items(),
        "For segments and filters. These never become facts about items.",
    )


def _reweigh(info: DatasetInfo) -> None:
    with st.popover("Change the weights"), st.form(f"data.weights.{info.fingerprint}", border=False):
        weights = {
            kind.name: st.number_input(md(kind.name), value=float(kind.weight), step=0.1, format="%g")
            for kind in info.report.event_types
            if not kind.undoes
        }
        if st.form_submit_button("Store as a new version"):
            job = background.start_import(info.name, {"append": True, "event_weights": weights})
            work.follow(job, None)


def _files(report: ImportReport) -> None:
    _section(
        "How the files were read",
        ["File", "Columns used", "Not used", "Rows"],
        [
            (
                f"{file.file} ({file.format}), as {file.table}",
                ", ".join(
                    role if role == name else f"{role} = {name}" for role, name in file.columns.items()
                ),
                ", ".join(file.unused),
                file.rows,
            )
            for file in report.files
        ],
        f"Not read: {md(', '.join(report.not_read))}."
        if report.not_read
        else "If a column is wrong, import again.",
    )


def _facts(report: ImportReport) -> None:
    if report.samples:
        widgets.heading("Do these facts belong to these items?")
        lines = (f"- **{md(sample.name)}**  \n{md(' · '.join(sample.facts))}" for sample in report.samples)
        st.markdown("\n".join(lines))
        st.caption("The most chosen items. If their facts are wrong, the files' ids do not mean the same.")
    left_out: dict[str, list[str]] = {}
    for column in (column for column in report.item_columns if not column.used):
        left_out.setdefault(column.treatment, []).append(column.column)
    _section(
        "The item sheet's columns",
        ["Column", "What became of it", "Facts"],
        [(c.column, c.treatment, c.facts) for c in report.item_columns if c.used]
        + [(", ".join(names), f"left out: {why}", 0) for why, names in left_out.items()],
        "Only a value that items share can explain anything, so links, codes and free text are left out.",
    )
    if report.unlinked:
        widgets.heading(f"{count(report.unlinked_count, 'item')} without facts")
        st.markdown(md(_some(report.unlinked, report.unlinked_count)))
        st.caption("They can still be recommended, but no fact can be the reason.")


def _section(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], how_to_read: str) -> None:
    """A table under a heading, or nothing if it has no rows."""
    if (table := pd.DataFrame(list(rows), columns=list(headings))).empty:
        return
    numbers = list(table.select_dtypes("number").columns)
    table[numbers] = table[numbers].map("{:,}".format)
    widgets.heading(title)
    widgets.text_table(table, {heading: heading for heading in headings}, numbers)
    st.caption(how_to_read)


def _some(examples: Sequence[object], total: int) -> str:
    return ", ".join(map(str, examples)) + ", …" * (total > len(examples))


@cache.derived()
def _first_bad_rows(info: DatasetInfo, imported: str) -> pd.DataFrame:
    """Keyed by the import's time too: files that differ only in their bad rows give one fingerprint."""
    return stats.bad_rows(info, _LISTED)
