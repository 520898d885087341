"""The Intents page."""
