"""Rules in the address, and the panel that edits them and shows what they cost.

The key `rules` names a set that is kept with the run. Each other key stands in for one field of that set.
"""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.api.run import Run
from kgexplain.data.dataset import Dataset
from kgexplain.data.importing.plain import read_table
from kgexplain.data.vocab import Vocab
from kgexplain.errors import KgexplainError
from kgexplain.runs.rules import Rules
from kgexplain.ui.components import controls, pickers, widgets
from kgexplain.ui.components.text import count, md
from kgexplain.ui.runtime import cache, frame, url
from kgexplain.viz.figure import file_stem

_OPEN = "rules.panel"
_MOST_CHIPS = 30  # a longer list comes from a file, and is kept with the run
_LISTS = {"only": "Only these items", "exclude": "Never these items"}
_MEASURES = {
    "ndcg@20": ("NDCG@20 in the backtest", ".3f"),
    "recall@20": ("Recall@20 in the backtest", ".3f"),
    "coverage": ("Items in someone's top 10", ".1%"),
    "full_lists": ("Users who still get ten", ".0%"),
    "kept": ("Top-10 places unchanged", ".0%"),
    "users": ("Users measured", ",.0f"),
}


def button() -> None:
    is_open = url.get(_OPEN) is not None
    st.button(
        "Rules",
        icon=":material/expand_less:" if is_open else ":material/filter_alt:",
        on_click=url.put,
        kwargs={_OPEN: None if is_open else "open"},
    )


def edited(run: Run, apply: Callable[[Run, Rules], Run]) -> Run:
    """The run under the address's rules. Where they cannot apply, the panel opens to mend them."""
    kept = run.saved_rules()
    chosen = _from_address(kept.get(url.get("rules") or "", Rules()))
    try:
        if (name := url.get("rules")) and name not in kept:
            run.with_rules(name)  # says which there are
        ruled = apply(run, chosen) if chosen else run
    except KgexplainError:
        _panel(run, chosen, None)
        raise
    if url.get(_OPEN):
        _panel(run, chosen, ruled)
    return ruled


def _from_address(kept: Rules) -> Rules:
    def listed(key: str, otherwise: Sequence[str] | None) -> Sequence[str] | None:
        return otherwise if (named := url.get_all(key)) is None else named

    return Rules(
        only=listed("only", kept.only) or None,
        exclude=listed("exclude", kept.exclude),
        where=listed("where", kept.where),
        new_items=controls.is_on("new", kept.new_items),
        mute=listed("mute", kept.mute),
    )


def _panel(run: Run, chosen: Rules, ruled: Run | None) -> None:
    with st.container(border=True):
        fields, effect = st.columns([3, 2], gap="large")
        with fields:
            _fields(run, chosen)
        with effect, frame.guarded():
            if ruled is not None:
                _effect(ruled)
            _sets(run, chosen, can_keep=ruled is not None)


def _fields(run: Run, chosen: Rules) -> None:
    data = run.source
    with st.grid(2, min_column_width=240):
        if len(data.triples):
            pickers.pick_many("Only items with a fact", _facts(data), "where", chosen.where)
        if (run.can("facts") and not run.fidelity) or chosen.mute:
            pickers.pick_many("Score without a relation or entity", _mutable(data), "mute", chosen.mute)
        for key, label in _LISTS.items():
            if len(ids := getattr(chosen, key) or ()) > _MOST_CHIPS:
                with st.container(gap="xsmall"):
                    st.caption(f"{label}: {len(ids):,} from a file")
                    st.button("Drop this list", f"rules.drop.{key}", on_click=url.put, kwargs={key: []})
            else:
                pickers.pick_many(label, data.items, key, ids)
    controls.toggle("Only new items, which nobody has had yet", "new", chosen.new_items)
    if not workspace.read_only():
        with st.expander("Take a list of items from a file"), frame.guarded():
            _from_file(run, chosen)


