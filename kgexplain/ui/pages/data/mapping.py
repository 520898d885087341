"""Say what each uploaded table is and which column is which, beside its first rows."""

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from kgexplain.data.importing.preview import Preview
from kgexplain.data.importing.reading import names
from kgexplain.data.importing.reading.sources import Source
from kgexplain.ui.components import widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data import guessing, wording
from kgexplain.ui.pages.data.uploads import UploadedTable, Uploads

_SHOWN_ROWS = 4
_LEAVE_OUT, _NO_COLUMN = "Leave this out", ""


@dataclass
class Plan:
    """What to import, and what must be settled first."""

    sources: dict[str, Source] = field(default_factory=dict)  # by keyword of `import_dataset`
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    item_ids: set[str] = field(default_factory=set)  # of the first interactions

    def may_have(self, role: str) -> bool:
        return "folder" in self.sources or bool(self.columns.get("interactions", {}).get(role))


def choose(uploads: Uploads, encoding: str | None) -> Plan:
    if uploads.layout and st.toggle(
        f"Read the files together, as the {md(uploads.layout)} layout",
        value=not _can_be_mapped(uploads),
        key=f"data.layout.{uploads.key}.{uploads.layout}",
        persist_state="session",
    ):
        _layout(uploads, encoding)
        return Plan({"folder": uploads.whole})
    plan, guessed = Plan(), guessing.guess_kinds(uploads.tables, encoding)
    place = {table: list(wording.KINDS).index(kind) for table, kind in guessed.items()}
    for table in sorted(uploads.tables, key=lambda table: place.get(table, len(wording.KINDS))):
        with st.container(border=True, key=f"table-{table.key}"):
            _table(uploads, table, guessed.get(table), encoding, plan)
    if "interactions" not in plan.sources:
        plan.problems.append(f"One file must be “{wording.KINDS['interactions']}”: who chose which item.")
    elif not plan.problems and not {"items", "triples"} & plan.sources.keys():
        _facts_from_interactions(uploads, encoding, plan)
    return plan


def _can_be_mapped(uploads: Uploads) -> bool:
    """Whether choosing by hand loses nothing: it cannot join split files, or name relations."""
    labels = " ".join(table.label.lower() for table in uploads.tables)
    return uploads.layout == "tables" and "interactions" in labels and "relations" not in labels


def _layout(uploads: Uploads, encoding: str | None) -> None:
    with st.container(border=True):
        st.markdown(md(", ".join(table.label for table in uploads.tables)))
        st.caption("These names say what each file is, so there is nothing to choose.")
        tables = {table.label: table for table in uploads.tables}
        label = st.selectbox("Look into a file", list(tables), index=None, width=360)
        if label is not None:
            found = tables[label].preview(None, encoding)
            if isinstance(found, Preview):
                _rows(found)
            else:
                st.caption(md(wording.for_page(found)))


def _table(
    uploads: Uploads, table: UploadedTable, guess: str | None, encoding: str | None, plan: Plan
) -> None:
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        st.markdown(f":material/table: **{md(table.label)}**")
        st.button(
            "Remove the file",
            key=f"data.remove.{table.key}",
            type="tertiary",
            icon=":material/close:",
            on_click=uploads.remove,
            args=(table.file,),
        )
    if isinstance(found := table.preview(None, encoding), str):
        st.error(f"{md(wording.for_page(found))} It is left out.", icon=":material/error:")
        return
    row, kinds = st.container(horizontal=True), [*wording.KINDS, _LEAVE_OUT]
    kind = row.selectbox(
        "This table holds",
        kinds,
        index=kinds.index(guess or _LEAVE_OUT),
        format_func=lambda kind: wording.KINDS.get(kind, kind),
        key=f"data.kind.{table.key}.{guess}",
        width=260,
        persist_state="session",
    )
    if kind in wording.KINDS and isinstance(as_kind := table.preview(kind, encoding), Preview):
        found = as_kind
        if kind in plan.sources:
            plan.problems.append(f"Two tables are “{wording.KINDS[kind]}”. Leave one out, or join them.")
        plan.sources[kind] = table.source
        plan.columns[kind] = _roles(row, table, kind, found, plan)
    _rows(found)
    if kind == "items":
        st.caption(
            "Its other columns, such as a brand or a category, become the facts that explanations cite."
        )


def _roles(row: Any, table: UploadedTable, kind: str, found: Preview, plan: Plan) -> dict[str, str]:
    labels, guessed, chosen = _column_labels(found), dict(found.columns), dict[str, str]()
    if kind == "items" and (matching := guessing.matching_column(found, plan.item_ids)):
        guessed = {role: name for role, name in guessed.items() if name != matching} | {"item": matching}
    for role in names.roles_of(kind):
        required = role in names.KINDS[kind][0]
        offered = labels if required else {_NO_COLUMN: "(none)"} | labels
        guess = guessed.get(role, _NO_COLUMN)
        column = row.selectbox(
            wording.ROLES[role],
            list(offered),
            index=list(offered).index(guess) if guess in offered else None,
            format_func=offered.__getitem__,
            placeholder="Choose a column",
            key=f"data.role.{table.key}.{kind}.{role}.{guess}",
            width=160,
            persist_state="session",
        )
        if column is None:
            plan.problems.append(f"{table.label}: choose the column for “{wording.ROLES[role]}”.")
        elif column and column in chosen.values():
            plan.problems.append(f"{table.label}: the column “{labels[column]}” is chosen twice.")
        chosen[role] = column or _NO_COLUMN
    if kind == "interactions" and chosen["item"]:
        plan.item_ids = set(found.rows.iloc[:, list(labels).index(chosen["item"])])
    return chosen


def _facts_from_interactions(uploads: Uploads, encoding: str | None, plan: Plan) -> None:
    """One export often has the product's name and category in each row."""
    table = next(table for table in uploads.tables if table.source == plan.sources["interactions"])
    found, taken = table.preview("items", encoding), plan.columns["interactions"]
    spare = isinstance(found, Preview) and set(found.rows.columns) - set(taken.values())
    if spare and st.checkbox(
        "There is no product sheet: take the items' names and facts from this table's other columns",
        value=True,
        key=f"data.self.{table.key}",
        persist_state="session",
    ):
        free = [str(name) for name in found.rows.columns if name in spare]  # type: ignore[union-attr]
        name = next((free[position] for position in names.candidates("items", "name", free)), _NO_COLUMN)
        plan.sources["items"], plan.columns["items"] = table.source, {"item": taken["item"], "name": name}
    else:
        st.info(
            "Add a product sheet, with columns such as brand or category. Without one, an explanation can "
            "only cite items that were chosen together.",
            icon=":material/lightbulb:",
        )


def _column_labels(found: Preview) -> dict[str, str]:
    """How the import knows each column -> its label. A repeated name goes by its number."""
    labels: dict[str, str] = {}
    for number, name in enumerate(map(str, found.rows.columns), 1):
        labels |= {str(number): f"{name} (column {number})"} if name in labels else {name: name}
    return labels


def _rows(found: Preview) -> None:
    headings = {f"c{position}": str(name) for position, name in enumerate(found.rows.columns)}
    widgets.table(found.rows.head(_SHOWN_ROWS).set_axis(list(headings), axis=1), headings, row_height=28)
