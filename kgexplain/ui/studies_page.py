"""The Studies page."""


def render() -> None: ...
