"""Streamlit starts here, not in app.py, when a new server's first visitor opens /trust."""

from kgexplain.ui.runtime.shell import main

main()
