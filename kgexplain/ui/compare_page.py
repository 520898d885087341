"""The Compare page."""


def render() -> None: ...
