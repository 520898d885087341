"""From uploaded files to an import: the uploader, the options, and the questions that an import asks."""

import unicodedata
from typing import Any

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.data import store
from kgexplain.errors import KgexplainError
from kgexplain.ui.components import widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data import mapping, settings, stored, wording, work
from kgexplain.ui.pages.data.mapping import Plan
from kgexplain.ui.pages.data.uploads import Uploads
from kgexplain.ui.runtime import hints, internals

_UPLOADS, _ROUND, _REFUSED, _ANSWERS = "data.uploads", "data.round", "data.refused", "data.answers"


def render() -> None:
    uploads: Uploads = st.session_state.setdefault(_UPLOADS, Uploads())
    outcome = st.container()
    widgets.heading("1. Add your files")
    _uploader(uploads)
    if not uploads.tables:
        _what_to_bring()
        return
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        widgets.heading("2. Check what each file is")
        st.button("Start again", type="tertiary", icon=":material/restart_alt:", on_click=uploads.clear)
    encoding = st.session_state.get(settings.key("encoding", uploads.key)) or None
    with st.container():
        plan = mapping.choose(
            uploads, encoding, bool(st.session_state.get(settings.key("append", uploads.key)))
        )
    widgets.heading("3. Import")
    stem = plan.title.partition(".")[0] or f"my {uploads.layout or ''} data"
    words = "".join(c if c == "_" or unicodedata.category(c)[0] in "LMN" else " " for c in stem).split()
    suggested = "-".join(words).lower()[:36].strip("-") or "my-data"
    name, options = settings.choose(uploads.key, plan.roles, suggested)
    _submit(uploads, plan, name, options, outcome)


def _uploader(uploads: Uploads) -> None:
    key = f"data.files.{st.session_state.setdefault(_ROUND, 0)}"
    st.file_uploader(
        "CSV, Excel, ODS, Parquet, JSON, SQLite, DuckDB, RDF or zip. Drop several at once.",
        accept_multiple_files=True,
        key=key,
        on_change=_receive,
        args=(uploads, key),
    )
    for refusal in st.session_state.get(_REFUSED, []):
        st.error(md(refusal), icon=":material/error:")


@internals.uninterrupted()
def _receive(uploads: Uploads, key: str) -> None:
    """Move the files to disk and empty the uploader, which would hold them in memory until the tab closes.

    Until the browser has the empty uploader, each click reports the same files again, as nameless stubs.
    """
    if not (files := [file for file in st.session_state[key] if hasattr(file, "name")]):
        return
    st.session_state.update({_ROUND: st.session_state[_ROUND] + 1, _REFUSED: [], _ANSWERS: {}})
    work.forget_failure()
    for file in files:
        try:
            uploads.add(file.name, file.getvalue())
        except KgexplainError as error:
            st.session_state[_REFUSED].append(hints.for_page(error))
        internals.release_upload(file.file_id)


def _what_to_bring() -> None:
    examples = {
        "Purchases, ratings or views": "A row for each time that someone chose an item, such as "
        "`customer, sku, date`. This is the only file that you need.",
        "A product sheet": "A row for each item, such as `sku, name, brand, category, price`. Its columns "
        "become the reasons in an explanation.",
        "Or a research dataset": "All the files of a MovieLens, RecBole, KGAT, KGIN, MKR or RippleNet "
        "folder, or a zip of it. They are recognised by their names.",
    }
    for column, (title, hint) in zip(st.columns(len(examples), border=True), examples.items(), strict=True):
        column.markdown(f"**{title}**\n\n{hint}")


def _submit(uploads: Uploads, plan: Plan, name: str, options: dict[str, Any], outcome: Any) -> None:
    try:
        workspace.check_name(name, "dataset")
        options["event_weights"] = settings.read_weights(options.get("event_weights", ""))
    except KgexplainError as error:
        plan.problems.append(hints.for_page(error))
    with st.container():
        options["append"] = name in store.dataset_names() and st.checkbox(
            f"Add these files to **{md(name)}**, and keep what it has",
            help="Rows that it already has count once.",
            key=settings.key("append", uploads.key),
            persist_state="session",
        )
        usable = {"folder", "columns" if options["append"] else "interactions"} & plan.arguments.keys()
        if not usable and not plan.problems:
            plan.problems.append(f"One file must be “{wording.KINDS['interactions']}”: who chose which item.")
        for problem in plan.problems:
            st.warning(md(problem), icon=":material/edit:")
        replaces = not options["append"] and stored.warn_of_replacing(name)
    # The page starts at its top after an import, so that is where the outcome goes.
    with outcome:
        answered = not plan.problems and _ask_about_failure()
    label = "Replace and import" if replaces else "Import"
    if st.button(label, type="primary", icon=":material/upload:", disabled=bool(plan.problems)) or answered:
        arguments: dict[str, Any] = plan.arguments | options
        arguments |= {key: value for key, value in st.session_state[_ANSWERS].items() if not options.get(key)}
        st.session_state[_REFUSED] = []
        work.follow(background.start_import(name, arguments), work.UPLOAD, uploads.clear)


def _ask_about_failure() -> bool:
    """Say why the last import stopped. Returns True when a question of its has just been answered."""
    if (error := work.failure(work.UPLOAD)) is None:
        return False
    message = md(hints.for_page(error))
    if not (option := next((hint.option for hint in error.hints if hint.option in wording.ANSWERS), None)):
        st.error(f"**Nothing was imported.** {message}", icon=":material/error:")
        return False
    st.warning(f"**One question before the import.** {message}", icon=":material/help:")
    with st.container(horizontal=True):
        for value, label in wording.ANSWERS[option].items():
            if st.button(label):
                st.session_state[_ANSWERS][option] = value
                return True
    return False