def _from_file(run: Run, chosen: Rules) -> None:
    """Such a list is too long for an address, so it is kept with the run."""
    upload = st.file_uploader("Any table with an `item` column", key="rules.file")
    with st.container(horizontal=True):
        pressed = [key for key, label in _LISTS.items() if st.button(label, disabled=upload is None)]
    if upload is None or not pressed:
        return
    given = Path(upload.name)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, f"list.{file_stem(given.suffix)}")).write_bytes(upload.getvalue())
        listed = Rules(**vars(chosen) | {pressed[0]: read_table(file, ["item"])["item"].dropna()})
    stem, kept = file_stem(given.stem).strip("_") or "list", run.saved_rules()
    names = (stem[:70] + f"-{number}" * (number > 1) for number in range(1, len(kept) + 2))
    _keep(run, listed, next(name for name in names if kept.get(name, listed) == listed))


def _effect(run: Run) -> None:
    if not run.rules:
        st.caption(
            "Rules need no retraining. They apply to lists, explanations, audiences and exports, and their "
            "effect on accuracy and coverage appears here."
        )
        return
    rows = [
        {"measure": title}
        | {side: "" if pd.isna(row[side]) else format(row[side], style) for side in row.index}
        for measure, row in _measured(run).set_index("measure").iterrows()
        for title, style in [_MEASURES[measure]]
    ]
    columns = {"measure": "Effect", "without_rules": "Without", "with_rules": "With the rules"}
    widgets.text_table(pd.DataFrame(rows), columns, numbers=list(columns)[1:])
    if unknown := run.rules.unknown(run.data):
        st.caption(
            f"Passed over, as no items of the dataset: {count(len(unknown), 'id')}, such as {md(unknown[0])}."
        )


def _sets(run: Run, chosen: Rules, can_keep: bool) -> None:
    kept, name = run.saved_rules(), url.get("rules")
    if kept:
        controls.select("Sets kept with this run", "rules", list(kept), placeholder="Choose one")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if chosen and can_keep and kept.get(name or "") != chosen and not workspace.read_only():
            typed = controls.text("Name for these rules", "rules.name", name or "").strip()
            if st.button("Replace it" if typed in kept else "Keep with the run"):
                _keep(run, chosen, typed)
        elif name in kept and not workspace.read_only() and st.button("Delete this set"):
            run.save_rules(name)
            url.put(**dict.fromkeys(url.RULES))
            st.rerun()
        if chosen or name:
            st.button("Clear the rules", on_click=url.put, kwargs=dict.fromkeys(url.RULES))


def _keep(run: Run, chosen: Rules, name: str) -> None:
    run.with_rules(chosen).save_rules(name)
    url.put(**dict.fromkeys([*url.RULES, "rules.name"]) | {"rules": name})
    st.rerun()


@cache.derived(spinner="Measuring the rules")
def _measured(run: Run) -> pd.DataFrame:
    return run.rule_effect()


@cache.derived(entries=4)
def _facts(data: Dataset) -> Vocab:
    """The conditions that some item meets, as "genre=Horror", the commonest first."""
    is_item, (head, relation, tail) = np.zeros(len(data.entities), bool), data.triples.T
    is_item[data.links[:, 1]], offset = True, relation * np.int64(len(is_item))
    keys = np.concatenate([(offset + other)[is_item[own]] for own, other in ((head, tail), (tail, head))])
    keys, counts = np.unique(keys, return_counts=True)
    relation, value = np.divmod(keys[np.argsort(-counts, kind="stable")], len(is_item))
    pairs = dict.fromkeys(zip(data.relations.names[relation], data.entities.names[value], strict=True))
    return Vocab("fact", map("=".join, pairs), map(": ".join, pairs))


@cache.derived(entries=4)
def _mutable(data: Dataset) -> Vocab:
    """Relations, then entities, the commonest first. Each goes by its name, unless that is another's id."""
    order = np.argsort(-np.bincount(data.triples[:, 2], minlength=len(data.entities)), kind="stable")
    choices = {name: f"{name} (the whole relation)" for name in data.relations.names}
    ids = set(data.entities.ids)
    for id_, name in zip(data.entities.ids[order], data.entities.names[order], strict=True):
        choices.setdefault(id_ if name in ids else name, name)
    return Vocab("name", choices, choices.values())
