"""Datasets: readers, validation, the DuckDB store and the arrays that models use."""
