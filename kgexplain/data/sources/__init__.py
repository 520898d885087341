"""Datasets that need no files of the user's: the demo, public ones and simulations."""
