"""Trained runs: their record, their folders and their bundles."""
