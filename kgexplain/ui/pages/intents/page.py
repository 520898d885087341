"""The Intents page: what each intent attends to, who has it, and whether any of that matters."""

import plotly.graph_objects as go
import streamlit as st

from kgexplain.api.run import Run
from kgexplain.explain.intents import Intents
from kgexplain.ui.components import controls, segment_tables, selection, tables, viewing, widgets
from kgexplain.ui.runtime import cache, navigation, url
from kgexplain.viz import intents as charts

_USERS = "Users (β)"


def render() -> None:
    viewing.header("Intents", "Which motives did the model learn, and who has them?", with_rules=False)
    run = viewing.apply(selection.run_bar(), with_rules=False)
    intents = _intents(run)
    widgets.intents_verdict(run)
    controls.tabs(
        {
            "Overview": lambda: _overview(run, intents),
            "Relations (α)": lambda: _alpha(intents),
            _USERS: lambda: _beta(run),
            "Independence": lambda: _independence(intents),
        }
    )


def _overview(run: Run, intents: Intents) -> None:
    table = charts.intent_table(intents)
    columns = {"intent": "Intent", "kind": "Kind", "facts": "Leading facts", "items": "Leading items"}
    columns = {name: title for name, title in columns.items() if table[name].nunique() > (name == "kind")}
    tables.show(
        table,
        columns | {"mean": tables.Column("Mean β", ".0%"), "users": "Users for whom it leads"},
        "intents",
        "A *relation* intent follows one kind of fact from the history, a *taste* likes certain facts, and a "
        f"*habit* needs no fact. {segment_tables.LEADING} Click an intent to list its users.",
        opens=tables.Opens(["intent"], _list_users),
        file=f"intents of {run.name}",
        page_size=30,
    )


def _alpha(intents: Intents) -> None:
    reading = (
        "Each row shows how an intent shares its attention α among the relations, and sums to 1. "
        "A row of even colour prefers none."
        + " Habits read no relation, and are left out."
        * ("habit" in intents.kinds)
    )
    widgets.bars(charts.alpha_heatmap(intents), reading)


def _list_users(intent: str) -> None:
    url.put(tab=_USERS, intent=intent)
    st.rerun()


def _beta(run: Run) -> None:
    widgets.chart(*_across_users(run), "intents.beta")

    found = segment_tables.segments_of(run)
    sizes = found.users["intent"].value_counts()
    labels = {
        name: f"{name} ({size:,})" for name in found.users["intent"].cat.categories for size in [sizes[name]]
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        intent = controls.select("Users whose leading intent is", "intent", labels, sizes.idxmax(), width=520)
        navigation.link(
            "audiences", "See these groups as segments →", tab="Segments", group=segment_tables.BY_INTENT
        )
    st.caption(segment_tables.LEADING)
    weights = found.beta[intent] if intent in found.beta else found.beta.max(axis=1)
    users = found.users.assign(beta=weights.to_numpy())[found.users["intent"] == intent]
    title = "β on it" if intent in found.beta else "Largest β"
    segment_tables.users(
        run, users.sort_values("beta", ascending=False), intent, beta=tables.Column(title, ".0%")
    )


def _independence(intents: Intents) -> None:
    reading = (
        "The distance correlation between each two intents' vectors: 0 is independent, and 1 alike. "
        "A strong cell off the diagonal marks two intents whose vectors say much the same."
    )
    widgets.bars(charts.independence_heatmap(intents), reading)


@cache.derived()
def _intents(run: Run) -> Intents:
    return run.intents()


@cache.derived()
def _across_users(run: Run) -> tuple[go.Figure, str]:
    return charts.beta_across_users(_intents(run))
