"""The Train page."""


def render() -> None: ...
