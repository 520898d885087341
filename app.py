"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from kgexplain.ui.runtime import server, shell, warm_up

if __name__ == "__main__":  # Streamlit runs this file for each view of a page
    shell.main()
else:  # and imports it once, to start the server
    warm_up.start()
    app = st.App(__file__, **server.EXTRAS)
