"""The Data page."""


def render() -> None: ...
