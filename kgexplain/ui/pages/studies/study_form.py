"""The form that plans a study: a ready-made one, a grid of your own, or tuning."""

from typing import Any

import streamlit as st

from kgexplain.models import MODELS
from kgexplain.training.studies.planning import plan_study, plan_tuning
from kgexplain.training.studies.ready import READY
from kgexplain.training.studies.study import WHOLE_DATA, Study
from kgexplain.ui.components import controls, selection
from kgexplain.ui.components.settings_form import settings_of
from kgexplain.ui.components.text import count, md

_PROTOCOLS = {"ranking": "Ranking all items (NDCG)", "ctr": "Clicks, as in the MKR paper (AUC)"}


def choose_study() -> Study | None:
    """The planned study, once its button is pressed."""
    with st.container(width=860):
        kinds = ["From the papers", "My own grid", "Tuning"]
        kind = controls.switch("Kind of study", "kind", kinds, label_visibility="visible")
        first, second = st.columns(2)
        with first:
            dataset = selection.choose_dataset()
        with second:
            protocol = controls.select("Judged by", "protocol", _PROTOCOLS)
        plan = _tuning() if kind == "Tuning" else _grid() if kind == "My own grid" else _ready()

        first, second = st.columns(2)
        with first:
            name = controls.text("Study name", "name", placeholder="After its dataset and kind").strip()
        plan |= {"settings": {"protocol": protocol}, "name": name or None}
        if kind == "Tuning":
            with second:
                budget = controls.number("Time budget in seconds", "budget", 120, min_value=1, step=30)
            study = plan_tuning(dataset, budget=budget, **plan)
            size = "Tries the defaults, then random settings until the time is spent."
        else:
            with second:
                seeds = controls.number(
                    "Seeds", "seeds", 3, min_value=1, max_value=100, help="More give narrower intervals."
                )
            if not (plan.get("ready") or plan["models"]):
                return None
            study = plan_study(dataset, seeds=seeds, **plan)
            size = f"{count(len(study.trials), 'trial')}, each a whole training."
        st.caption(f"{size} It runs in the background, so you can use the other pages or close the tab.")
        return study if st.button("Run the study", type="primary", icon=":material/play_arrow:") else None


def _ready() -> dict[str, Any]:
    ready = controls.select(
        "Experiment", "experiment", {name: design.title for name, design in READY.items()}
    )
    if claim := READY[ready].claim:
        st.markdown(f"**The paper's claim:** {md(claim)}")
    return {"ready": ready}


def _tuning() -> dict[str, Any]:
    return {"model": controls.select("Model", "model", list(MODELS))}


def _grid() -> dict[str, Any]:
    first, second = st.columns(2)
    with first:
        models = controls.multiselect("Models", "models", list(MODELS), [next(iter(MODELS))])
    fields = {
        key: field for model in models for key, field in settings_of(model).items() if key != "protocol"
    }
    fields |= {
        key: {"default": 1, "description": "The share that is kept, from 0 to 1."} for key in WHOLE_DATA
    }
    with second:
        keys = controls.multiselect(
            "Settings to vary", "vary", list(fields), help="The first is the chart's x axis."
        )
    grid = {}
    for key in keys:
        field = fields[key]
        usual = field.get("enum") or ([True, False] if field.get("type") == "boolean" else [field["default"]])
        text = controls.text(
            f"Values of {md(key)}",
            f"values.{key}",
            ", ".join(str(value) for value in usual if value is not None),
            help=f"{md(field.get('description', ''))} Use commas. Changes are from the first value.",
        )
        grid[key] = text.replace(",", " ").split()
    return {"models": models, "grid": grid}
