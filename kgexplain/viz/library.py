"""vis-network, the JavaScript that draws pyvis graphs."""

from importlib.util import find_spec
from pathlib import Path

NAME = "vis-network.min.js"


def path() -> Path:
    """pyvis's newest copy. Importing pyvis to find it would take a quarter of a second."""
    spec = find_spec("pyvis")
    assert spec is not None and spec.origin is not None
    return max(Path(spec.origin).parent.glob(f"lib/vis-*/{NAME}"))
