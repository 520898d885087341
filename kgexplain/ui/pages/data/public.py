"""The public datasets, each with its credit, its terms and a button."""

import streamlit as st

from kgexplain.api import background
from kgexplain.data.sources.fetch import SOURCES
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data import stored, work


def render() -> None:
    if error := work.failure(work.PUBLIC):
        message, _, addresses = error.message.partition("\n")
        st.error(md(message), icon=":material/cloud_off:")
        if addresses:
            st.code("\n".join(addresses.split()), language=None, wrap_lines=True)
            st.caption("With the files in a folder, `kgexplain fetch NAME --from FOLDER` imports them.")
    st.caption("Their terms do not allow shipping them, so a click downloads a few megabytes from GitHub.")
    for column, (name, source) in zip(st.columns(len(SOURCES), border=True), SOURCES.items(), strict=True):
        with column:
            st.subheader(md(name), anchor=False)
            st.markdown(md(source.about))
            st.caption(f"**Credit:** {md(source.credit)}\n\n**Terms:** {md(source.terms)}")
            with st.container(height="stretch", vertical_alignment="bottom"):
                verb = "Replace" if stored.warn_of_replacing(name) else "Download"
                if st.button(f"{verb} {md(name)}", icon=":material/download:"):
                    work.follow(background.start_fetching(name), work.PUBLIC)
