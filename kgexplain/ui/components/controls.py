"""Widgets that show a key of the address, and nothing else. Each returns the value that it shows.

    model = controls.select("Model", "model", list(MODELS))
    epochs = controls.number("Epochs", "epochs", 50, min_value=1)

So reload, Back, another tab and a copied link keep a form. To change one from code, call `url.put`. A value
that the widget does not offer counts as its default. Further keywords go to the Streamlit widget.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from kgexplain.ui.runtime import frame, internals, url

Options = Mapping[str, str] | Iterable[str]  # value -> label, or values that are their own labels
_YES, _NO = "yes", "no"
_serial = itertools.count()


def select(label: str, key: str, options: Options, default: str | None = None, **style: Any) -> Any:
    """One option. It starts at `default` or the first; with a `placeholder`, it may be empty (None)."""
    labels = _labels(options)
    value = _choice(key, labels, default, required="placeholder" not in style)
    show_select(label, key, labels, value, None, **style)
    return value


def show_select(
    label: str,
    name: str,
    labels: Mapping[str, str],
    value: str | None,
    on_change: Callable[[str], None] | None,
    **style: Any,
) -> None:
    """A select box for something that is not one key of the address. `on_change` keeps the choice."""
    bound = _bind(name, value, labels, on_change)
    st.selectbox(label, list(labels), _place(labels, value), **bound.keywords, **style)


def radio(label: str, key: str, options: Options, value: str | None, **style: Any) -> None:
    """Shows `value`, which need not be among the options. Labels are Markdown."""
    labels = _labels(options)
    value = value if value in labels else None
    st.radio(label, list(labels), _place(labels, value), **_bind(key, value, labels).keywords, **style)


def switch(label: str, key: str, options: Options, default: str | None = None, **style: Any) -> str:
    """A few options side by side, with the label hidden unless `label_visibility` is given."""
    labels = _labels(options)
    value = _choice(key, labels, default) or ""
    style = {"label_visibility": "collapsed"} | _bind(key, value, labels).keywords | style
    st.segmented_control(label, list(labels), default=value, required=True, **style)
    return value


def multiselect(
    label: str, key: str, options: Options, default: Sequence[str] = (), **style: Any
) -> list[str]:
    labels, named = _labels(options), url.get_all(key)
    values = [value for value in dict.fromkeys(default if named is None else named) if value in labels]
    st.multiselect(
        label, list(labels), values, select_all=False, **_bind(key, values, labels).keywords, **style
    )
    return values


def toggle(label: str, key: str, default: bool = False, **style: Any) -> bool:
    value = is_on(key, default)
    return show_toggle(label, key, value, lambda on: url.put(**{key: _YES if on else _NO}), **style)


def is_on(key: str, default: bool = False) -> bool:
    """What `toggle` would return, without drawing it."""
    return {_YES: True, _NO: False}.get(url.get(key) or "", default)


def show_toggle(label: str, name: str, value: bool, on_change: Callable[[bool], None], **style: Any) -> bool:
    """A toggle for something that is not one key of the address. `on_change` puts it there."""
    st.toggle(label, value, **_bind(name, value, put=on_change).keywords, **style)
    return value


def text(label: str, key: str, default: str = "", **style: Any) -> str:
    value = default if url.get_all(key) is None else url.get(key) or ""
    st.text_input(label, value, **_bind(key, value).keywords, **style)
    return value


def number(label: str, key: str, default: float | None, **style: Any) -> Any:
    """Whole numbers if `default` or `step` is an int. With a default of None, it may be left empty."""
    kind = int if isinstance(style.get("step", default), int) else float
    low, high = (style.get(bound) for bound in ("min_value", "max_value"))
    try:
        value: Any = kind(url.get(key) or "")
        if not (math.isfinite(value) and (low is None or value >= low) and (high is None or value <= high)):
            value = default
    except (ValueError, OverflowError):
        value = default
    bound = _bind(key, value, put=lambda new: url.put(**{key: None if new is None else str(new)}))
    st.number_input(label, value=value, **bound.keywords, **style)
    return value


def show_slider(
    label: str, name: str, value: float, on_change: Callable[[float], None], **style: Any
) -> None:
    """A slider for something that is not one key of the address. `on_change` puts it there."""
    st.slider(label, value=value, **_bind(name, value, put=on_change).keywords, **style)


def tabs(views: Mapping[str, Callable[[], None]], key: str = "tab", default: str | None = None) -> None:
    """Tabs, by label, of which only the open one is computed."""
    chosen = _choice(key, views, default)
    bound = _bind(key, chosen, shape=list(views))
    for label, tab in zip(views, st.tabs(list(views), default=bound.first, **bound.keywords), strict=True):
        if label == chosen:
            with tab, frame.guarded():
                views[label]()


@dataclass
class _Bound:
    """A widget in the browser. It lives while it shows what the address holds, and is then replaced."""

    key: str
    first: Any  # the value with which it was made
    shows: tuple[Any, ...]  # its value, then what else sets its appearance
    keywords: dict[str, Any]


def _bind(
    key: str,
    value: Any,
    labels: Mapping[str, str] | None = None,
    put: Callable[[Any], None] | None = None,
    shape: object = None,
) -> _Bound:
    """Assigning to a widget's state can lose a race with the browser. A new widget cannot."""

    def appearance(of: Any) -> tuple[Any, ...]:  # the browser knows its choice by the label
        named = [labels.get(one) for one in (of if isinstance(of, list) else [of])] if labels else None
        return of, named, shape, url.arrivals()

    @internals.uninterrupted()
    def changed() -> None:
        # A browser that is behind still reports a widget that has gone, and Streamlit calls that a change.
        if (new := st.session_state[bound.key]) != bound.shows[0]:
            bound.shows = appearance(new)
            put(new) if put else url.put(**{key: new})

    known: dict[str, _Bound] = st.session_state.setdefault("controls.bound", {})
    if key not in known or known[key].shows != appearance(value) or known[key].key not in st.session_state:
        known[key] = _Bound(f"{key}.{next(_serial)}", value, appearance(value), {})
    bound = known[key]
    bound.keywords = {"key": bound.key, "on_change": changed}
    if labels is not None:
        bound.keywords["format_func"] = lambda option: labels.get(option, option)
    return bound


def _labels(options: Options) -> dict[str, str]:
    return dict(options) if isinstance(options, Mapping) else {option: option for option in options}


def _choice(key: str, options: Mapping[str, Any], default: str | None, required: bool = True) -> str | None:
    offers = [url.get(key), default, *(options if required else ())]
    return next((value for value in offers if value in options), None)


def _place(labels: Mapping[str, str], value: str | None) -> int | None:
    return None if value is None else list(labels).index(value)
