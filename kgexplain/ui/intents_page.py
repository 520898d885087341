"""The Intents page."""


def render() -> None: ...
