"""From uploaded files to an import: the uploader, the options, and the questions that an import asks."""

import re
from typing import Any

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.errors import KgexplainError
from kgexplain.ui.components import widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data import mapping, stored, wording, work
from kgexplain.ui.pages.data.mapping import Plan
from kgexplain.ui.pages.data.uploads import Uploads
from kgexplain.ui.runtime import internals

_UPLOADS, _ROUND, _REFUSED, _ANSWERS = "data.uploads", "data.round", "data.refused", "data.answers"
_ENCODINGS = {
    None: "Detect it",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}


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
    encoding = st.session_state.get(f"data.encoding.{uploads.key}") or None
    with st.container():
        plan = mapping.choose(uploads, encoding)
    widgets.heading("3. Import")
    name, options = _options(uploads, plan)
    _submit(uploads, plan, name, options, outcome)


def _uploader(uploads: Uploads) -> None:
    key = f"data.files.{st.session_state.setdefault(_ROUND, 0)}"
    st.file_uploader(
        "CSV, Excel (xlsx), Parquet, JSON Lines, DuckDB or zip. Drop several at once.",
        accept_multiple_files=True,
        key=key,
        on_change=_receive,
        args=(uploads, key),
    )
    for refusal in st.session_state.get(_REFUSED, []):
        st.error(md(refusal), icon=":material/error:")


def _receive(uploads: Uploads, key: str) -> None:
    """Move the files to disk and empty the uploader, which would hold them in memory until the tab closes."""
    st.session_state.update({_ROUND: st.session_state[_ROUND] + 1, _REFUSED: [], _ANSWERS: {}})
    work.forget_failure()
    for file in st.session_state[key]:
        try:
            uploads.add(file.name, file.getvalue())
        except KgexplainError as error:
            st.session_state[_REFUSED].append(str(error))
        internals.release_upload(file.file_id)


def _what_to_bring() -> None:
    hints = {
        "Purchases, ratings or views": "A row for each time that someone chose an item, such as "
        "`customer, sku, date`. This is the only file that you need.",
        "A product sheet": "A row for each item, such as `sku, name, brand, category, price`. Its columns "
        "become the reasons in an explanation.",
        "Or a research dataset": "All the files of a RecBole, KGAT, KGIN or MKR folder, or a zip of it. "
        "They are recognised by their names.",
    }
    for column, (title, hint) in zip(st.columns(len(hints), border=True), hints.items(), strict=True):
        column.markdown(f"**{title}**\n\n{hint}")


def _options(uploads: Uploads, plan: Plan) -> tuple[str, dict[str, Any]]:
    def kept(name: str) -> dict[str, Any]:
        return {"key": f"data.{name}.{uploads.key}", "persist_state": "session"}

    name, rating, users, items, split, encoding = st.columns([4, 3, 3, 3, 5, 3], vertical_alignment="bottom")
    suggested, rated = _suggested_name(uploads, plan), plan.may_have("rating")
    chosen = name.text_input("Dataset name", placeholder=suggested, **kept("name")).strip() or suggested
    threshold = rating.number_input(
        "Lowest rating",
        value=None,
        step=0.5,
        format="%g",
        placeholder="Keep all" if rated else "No ratings",
        disabled=not rated,
        help="Rows rated below this are set aside. Every other row counts as a liking.",
        **kept("rating"),
    )
    return chosen, {
        "min_rating": threshold if rated else None,
        "min_user_count": users.number_input(
            "Items per user", 1, help="Users with fewer items than this are set aside.", **kept("users")
        ),
        "min_item_count": items.number_input(
            "Users per item", 1, help="Items with fewer users than this are set aside.", **kept("items")
        ),
        "split": _choice(
            split,
            "Rows held out for testing",
            wording.SPLITS,
            help="The model does not see these rows, and is scored on how many of them it finds.",
            **kept("split"),
        ),
        "encoding": _choice(
            encoding, "Text encoding", _ENCODINGS, help="Change it if letters look wrong.", **kept("encoding")
        ),
    }


def _choice(column: Any, label: str, labels: dict[str | None, str], **options: Any) -> str | None:
    """A select box in which None is a choice. Streamlit takes None for an empty box."""
    values = [value or "" for value in labels]
    return column.selectbox(label, values, format_func=lambda value: labels[value or None], **options) or None


def _suggested_name(uploads: Uploads, plan: Plan) -> str:
    main = [table for table in uploads.tables if table.source == plan.sources.get("interactions")]
    stem = main[0].file.name.partition(".")[0] if main else f"my {uploads.layout or ''} data"
    return re.sub(r"\W+", "-", stem).lower()[:36].strip("-") or "my-data"


def _submit(uploads: Uploads, plan: Plan, name: str, options: dict[str, Any], outcome: Any) -> None:
    try:
        workspace.check_name(name, "dataset")
    except KgexplainError as error:
        plan.problems.append(str(error))
    # The page starts at its top after an import, so that is where the outcome goes.
    with outcome:
        answered = not plan.problems and _ask_about_failure()
    with st.container():
        for problem in plan.problems:
            st.warning(md(problem), icon=":material/edit:")
        label = "Replace and import" if stored.warn_of_replacing(name) else "Import"
    if st.button(label, type="primary", icon=":material/upload:", disabled=bool(plan.problems)) or answered:
        arguments: dict[str, Any] = {**plan.sources, "columns": plan.columns, **options}
        arguments |= {key: value for key, value in st.session_state[_ANSWERS].items() if not options.get(key)}
        st.session_state[_REFUSED] = []
        work.follow(background.start_import(name, arguments), work.UPLOAD, uploads.clear)


def _ask_about_failure() -> bool:
    """Say why the last import stopped. Returns True when a question of its has just been answered."""
    if (error := work.failure(work.UPLOAD)) is None:
        return False
    message = md(wording.for_page(error.message))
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
