"""This project's own model, whose score is made of paths."""
