"""Paths as a table, and in words that claim no more than they carry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kgexplain.explain.result import LINKS, Explanation, Node, Path
from kgexplain.viz.figure import signed
from kgexplain.viz.markup import text_table

_NO_PATH = ("item", "other", "entity", "bias", "unexplained")  # the kinds that name no reason
_NOTABLE = 0.02  # of what raises a score
_TRACE = 0.001  # of the strongest path; one that adds less is not drawn beside it
_MINOR = 0.25  # of the parts' total size


def views(explanation: Explanation) -> dict[str, list[Path]]:
    """The sets of paths that are worth drawing, by title."""
    strongest = leading(explanation)
    offers = {
        "Strongest": strongest,
        "Graph paths only": explanation.graph_paths if any(not path.steps for path in strongest) else [],
        "Against": explanation.against,
    }
    return {title: found for title, found in offers.items() if found}


def leading(explanation: Explanation) -> list[Path]:
    """The paths in the order of the reasons, and of each reason's, first those that its label names."""
    order = {part.kind: place for place, part in enumerate(explanation.parts)}

    def place(path: Path) -> tuple[int, bool]:
        is_named = len(path.nodes) < 2 or path.nodes[-2].name in (path.reason or "")
        return order.get(path.kind, len(order)), not is_named

    found = [*explanation.paths, *_direct(explanation)]
    least = _TRACE * max((abs(path.value) for path in found), default=0.0)
    return sorted((path for path in found if abs(path.value) >= least), key=place)


def _direct(explanation: Explanation) -> Iterator[Path]:
    """The notable reasons that start from no other item: the item's own past, and the user's tastes."""
    item = Node(explanation.item, explanation.item_name, "recommended")
    least = _NOTABLE * sum(part.value for part in explanation.parts if part.value > 0)
    for part in explanation.parts:
        for one in (one for one in part.members or [part] if one.value > least):
            if part.kind == "again":
                habits = explanation.by_intent[:-1]  # the one that carries just this, if the model has it
                habit = next(iter(habits["name"][np.isclose(habits["value"], one.value)]), None)
                ends = replace(item, kind="history"), item
                yield Path(part.kind, ends, (), one.value, intent=habit, reason=part.label)
            elif one.intent and not any(path.kind == part.kind for path in explanation.paths):
                yield Path(part.kind, (item,), (), one.value, intent=one.intent, reason=part.label)


def path_table(paths: Sequence[Path]) -> str:
    """HTML with each path's contribution."""
    rows = [(signed(path.value), _text(path), path.intent) for path in paths]
    columns = {"amount": "Adds", "path": "Path", "intent": "Through the intent"}
    table = pd.DataFrame(rows, columns=list(columns), dtype=object).dropna(axis=1, how="all")
    return text_table(table, {name: columns[name] for name in table}, numbers=["amount"])


def _text(path: Path) -> str:
    return path.text if path.nodes[1:] else f"{path.intent} ─{LINKS[path.kind]}→ {path.nodes[0].name}"


def caveat(explanations: Sequence[Explanation]) -> str | None:
    """What a reader must know before taking these explanations' paths for reasons, if anything."""
    sizes = [
        (kind, abs(value)) for one in explanations for kind, value in one.totals.items() if kind != "level"
    ]
    carried, whole = sum(size for kind, size in sizes if kind not in _NO_PATH), sum(size for _, size in sizes)
    if not carried or carried >= _MINOR * whole:
        return None
    share = f"only {carried / whole:.0%}" if carried / whole >= 0.01 else "under 1%"
    scores = "this score" if len(explanations) == 1 else "these scores"
    rest = (
        "not accounted for by the stand-in"
        if "unexplained" in dict(sizes)
        else "learned vectors that no path explains"
    )
    return f"Named reasons carry {share} of {scores}. The rest is {rest}."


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
