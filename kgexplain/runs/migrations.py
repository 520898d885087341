"""Brings what an earlier release stored to the present form, in memory. Files are never rewritten."""

from torch import Tensor


def migrate(state: dict[str, Tensor]) -> dict[str, Tensor]:
    if "nodes" in state:  # format 1 held KGIN's vectors at the top
        state = {
            f"vectors.{key}" if key in ("users", "nodes", "relations") else key: state[key] for key in state
        }
    return state
