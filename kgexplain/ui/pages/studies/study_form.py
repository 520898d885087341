"""The form that plans a study: a ready-made one, a grid of your own, or tuning."""

from typing import Any

import streamlit as st

from kgexplain.models import MODELS
from kgexplain.training.studies.planning import plan_study, plan_tuning
from kgexplain.training.studies.ready import READY
from kgexplain.training.studies.study import WHOLE_DATA, Study
from kgexplain.ui.components import selection
from kgexplain.ui.components.settings_form import settings_of
from kgexplain.ui.components.text import count, md

_PROTOCOLS = {"ranking": "Ranking all items (NDCG)", "ctr": "Clicks, as in the MKR paper (AUC)"}


def choose_study() -> Study | None:
    """The planned study, once its button is pressed."""
    with st.container(width=860):
        kinds = ["From the papers", "My own grid", "Tuning"]
        kind = st.segmented_control("Kind of study", kinds, default=kinds[0], required=True, key="study.kind")
        first, second = st.columns(2)
        with first:
            dataset = selection.choose_dataset()
        protocol = second.selectbox(
            "Judged by", list(_PROTOCOLS), format_func=_PROTOCOLS.__getitem__, key="study.protocol"
        )
        plan = _tuning() if kind == "Tuning" else _grid() if kind == "My own grid" else _ready()

        first, second = st.columns(2)
        name = first.text_input(
            "Study name", placeholder="After its dataset and kind", key="study.name"
        ).strip()
        plan |= {"settings": {"protocol": protocol}, "name": name or None}
        if kind == "Tuning":
            budget = second.number_input("Time budget in seconds", 1, value=120, step=30, key="study.budget")
            study = plan_tuning(dataset, budget=budget, **plan)
            size = "Tries the defaults, then random settings until the time is spent."
        else:
            seeds = second.number_input(
                "Seeds", 1, 100, 3, key="study.seeds", help="More give narrower intervals."
            )
            if not (plan.get("ready") or plan["models"]):
                return None
            study = plan_study(dataset, seeds=seeds, **plan)
            size = f"{count(len(study.trials), 'trial')}, each a whole training."
        st.caption(f"{size} It runs in the background, so you can use the other pages or close the tab.")
        return study if st.button("Run the study", type="primary", icon=":material/play_arrow:") else None


def _ready() -> dict[str, Any]:
    ready = st.selectbox(
        "Experiment", list(READY), format_func=lambda name: READY[name].title, key="study.ready"
    )
    if claim := READY[ready].claim:
        st.markdown(f"**The paper's claim:** {md(claim)}")
    return {"ready": ready}


def _tuning() -> dict[str, Any]:
    return {"model": st.selectbox("Model", list(MODELS), key="study.model")}


def _grid() -> dict[str, Any]:
    first, second = st.columns(2)
    models = first.multiselect(
        "Models", list(MODELS), [next(iter(MODELS))], key="study.models", select_all=False
    )
    fields = {
        key: field for model in models for key, field in settings_of(model).items() if key != "protocol"
    }
    fields |= {
        key: {"default": 1, "description": "The share that is kept, from 0 to 1."} for key in WHOLE_DATA
    }
    keys = second.multiselect(
        "Settings to vary",
        list(fields),
        key="study.keys",
        select_all=False,
        help="The first is the chart's x axis.",
    )
    grid = {}
    for key in keys:
        field = fields[key]
        usual = field.get("enum") or ([True, False] if field.get("type") == "boolean" else [field["default"]])
        text = st.text_input(
            f"Values of {md(key)}",
            ", ".join(str(value) for value in usual if value is not None),
            key=f"study.values.{key}",
            help=f"{md(field.get('description', ''))} Use commas. Changes are from the first value.",
        )
        grid[key] = text.replace(",", " ").split()
    return {"models": models, "grid": grid}
