"""Paths as a table, and in words that claim no more than they carry."""

from collections.abc import Sequence

import pandas as pd

from kgexplain.explain.result import KINDS, Explanation, Path
from kgexplain.viz.figure import signed
from kgexplain.viz.markup import text_table

_NO_PATH = ("item", "other", "entity", "bias")  # the kinds that are learned vectors
_MINOR = 0.25  # of the parts' total size
EVIDENCE = (
    "These paths are evidence, not reasons: no path enters this model's score. They are the links in the "
    "graph that agree best with what it learned."
)


def is_evidence(paths: Sequence[Path]) -> bool:
    return any(path.kind == "evidence" for path in paths)


def kind_name(kind: str) -> str:
    return {"graph": "Graph path", "evidence": "Evidence, not part of the score"}.get(kind) or KINDS[kind]


def views(explanation: Explanation) -> dict[str, list[Path]]:
    """The sets of paths that are worth drawing, by title."""
    offers = {
        "Strongest": explanation.paths,
        "Graph paths only": explanation.graph_paths if explanation.graph_paths != explanation.paths else [],
        "Against": explanation.against,
    }
    return {title: found for title, found in offers.items() if found}


def path_table(paths: Sequence[Path]) -> str:
    """HTML with each path's contribution or, for evidence, its support."""
    rows = [
        (
            signed(path.value) if path.support is None else f"{path.support:.2f}",
            path.text,
            kind_name(path.kind),
        )
        for path in paths
    ]
    columns = {"amount": "Support" if is_evidence(paths) else "Contribution", "path": "Path", "kind": "Kind"}
    return text_table(pd.DataFrame(rows, columns=list(columns), dtype=object), columns, numbers=["amount"])


def caveat(explanations: Sequence[Explanation]) -> str | None:
    """What a reader must know before taking these explanations' paths for reasons, if anything."""
    if any(is_evidence(explanation.paths) for explanation in explanations):
        return EVIDENCE
    sizes = [(kind, abs(value)) for explanation in explanations for kind, value in explanation.totals.items()]
    carried, whole = sum(size for kind, size in sizes if kind not in _NO_PATH), sum(size for _, size in sizes)
    if not carried or carried >= _MINOR * whole:
        return None
    share = f"only {carried / whole:.0%}" if carried / whole >= 0.01 else "under 1%"
    scores = "this score" if len(explanations) == 1 else "these scores"
    return f"All paths together carry {share} of {scores}. The rest is learned vectors that no path explains."


def how_to_read(explanation: Explanation, paths: Sequence[Path]) -> str:
    reading = (
        "Read from left to right, from the user's history to the item. Arrows point as the facts are stored."
    )
    if is_evidence(paths):
        return reading
    drawn = signed(sum(path.value for path in paths))
    return (
        f"{reading} A wider line moves the score more. The paths drawn add {drawn} to a score of "
        f"{signed(explanation.score).lstrip('+')}."
    )
