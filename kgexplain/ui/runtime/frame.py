"""The frame around a page: its header, errors as messages and fragments."""

import functools
import html
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec

import streamlit as st

from kgexplain.errors import KgexplainError, UnsupportedError
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import hints, url

P = ParamSpec("P")
_finished = itertools.count(1)
_is_inner = ContextVar("is_inner", default=False)


def header(title: str, lead: str) -> None:
    """The page's title, and a sentence on what it answers."""
    st.html(f'<div class="kg-header"><h1>{html.escape(title)}</h1><span>{html.escape(lead)}</span></div>')


@contextmanager
def guarded() -> Iterator[None]:
    """Show a KgexplainError as a message and carry on after the block.

    Every page, fragment and tab already runs inside one. Widget callbacks do not.
    """
    try:
        yield
    except UnsupportedError as error:
        st.info(md(hints.for_page(error)), icon=":material/info:")
    except KgexplainError as error:
        st.error(md(hints.for_page(error)), icon=":material/error:")


def fragment(draw: Callable[P, None]) -> Callable[P, None]:
    """`st.fragment`, guarded and marked as finished: a click inside it reruns only this function."""

    @functools.wraps(draw)
    def framed(*args: P.args, **kwargs: P.kwargs) -> None:
        with marked():
            with guarded():
                draw(*args, **kwargs)
            url.write()

    return st.fragment(framed)


@contextmanager
def marked() -> Iterator[None]:
    """End a run with a hidden number that grows with each finished run, for tests and benchmarks to await.

    A fragment within a page adds none: the page may yet give way to another, and be idle for a moment.
    """
    token = _is_inner.set(True)
    try:
        yield
    finally:
        _is_inner.reset(token)
    if not _is_inner.get():
        st.html(f'<span data-unseen data-finished="{next(_finished)}"></span>')
