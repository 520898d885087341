"""Answers about a trained run: recommendations, exact splits of their scores, and audits."""
