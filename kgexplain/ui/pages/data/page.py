"""The Data page: look into a dataset, import uploaded files, or fetch a public dataset."""

from collections.abc import Iterator

import streamlit as st

from kgexplain.api.run import Run
from kgexplain.ui.pages.data import browse, entities, import_form, public, statistics, work
from kgexplain.ui.runtime import cache, frame
from kgexplain.ui.runtime.ahead import Step


def render() -> None:
    frame.header("Data", "Bring your own files, and see what is in each dataset.")
    if frame.read_only():
        st.info("This dashboard is read-only: import, download and deletion are off.", icon=":material/lock:")
        browse.render()
    elif not work.in_progress():
        views = {work.BROWSE: browse.render, work.UPLOAD: import_form.render, work.PUBLIC: public.render}
        frame.tabs(views, key=work.TAB)


def ahead(run: Run) -> Iterator[Step]:
    for info in cache.datasets():
        if info.name == run.info.dataset:
            yield from statistics.ahead(info)
            yield from entities.ahead(info)
