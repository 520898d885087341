"""The options of an import, as widgets."""

from collections.abc import Collection
from typing import Any

import streamlit as st

from kgexplain.errors import KgexplainError
from kgexplain.ui.pages.data import wording

_ENCODINGS = {
    None: "Detect it",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
_REPEATS = {None: "If people come back to items", "yes": "Yes", "no": "No"}


def key(name: str, form: str) -> str:
    return f"data.{name}.{form}"


def choose(form: str, roles: Collection[str], suggested: str) -> tuple[str, dict[str, Any]]:
    """The dataset's name, and keywords of `import_dataset`. Only options that `roles` can use are shown."""

    def kept(name: str) -> dict[str, Any]:
        return {"key": key(name, form), "persist_state": "session"}

    def number(label: str, name: str, empty: str, help_: str, **limits: Any) -> Any:
        return st.number_input(
            label, value=None, placeholder=empty, help=help_, width=170, **limits, **kept(name)
        )

    options: dict[str, Any] = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Dataset name", placeholder=suggested, width=260, **kept("name")).strip()
        options["split"] = _choice(
            "Rows held out for testing",
            wording.SPLITS,
            help="A model is measured on these rows before it learns from them too.",
            width=300,
            **kept("split"),
        )
        if options["split"] == "cutoff":
            day = st.date_input("From this date", None, min_value="1900-01-01", width=170, **kept("cutoff"))
            options["cutoff"] = day and day.isoformat()
        repeats = _choice("Recommend what a user already has", _REPEATS, width=260, **kept("repeats"))
        options["repeats"] = repeats and repeats == "yes"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if "rating" in roles:
            scale = {"step": 0.5, "format": "%g"}
            options["dislike_below"] = number(
                "Dislikes are below", "dislike", "The middle", "Lower ratings count against an item.", **scale
            )
            options["min_rating"] = number(
                "Lowest rating", "rating", "Keep all", "Rows rated below this are set aside.", **scale
            )
        for option, one, other in (
            ("min_user_count", "Items per user", "Users with fewer items"),
            ("min_item_count", "Users per item", "Items with fewer users"),
        ):
            options[option] = number(one, option, "Any", f"{other} than this are set aside.", min_value=1)
        if "event" in roles:
            options["event_weights"] = st.text_input(
                "Weights of event types",
                placeholder="As usual, or view=0.1, cart=0.5",
                help="A purchase has 1, 0 leaves a type out, and below 0 is a dislike.",
                width=260,
                **kept("weights"),
            )
        options["encoding"] = _choice(
            "Text encoding",
            _ENCODINGS,
            help="Change it if letters look wrong.",
            width=170,
            **kept("encoding"),
        )
    return name or suggested, options


def read_weights(text: str) -> dict[str, float]:
    """`view=0.1, cart=0.5`."""
    pairs = [part.rpartition("=") for part in text.split(",") if part.strip()]
    try:
        return {name.strip(): float(weight) for name, _, weight in pairs}
    except ValueError as error:
        raise KgexplainError("Write the weights of event types as view=0.1, cart=0.5.") from error


def _choice(label: str, labels: dict[str | None, str], **options: Any) -> str | None:
    """A select box in which None is a choice. Streamlit takes None for an empty box."""
    values = [value or "" for value in labels]
    return st.selectbox(label, values, format_func=lambda value: labels[value or None], **options) or None
