"""The Audiences page."""
