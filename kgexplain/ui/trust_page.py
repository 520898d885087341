"""The Trust page."""


def render() -> None: ...
