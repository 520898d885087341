"""A model's settings as widgets, built from its pydantic config."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import streamlit as st

from kgexplain.models import configure, model_type
from kgexplain.ui.components import controls
from kgexplain.ui.components.text import md

MAIN = "dim", "intents", "hops", "layers", "epochs", "learning_rate"


def choose_settings(model: str) -> dict[str, Any]:
    """Draw the main settings, and the others folded away. Returns those that were changed.

    So they act as on the command line, where giving one setting can switch on the part that it belongs to.
    """
    fields = settings_of(model)
    idle = configure(model, {}).idle  # changing one of these switches on a part that is off by default
    main = [name for name in MAIN if name in fields and name not in idle] or list(fields)
    values = _rows({name: fields[name] for name in main}, model)
    if others := {name: field for name, field in fields.items() if name not in main}:
        with st.expander("More settings"):
            values |= _rows(others, model)
    return {name: value for name, value in values.items() if value != fields[name]["default"]}


def describe(model: str, dataset: str, seed: int, config: Mapping[str, Any]) -> str:
    """What was asked of a training, as a plain sentence."""
    defaults = {key: field["default"] for key, field in settings_of(model).items()}
    changed = ", ".join(f"{key}={value}" for key, value in config.items() if value != defaults.get(key))
    return f"{model} on {dataset}, seed {seed}, with {changed or 'the default settings'}."


@cache
def settings_of(model: str) -> dict[str, dict[str, Any]]:
    """Each setting's JSON schema: its type, default, bounds and description."""
    return model_type(model).config_type.model_json_schema()["properties"]


def _rows(fields: dict[str, dict[str, Any]], model: str) -> dict[str, Any]:
    """Two widgets a row, with the switches last."""
    names, values = sorted(fields, key=lambda name: fields[name].get("type") == "boolean"), {}
    for start in range(0, len(names), 2):
        for column, name in zip(st.columns(2, vertical_alignment="bottom"), names[start:], strict=False):
            with column:
                values[name] = _widget(name, fields[name], f"{model}.{name}")
    return values


def _widget(name: str, field: dict[str, Any], key: str) -> Any:
    shown: dict[str, Any] = {"label": md(name), "key": key, "help": md(field.get("description", ""))}
    default, kind = field["default"], field.get("anyOf", [field])[0]  # an optional value is "this, or null"
    if "enum" in kind:
        return controls.select(options=kind["enum"], default=default, **shown)
    if kind["type"] == "boolean":
        return controls.toggle(default=default, **shown)
    if kind["type"] == "string":
        return controls.text(default=default, **shown)
    number = int if kind["type"] == "integer" else float
    low, high, value = (
        None if x is None else number(x) for x in (kind.get("minimum"), kind.get("maximum"), default)
    )
    style: dict[str, Any] = {"step": 1} if number is int else {"step": (value or 1.0) / 10, "format": "%g"}
    return controls.number(
        min_value=low, max_value=high, default=value, placeholder="automatic", **style, **shown
    )
