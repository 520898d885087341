"""The Home page."""


def render() -> None: ...
