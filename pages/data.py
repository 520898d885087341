"""Streamlit starts here, not in app.py, when a new server's first visitor opens /data."""

from kgexplain.ui.shell import main

main()
