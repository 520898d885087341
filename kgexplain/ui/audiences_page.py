"""The Audiences page."""


def render() -> None: ...
