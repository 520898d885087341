"""The tab on what moved between two runs, which may be on different versions of the dataset."""

import streamlit as st

from kgexplain.analysis.changes import CAUSES, Changes
from kgexplain.api.run import Run, changes
from kgexplain.explain.wording import user_label
from kgexplain.ui.components import controls, pickers, selection, tables, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, navigation

TAB = "What changed"


def show(runs: list[Run]) -> None:
    """By default, from the oldest run on the earliest data to the newest on the latest."""
    by_age = sorted(runs, key=lambda run: (not selection.is_outdated(run.info), run.info.created))
    by_name, labels = (
        {run.name: run for run in by_age},
        {run.name: selection.run_label(run.info) for run in by_age},
    )
    first, second, third = st.columns(3)
    with first:
        old = by_name[controls.select("From", "old", labels)]
    with second:
        later = {name: label for name, label in reversed(labels.items()) if name != old.name}
        new = by_name[controls.select("To", "new_run", later)]
    found = _changes(old, new, None)
    st.markdown(md(found.sentence))
    columns = {"name": "Item", "before": "Before", "after": "After", "change": tables.Column("Change", "+,")}
    everything = len(found.items)
    sides = {"rose": (found.rose(everything), new), "fell": (found.fell(everything), old)}
    for column, (verb, (rows, run)) in zip(st.columns(2, gap="large"), sides.items(), strict=True):
        with column:
            widgets.heading(f"Items that {verb}")
            caption = f"The users with the item in their top {found.k}. Click one to see its audience."
            opens = tables.Opens(
                ["item"], lambda item, run=run: navigation.jump("audiences", run=run.name, item=item)
            )
            tables.show(
                pickers.told_apart(rows),
                columns,
                verb,
                caption,
                opens=opens,
                file=f"items that {verb}",
                page_size=8,
            )
    with third:
        user = selection.choose_user(new)
    _one_user(old, new, user)


def _one_user(old: Run, new: Run, user: str) -> None:
    moves = _changes(old, new, user).moves
    assert moves is not None
    widgets.heading(f"Why the list of {md(user_label(user))} moved")
    causes = {key: tables.Column(f"From {words}", "+,") for key, words in CAUSES.items()}
    columns = {"name": "Item", "was": "Was", "rank": "Now", "move": tables.Column("Places gained", "+,")}
    tables.show(
        pickers.told_apart(moves),
        columns | causes | {"cause": "Mostly"},
        "moves",
        "The three causes add up to the move. An item that is unknown, or that the user has, has no rank.",
        opens=tables.Opens(["item"], lambda item: navigation.jump_to_explanation(new.name, user, item)),
        file=f"moves of {user}",
        page_size=20,
    )


@cache.derived(entries=32, spinner="Comparing the lists")
def _changes(old: Run, new: Run, user: str | None) -> Changes:
    return changes(old, new, user)
