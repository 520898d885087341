"""Plotly and pyvis figures from result objects. Nothing here imports Streamlit."""
