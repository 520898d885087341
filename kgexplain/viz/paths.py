"""Paths as a table, and in words that claim no more than they carry."""

from collections.abc import Sequence

import pandas as pd

from kgexplain.explain.result import KINDS, Explanation, Path
from kgexplain.viz.figure import signed
from kgexplain.viz.markup import text_table

_NO_PATH = ("item", "other", "entity", "bias")  # the kinds that are learned vectors
_MINOR = 0.25  # of the parts' total size


def views(explanation: Explanation) -> dict[str, list[Path]]:
    """The sets of paths that are worth drawing, by title. The first follows the order of the reasons."""
    order = {part.kind: place for place, part in enumerate(explanation.parts)}
    offers = {
        "Strongest": sorted(explanation.paths, key=lambda path: order.get(path.kind, len(order))),
        "Graph paths only": explanation.graph_paths
        if any(not path.steps for path in explanation.paths)
        else [],
        "Against": explanation.against,
    }
    return {title: found for title, found in offers.items() if found}


def path_table(paths: Sequence[Path]) -> str:
    """HTML with each path's contribution."""
    rows = [(signed(path.value), path.text, KINDS[path.kind]) for path in paths]
    columns = {"amount": "Contribution", "path": "Path", "kind": "Kind"}
    return text_table(pd.DataFrame(rows, columns=list(columns), dtype=object), columns, numbers=["amount"])


def caveat(explanations: Sequence[Explanation]) -> str | None:
    """What a reader must know before taking these explanations' paths for reasons, if anything."""
    sizes = [(kind, abs(value)) for explanation in explanations for kind, value in explanation.totals.items()]
    carried, whole = sum(size for kind, size in sizes if kind not in _NO_PATH), sum(size for _, size in sizes)
    if not any(explanation.paths for explanation in explanations) or carried >= _MINOR * whole:
        return None
    share = f"only {carried / whole:.0%}" if carried / whole >= 0.01 else "under 1%"
    scores = "this score" if len(explanations) == 1 else "these scores"
    return f"Named reasons carry {share} of {scores}. The rest is learned vectors that no path explains."


def how_to_read(explanation: Explanation, paths: Sequence[Path]) -> str:
    reading = (
        "Read from left to right, from the user's history to the item. Arrows point as the facts are stored."
    )
    drawn = signed(sum(path.value for path in paths))
    return (
        f"{reading} A wider line moves the score more. The legend has each kind's total; the paths drawn add "
        f"{drawn} to a score of "
        f"{signed(explanation.score).lstrip('+')}."
    )
