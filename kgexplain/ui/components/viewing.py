"""The top of a page that answers from one view of a run: today's or the backtest, its reasons and rules."""

from typing import Any

import streamlit as st

from kgexplain.api.run import Run
from kgexplain.runs.rules import Rules
from kgexplain.runs.views import BACKTEST, TODAY
from kgexplain.ui.components import controls, rules, selection, stand_ins
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, frame, url

_VIEWS = {TODAY: "Today", BACKTEST: "Backtest"}
_MEANINGS = {
    TODAY: "**Today's view:** what the model recommends now, from every row.",
    BACKTEST: "**Backtest:** what the model recommended from the training rows alone. A hit is an "
    "item that the user went on to like.",
}


def header(title: str, lead: str, with_rules: bool = True) -> None:
    """The page's title, with the switch between views and the button for rules at its right."""
    with st.container(horizontal=True, vertical_alignment="center"):
        frame.header(title, lead)
        controls.switch("View", "view", _VIEWS)
        if with_rules:
            rules.button()


def apply(run: Run, with_rules: bool = True) -> Run:
    """The view of `run` that the address names. It says which that is, and draws any open rules."""
    run = run.backtest if url.get("view") == BACKTEST else run
    with st.container(horizontal=True, vertical_alignment="center"):
        said = st.container(width="stretch")
        asks_for_stand_in = stand_ins.choose([run])
    run = stand_ins.through(run) if asks_for_stand_in else run
    stand_ins.notice(run)
    if with_rules:
        run = rules.edited(run, _ruled)
    notes = [_MEANINGS[run.view]]
    if run.rules:
        notes.append(f":orange-background[**Rules:** {md(run.rules)}.]")
    if selection.is_outdated(run.info):
        notes.append(":orange-background[This run was trained on an earlier version of its dataset.]")
    said.caption(" ".join(notes))
    return run


def keys_of(run: Run) -> dict[str, Any]:
    """What a link needs to open this run and view, without rules."""
    return {"run": run.name, "view": BACKTEST if run.is_backtest else None} | dict.fromkeys(url.RULES)


@cache.derived(entries=8, spinner="Applying the rules")
def _ruled(run: Run, chosen: Rules) -> Run:
    return run.with_rules(chosen)
