"""Streamlit starts here, not in app.py, when a new server's first visitor opens /studies."""

from kgexplain.ui.runtime.shell import main

main()
