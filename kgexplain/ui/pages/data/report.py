"""The import report that is stored with a dataset."""

from collections.abc import Iterable, Sequence

import pandas as pd
import streamlit as st

from kgexplain.data import stats
from kgexplain.data.report import ImportReport
from kgexplain.data.store import DatasetInfo
from kgexplain.ui.components import widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.pages.data import wording
from kgexplain.ui.runtime import cache

_LISTED = 10_000  # rows set aside


def render(info: DatasetInfo) -> None:
    report = info.report
    for warning in report.warnings:
        st.warning(md(wording.for_page(warning)), icon=":material/warning:")
    left, right = st.columns(2, gap="large")
    with left:
        _rows(info)
        _files(report)
    with right:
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
    if report.set_aside and (table := st.expander("Line by line", key="data.lines", on_change="rerun")).open:
        with table:
            rows = _set_aside(info, info.created)
            widgets.table(rows, {"file": "File", "line": "Line", "reason": "Reason"})
            if len(rows) == _LISTED:
                st.caption(f"The first {_LISTED:,}. The dataset's `set_aside` table holds them all.")
    _section(
        "Pairs in more than one split",
        ["User", "Item", "Kept in", "Dropped from"],
        [(pair["user"], pair["item"], pair["kept_in"], pair["also_in"]) for pair in report.overlaps],
        f"{count(report.overlap_count, 'pair')} in all. Each stays in the earlier part, and is never a hit.",
    )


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
        f"Not read: {md(', '.join(report.not_read))}." if report.not_read else "Every file was read.",
    )


def _facts(report: ImportReport) -> None:
    if report.samples:
        widgets.heading("Do these facts belong to these items?")
        lines = (f"- **{md(sample.name)}**  \n{md(' · '.join(sample.facts))}" for sample in report.samples)
        st.markdown("\n".join(lines))
        st.caption("The most chosen items. If their facts are wrong, the files' ids do not mean the same.")
    _section(
        "The item sheet's columns",
        ["Column", "What became of it", "Facts"],
        [
            (c.column, c.treatment if c.used else f"left out: {c.treatment}", c.facts)
            for c in report.item_columns
        ],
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
def _set_aside(info: DatasetInfo, imported: str) -> pd.DataFrame:
    """Keyed by the import's time too: files that differ only in their bad rows give one fingerprint."""
    return stats.rows_set_aside(info, _LISTED)
