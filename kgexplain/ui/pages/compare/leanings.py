"""The tab on how runs differ in kind: what each leans on, by which relations, and for whom."""

import pandas as pd
import streamlit as st

from kgexplain.analysis.comparison import Comparison
from kgexplain.analysis.leanings import Leanings
from kgexplain.ui.components import controls, stand_ins, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.compare.shared import runs_in
from kgexplain.ui.runtime import cache
from kgexplain.viz.comparison import grouped_bars

TAB = "What drives them"
_MOST_GROUPS = 6


def show(comparison: Comparison) -> None:
    for run in runs_in(comparison):
        stand_ins.through(run.today)
    found = _leanings(comparison)
    if any(fidelity and fidelity.poor for fidelity in found.fidelity.values()):
        st.warning("A stand-in's fidelity is poor, so do not rely on its shares.", icon=":material/warning:")
    st.markdown("\n".join(f"- {md(sentence)}" for sentence in found.sentences))
    kinds, relations, users = st.columns(3, gap="large")
    with kinds:
        widgets.heading("By kind of reason")
        _bars(comparison, found.by_kind, "name", "Each kind's share of a top-10 score.")
    with relations:
        widgets.heading("By relation")
        _bars(comparison, found.by_relation, "name", "The share that comes through facts of each relation.")
    with users:
        widgets.heading("For whom")
        name = controls.select(
            "Reason", "lean", _largest(found.by_kind, "name"), label_visibility="collapsed"
        )
        rows = found.by_activity[found.by_activity["name"] == name]
        _bars(comparison, rows, "group", "Its share for users with short and long histories.", by_size=False)


def _bars(comparison: Comparison, rows: pd.DataFrame, group: str, reading: str, by_size: bool = True) -> None:
    if rows.empty:
        st.caption("None of these runs has any.")
        return
    shares = rows.pivot_table("share", group, "run", "sum", sort=False).reindex(columns=list(comparison.runs))
    shares = shares.loc[_largest(rows, group)] if by_size else shares.sort_index(key=_shortest)
    table = shares.fillna(0).rename_axis(index="group", columns="run").stack().reset_index(name="share")
    widgets.bars(grouped_bars(comparison, table, "share"), reading)


def _shortest(groups: pd.Index) -> pd.Index:
    """Of groups such as "5–12 items"."""
    return groups.astype(str).str.replace(",", "").str.extract(r"(\d+)", expand=False).astype(int)


def _largest(rows: pd.DataFrame, group: str) -> list[str]:
    return list(rows.groupby(group)["share"].max().nlargest(_MOST_GROUPS).index)


@cache.derived(spinner="Splitting a sample of each run's scores")
def _leanings(comparison: Comparison) -> Leanings:
    return comparison.leanings()
