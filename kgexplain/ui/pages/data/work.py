"""An import in a thread of its own, so that a click or a visit to another page does not interrupt it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import streamlit as st

from kgexplain.data.importing.options import Progress
from kgexplain.data.report import ImportReport
from kgexplain.errors import KgexplainError
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import url

TAB, BROWSE, UPLOAD, PUBLIC = "data.tab", "Datasets", "Import your files", "Public datasets"
VIEW, REPORT = "data.view", "Import report"
_WORK, _FAILURE, _IMPORTED = "data.work", "data.failure", "data.imported"
_REDRAW_SECONDS = 0.4

Importer = Callable[[Progress], ImportReport]


class _Work:
    def __init__(self, name: str, tab: str, importer: Importer) -> None:
        self.name, self.tab, self.progress = name, tab, (0.0, "Starting")
        self.outcome: Future[ImportReport] = Future()
        threading.Thread(target=self._run, args=(importer,), daemon=True).start()

    def _run(self, importer: Importer) -> None:
        try:
            self.outcome.set_result(importer(lambda *progress: setattr(self, "progress", progress)))
        except Exception as error:  # raised again on the page
            self.outcome.set_exception(error)


def start(name: str, tab: str, importer: Importer) -> None:
    """Import the dataset `name`. Success opens its report, and failure returns to `tab`."""
    forget_failure()
    if _WORK not in st.session_state:
        st.session_state[_WORK] = _Work(name, tab, importer)
    st.rerun()


def in_progress() -> bool:
    """Draw the running import, if there is one. Call it before the tabs, as it chooses the one to open."""
    if (work := st.session_state.get(_WORK)) is None:
        return False
    if not work.outcome.done():
        _progress(work)
        return True
    del st.session_state[_WORK]
    try:
        work.outcome.result()
    except KgexplainError as error:
        st.session_state.update({TAB: work.tab, _FAILURE: (work.tab, error)})
    else:
        st.session_state.update({TAB: BROWSE, VIEW: REPORT, _IMPORTED: work.name})
        url.put(dataset=work.name, run=None, user=None, item=None)
    return False


def failure(tab: str) -> KgexplainError | None:
    """Why the last import from this tab stopped."""
    where, error = st.session_state.get(_FAILURE, (None, None))
    return error if where == tab else None


def forget_failure() -> None:
    st.session_state.pop(_FAILURE, None)


def just_imported(name: str) -> bool:
    return st.session_state.get(_IMPORTED) == name


@st.fragment(run_every=_REDRAW_SECONDS)
def _progress(work: _Work) -> None:
    if work.outcome.done():
        st.rerun()
    fraction, message = work.progress
    with st.container(border=True):
        st.markdown(f"Importing **{md(work.name)}**")
        st.progress(min(fraction, 1.0), md(message))
        st.caption("You can use the other pages meanwhile.")
