"""The Data page: look into a dataset, import uploaded files, or fetch a public dataset."""

import streamlit as st

from kgexplain import workspace
from kgexplain.ui.components import controls
from kgexplain.ui.pages.data import browse, import_form, public, work
from kgexplain.ui.runtime import frame


def render() -> None:
    frame.header("Data", "Bring your own files, and see what is in each dataset.")
    if workspace.read_only():
        st.info("This dashboard is read-only: import, download and deletion are off.", icon=":material/lock:")
        browse.render()
    elif not work.in_progress():
        views = {work.BROWSE: browse.render, work.UPLOAD: import_form.render, work.PUBLIC: public.render}
        controls.tabs(views, key=work.TAB)
