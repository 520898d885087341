"""The chosen dataset: its counts and notes, and the tabs that look into it."""

from functools import partial

import streamlit as st

from kgexplain import workspace
from kgexplain.data import store
from kgexplain.data.store import DatasetInfo
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import controls, selection
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data import entities, next_step, report, statistics, stored, work
from kgexplain.ui.runtime import cache, frame

_COUNTS = {
    "users": ("Users", "The people who chose items."),
    "items": ("Items", "The things that can be recommended."),
    "interactions": ("Interactions", "Pairs of a user and an item that they chose. Repeats count once."),
    "triples": ("Facts", "Statements such as “this tea, brand, Acme”. Also called triples."),
    "relations": ("Relations", "The kinds of fact, such as brand."),
    "entities": ("Entities", "Everything that facts mention: items, and values such as Acme."),
}
_NOTES = {"about": "", "credit": "**Credit:** ", "terms": "**Terms:** "}


def render() -> None:
    with st.container():
        stored.list_broken()
    if not (datasets := {info.name: info for info in cache.datasets()}):
        advice = "" if workspace.read_only() else f" Add one under “{work.UPLOAD}” or “{work.PUBLIC}”."
        raise UnsupportedError(f"There is no dataset yet.{advice}")
    picker, actions = st.columns([2, 5], vertical_alignment="bottom")
    with picker:
        name = selection.choose_dataset()
    info = datasets.get(name) or store.dataset_info(name)
    with actions.container(horizontal=True, horizontal_alignment="distribute"):
        with st.container(horizontal=True), frame.guarded():
            next_step.button(info)
        stored.delete_button(name)
    with st.container():
        if not next_step.training(info) and work.just_imported(name):
            st.success(
                f"**{md(name)}** is imported. Check the report below, then go on with the blue button.",
                icon=":material/check_circle:",
            )
        _summary(info)
    views = {
        "Activity": statistics.activity,
        "Facts": statistics.facts,
        "Search the facts": entities.render,
        work.REPORT: report.render,
    }
    controls.tabs({label: partial(view, info) for label, view in views.items()}, key=work.VIEW)


def _summary(info: DatasetInfo) -> None:
    counts = st.grid(len(_COUNTS), min_column_width=105)
    for key, (label, meaning) in _COUNTS.items():
        counts.metric(label, f"{info.counts[key]:,}", help=meaning)
    if notes := [lead + md(info.notes[key]) for key, lead in _NOTES.items() if info.notes.get(key)]:
        st.caption("  \n".join(notes))
