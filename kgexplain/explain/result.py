"""An explanation, in the user's own ids and names."""

from collections import UserDict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import pandas as pd

from kgexplain.models.stand_in.fidelity import Fidelity


class _Words(UserDict[str, str]):
    """By kind of part. An outside model's kinds are worded as they are spelled."""

    def __init__(self, words: dict[str, str], otherwise: Callable[[str], str]) -> None:
        super().__init__(words)
        self.otherwise = otherwise

    def __missing__(self, kind: str) -> str:
        return self.otherwise(kind.replace("_", " "))


KINDS = _Words(
    {
        "graph": "Graph paths",
        "together": "Liked together",
        "item": "The item's own vector",
        "other": "Learned vectors, on no path",
        "entity": "The item's entity",
        "bias": "Biases",
        "popularity": "Popularity",
        "lately": "Popular lately",
        "again": "Buy again",
        "followed": "Often comes next",
        "taste": "Tastes",
        "dislike": "Disliked items",
        "new": "Being new",
        "favoured": "Favoured for everybody",
        "level": "The user's baseline score",
        "unexplained": "Not accounted for by the stand-in",
    },
    str.capitalize,
)
LINKS = _Words(  # on the line from a history item, or an intent, to the item
    {
        "together": "liked together",
        "followed": "often followed by",
        "dislike": "disliked",
        "again": "had before",
        "taste": "suits the taste",
    },
    str,
)


@dataclass(frozen=True)
class Part:
    label: str
    value: float
    kind: str  # a key of KINDS, or "history" for all that comes through one history item
    # Its largest facts, history items or intents, and the rest: they sum to it.
    members: tuple["Part", ...] = ()
    intent: str | None = None  # the one that it is about, or that leads it


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    kind: Literal["history", "entity", "item", "recommended"]  # "item": one passed on the way


@dataclass(frozen=True)
class Step:
    """A stored fact. `forward` says whether the path crosses it from head to tail."""

    head: str
    relation: str
    tail: str
    label: str
    forward: bool


@dataclass(frozen=True)
class Path:
    """From a history item to the recommended one. `value` is what it added to the score."""

    kind: str  # of the part that it belongs to
    nodes: tuple[Node, ...]
    steps: tuple[Step, ...]  # one between each two nodes; none for a link between two items
    value: float
    intent: str | None = None  # the one that it passes through, or mostly
    reason: str | None = None  # the label of the part that it belongs to

    @property
    def text(self) -> str:
        links = [f"─{step.label}→" if step.forward else f"←{step.label}─" for step in self.steps]
        links = links or [f"─{LINKS[self.kind]}→"]
        onward = (f"{link} {node.name}" for link, node in zip(links, self.nodes[1:], strict=True))
        return " ".join([self.nodes[0].name, *onward])


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one item has its score for one user.

    `parts`, `totals` and the `value` column of each `by_…` table all sum to `score`. A table is empty
    where the model has no such split; otherwise its last row, whose id is missing, is the remainder.
    """

    run: str
    model: str
    user: str | None  # None for a new visitor
    item: str
    item_name: str
    score: float
    rank: int | None  # None for an item that may not be recommended
    sentence: str  # the leading reasons, in plain words
    parts: list[Part]  # one for each kind, largest first, named after what leads it
    totals: dict[str, float]  # by kind
    paths: list[Path]  # those that the parts name, then the strongest; largest first
    graph_paths: list[Path]  # the best that cross the graph
    against: list[Path]  # those that lowered the score most
    by_history: pd.DataFrame  # item, name, value
    by_intent: pd.DataFrame  # intent, name, value
    by_fact: pd.DataFrame  # entity, name, value
    shares: str = ""  # its rank, and how the score divides
    facts: pd.DataFrame = field(default_factory=pd.DataFrame)  # the item's: relation, entity, name, forward
    view: str = "today"  # or "backtest"
    barred: str | None = None  # why it has no rank, as in "the user has it already"
    fidelity: Fidelity | None = None  # where the reasons are a stand-in's; None where they are exact

    def __repr__(self) -> str:
        lines = [self.sentence, self.shares, *([self.fidelity.sentence] if self.fidelity else []), ""]
        for part in self.parts:
            lines += [
                f"{part.value:+9.4f}  {part.label}",
                *(f"{'':11}{m.value:+9.4f}  {m.label}" for m in part.members),
            ]
        lines.append(f"{self.score:+9.4f}  Score")
        if self.paths:
            lines += ["", "Paths:", *(f"{path.value:+9.4f}  {path.text}" for path in self.paths)]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        plain = {
            key: getattr(self, key)
            for key in (
                "run",
                "model",
                "user",
                "item",
                "score",
                "rank",
                "sentence",
                "shares",
                "view",
                "barred",
            )
        }
        plain |= {"parts": [asdict(part) for part in self.parts], "totals": self.totals}
        plain |= reasons_from(self.fidelity)
        for key in "paths", "graph_paths", "against":
            plain[key] = [_plain_path(path) for path in getattr(self, key)]
        for key in "by_history", "by_intent", "by_fact":
            table = getattr(self, key).astype(object)
            plain[key] = table.where(table.notna(), None).to_dict("records")
        return plain


def reasons_from(fidelity: Fidelity | None) -> dict[str, Any]:
    """For JSON: whose the reasons are."""
    return {"reasons_from": "stand-in" if fidelity else "model", "fidelity": fidelity and fidelity.to_dict()}


def _plain_path(path: Path) -> dict[str, Any]:
    steps = [{"head": step.head, "relation": step.relation, "tail": step.tail} for step in path.steps]
    plain = {
        "steps": steps,
        "value": path.value,
        "kind": path.kind,
        "from": path.nodes[0].id,
        "text": path.text,
    }
    return plain if path.intent is None else plain | {"intent": path.intent}
