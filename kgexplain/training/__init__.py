"""Fitting, measuring, saving and repeating models."""
