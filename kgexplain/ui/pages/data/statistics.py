"""How a dataset's interactions and facts are spread."""

import pandas as pd
import streamlit as st

from kgexplain.data import stats
from kgexplain.data.store import DatasetInfo
from kgexplain.errors import UnsupportedError
from kgexplain.ui.components import widgets
from kgexplain.ui.components.text import count
from kgexplain.ui.runtime import cache
from kgexplain.viz import dataset_bars

_RELATION_BARS = 12
_DEGREES = {  # title, and why it matters
    "users": ("Items per user", "A user with only one or two items gives a model little to go on."),
    "items": ("Users per item", "Rarely chosen items depend most on their facts."),
    "entities": ("Facts per entity", "An entity with one fact joins nothing, and a huge one says little."),
}


def activity(info: DatasetInfo) -> None:
    for column, of in zip(st.columns(2, gap="large"), ("users", "items"), strict=True):
        with column:
            _degrees(info, of)
    train, valid, test = (f"{info.splits[part]:,}" for part in ("train", "valid", "test"))
    st.markdown(
        f"To measure a model, it learns from **{train}** rows, **{valid}** tell it when to stop, and "
        f"**{test}** are held out ({info.report.split_method} split). It then serves from them all."
        + " Here each repeat is a row."
        * (sum(info.splits.values()) > info.counts["interactions"])
    )


def facts(info: DatasetInfo) -> None:
    require_facts(info)
    coverage, relations = _coverage(info), _relations(info)
    st.markdown(
        f"**{coverage['linked_items']:,} of {count(info.counts['items'], 'item')}** have facts, typically "
        f"{coverage['median_facts']:,.0f} each, and **{coverage['interaction_share']:.1%}** of the "
        "interactions are with these items. Only they can be explained by facts."
    )
    left, right = st.columns(2, gap="large")
    with left:
        widgets.heading("Facts per relation")
        rest = " The table lists the smaller ones too." * (len(relations) > _RELATION_BARS)
        widgets.bars(
            dataset_bars.relation_bars(relations.head(_RELATION_BARS)),
            f"A relation is a kind of fact, and a bar is the number of such facts.{rest}",
        )
    with right:
        _degrees(info, "entities")
    if (table := st.expander("All relations", key="data.relations", on_change="rerun")).open:
        with table:
            headings = {"triples": "Facts", "heads": "Things described", "tails": "Different values"}
            numbers = {k: st.column_config.NumberColumn(v, format="localized") for k, v in headings.items()}
            widgets.table(relations, {"name": "Relation"} | numbers)


def require_facts(info: DatasetInfo) -> None:
    if not info.counts["triples"]:
        raise UnsupportedError("This dataset has no facts. Import it with a product sheet to get some.")


def _degrees(info: DatasetInfo, of: str) -> None:
    (title, meaning), distribution = _DEGREES[of], _distribution(info, of)
    widgets.heading(title)
    widgets.bars(
        dataset_bars.degree_bars(distribution, unit := title.split()[0].lower()),
        f"A bar counts the {of} with that many {unit}. At least half have "
        f"{dataset_bars.median_degree(distribution):,} or fewer. {meaning}",
    )


@cache.derived(entries=48, spinner="Counting")
def _distribution(info: DatasetInfo, of: str) -> pd.DataFrame:
    return stats.degree_distribution(info, of)


@cache.derived(spinner="Counting")
def _coverage(info: DatasetInfo) -> dict[str, float]:
    return stats.graph_coverage(info)


@cache.derived(spinner="Counting")
def _relations(info: DatasetInfo) -> pd.DataFrame:
    return stats.relation_counts(info)
