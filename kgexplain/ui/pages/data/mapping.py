"""Say what each uploaded table is and which column is which, beside its first rows.

The page shows the library's guesses and passes on only the user's corrections, so what it shows is what
an import does, here or on the command line.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from kgexplain.data.importing.preview import Guess, Preview
from kgexplain.data.importing.reading import names
from kgexplain.errors import KgexplainError
from kgexplain.ui.components import controls, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data import wording
from kgexplain.ui.pages.data.uploads import Part, UploadedTable, Uploads
from kgexplain.ui.runtime import hints

_SHOWN_ROWS = 4
_LEAVE_OUT, _NO_COLUMN = "Leave this out", ""


@dataclass
class Plan:
    """What to import, and what must be settled first."""

    arguments: dict[str, Any] = field(default_factory=dict)  # of `import_dataset`: tables and columns
    problems: list[str] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)  # that the interactions have, or may have
    title: str = ""  # the name of the main file


def choose(uploads: Uploads, encoding: str | None, appending: bool) -> Plan:
    if uploads.layout and st.toggle(
        f"Read the files together, as the {md(uploads.layout)} layout",
        value=not _can_be_mapped(uploads),
        key=f"data.layout.{uploads.key}.{uploads.layout}",
        persist_state="session",
    ):
        _layout(uploads, encoding)
        return Plan({"folder": uploads.whole}, roles=set(names.roles_of("interactions")))
    guessed, order = uploads.guess_kinds(encoding), [*wording.KINDS, None]
    tables = sorted(uploads.tables, key=lambda table: order.index(guessed.get(table)))
    # Every table's kind is needed before any columns, since keys are found by what joins.
    cards = {table: _card(uploads, table, guessed.get(table), encoding) for table in tables}
    parts = {Part(table, card[0]): card[1] for table, card in cards.items() if card}
    logs = [part.table for part in parts if part.kind == "interactions"]
    plan = Plan(title=logs[0].file.name if logs else "")
    if logs and not {"items", "triples"} & {part.kind for part in parts}:
        parts |= _facts_from_interactions(uploads, list(parts), encoding)
        if not appending and not any(part.kind == "items" for part in parts):
            st.info(
                "Add a product sheet, with columns such as brand or category. Without one, an explanation "
                "can only cite items that were chosen together.",
                icon=":material/lightbulb:",
            )
    if left_out := [table.label for table, card in cards.items() if card is None]:
        st.warning(f"Not imported: {md(', '.join(left_out))}.", icon=":material/visibility_off:")
    if isinstance(guesses := uploads.guess_columns(list(parts), encoding), KgexplainError):
        plan.problems.append(hints.for_page(guesses))
        return plan
    for part, guess in guesses.items():
        _roles(parts[part], uploads, part, guess, plan)
        plan.arguments.setdefault(part.kind, []).append(part.table.source)
        plan.arguments.setdefault("columns", {}).setdefault(part.kind, []).append(uploads.choices(part))
    if (
        len(combined := [p for p, guess in guesses.items() if p.kind == "interactions" and not guess.note])
        > 1
    ):
        st.caption(f"The rows of {md(', '.join(part.table.label for part in combined))} are combined.")
    return plan


def _can_be_mapped(uploads: Uploads) -> bool:
    """Whether choosing by hand loses nothing: it cannot keep a split given by files, or name relations."""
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
                st.caption(md(hints.for_page(found)))


def _card(
    uploads: Uploads, table: UploadedTable, guess: str | None, encoding: str | None
) -> tuple[str, Any] | None:
    """Draw a table. Returns its kind and the place for its columns, unless it is left out."""
    with st.container(border=True, key=f"table-{table.key}"):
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
        if isinstance(found := table.preview(None, encoding), KgexplainError):
            st.error(f"{md(hints.for_page(found))} It is left out.", icon=":material/error:")
            return None
        kind, kinds = table.kind or guess or _LEAVE_OUT, wording.KINDS | {_LEAVE_OUT: _LEAVE_OUT}
        with (row := st.container(horizontal=True)):
            keep = partial(setattr, table, "kind")
            controls.show_select("This table holds", f"data.kind.{table.key}", kinds, kind, keep, width=260)
        as_kind = table.preview(kind, encoding) if kind in wording.KINDS else found
        _rows(as_kind if isinstance(as_kind, Preview) else found)
        if kind in wording.ABOUT:
            st.caption(wording.ABOUT[kind])
        return (kind, row) if kind in wording.KINDS else None


def _roles(row: Any, uploads: Uploads, part: Part, guess: Guess, plan: Plan) -> None:
    label, labels = part.table.label, _column_labels(guess.names)
    columns = list(labels)
    doubles = part.kind == "items" and part.table.source in plan.arguments.get("interactions", [])
    for role in ("name",) if doubles else guess.offered:
        required = role in names.KINDS[part.kind][0]
        offered = labels if required else {_NO_COLUMN: "(none)"} | labels
        shown = columns[guess.roles[role]] if role in guess.roles else _NO_COLUMN
        with row:
            controls.show_select(
                wording.ROLES[role],
                f"data.role.{part.table.key}.{part.kind}.{role}",
                offered,
                shown if shown in offered else None,
                partial(_correct, uploads.choices(part), role),
                placeholder="Choose a column",
                width=160,
            )
        if required and role not in guess.roles:
            plan.problems.append(f"{label}: choose the column for “{wording.ROLES[role]}”.")
    if guess.note:
        row.caption(md(guess.note))
    if part.kind == "interactions":
        plan.roles |= guess.roles.keys()


def _correct(choices: dict[str, str], role: str, column: str | None) -> None:
    """A column has one role, so the latest choice takes it from an earlier one."""
    for other in [other for other, chosen in choices.items() if column and chosen == column]:
        del choices[other]
    choices[role] = column or _NO_COLUMN


def _facts_from_interactions(uploads: Uploads, parts: list[Part], encoding: str | None) -> dict[Part, Any]:
    """One export often has the product's name and category in each row."""
    guesses = uploads.guess_columns(parts, encoding)
    spare = [
        part.table
        for part, guess in ({} if isinstance(guesses, KgexplainError) else guesses).items()
        if part.kind == "interactions" and "item" in guess.roles and guess.has_spare_columns
    ]
    if spare and st.checkbox(
        "There is no product sheet: take the items' names and facts from the other columns",
        value=True,
        key=f"data.self.{uploads.key}",
        help="Only columns that the data shows to be the item's are used, never an order's or a customer's.",
        persist_state="session",
    ):
        row = st.container(horizontal=True)
        return {Part(table, "items"): row for table in spare}
    return {}


def _column_labels(headings: list[str]) -> dict[str, str]:
    """How the import knows each column -> its label. A repeated name goes by its number."""
    labels: dict[str, str] = {}
    for number, name in enumerate(headings, 1):
        labels |= {str(number): f"{name} (column {number})"} if name in labels else {name: name}
    return labels


def _rows(found: Preview) -> None:
    headings = {f"c{position}": str(name) for position, name in enumerate(found.rows.columns)}
    widgets.table(found.rows.head(_SHOWN_ROWS).set_axis(list(headings), axis=1), headings, row_height=28)
