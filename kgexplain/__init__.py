"""Exact explanations of knowledge-graph recommenders."""
