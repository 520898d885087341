"""The tabs of the Audiences page."""
