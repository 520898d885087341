"""The Explain page."""

import streamlit as st

from kgexplain.ui import frame, selection


def render() -> None:
    frame.header("Explain", "Why was this item recommended to this user?")
    run, user = selection.user_bar()
    st.text(run.explain(user, run.recommend(user, 1)["item"][0]).sentence)
