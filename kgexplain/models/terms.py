"""A term of a score: it scores a batch of histories, and says what each score is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.graph import Graph
from kgexplain.models.histories import Histories
from kgexplain.ops.sparse import entries_of

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Pairs:
    """The scores to attribute: pair n is the item `item[n]` for the history `row[n]`."""

    histories: Histories
    row: np.ndarray
    item: np.ndarray
    only: np.ndarray | None = None  # [n] the one fact of each pair that is asked about; others may come too
    known: dict[Any, Any] = field(default_factory=dict)  # see `once`

    @classmethod
    def one_each(cls, histories: Histories, items: np.ndarray | int) -> "Pairs":
        return cls(histories, np.arange(len(histories)), np.broadcast_to(items, len(histories)).astype(int))

    def __len__(self) -> int:
        return len(self.row)

    def sources(self, view: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pair, item and weight of each entry of each pair's row of `view`, such as `histories.liked`."""
        pair, entries = entries_of(view.indptr, self.row)
        return pair, view.indices[entries], view.data[entries]

    def facts(self, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """The pair and the edge of each fact of each pair's item."""
        return entries_of(graph.starts, self.item) if self.only is None else (np.arange(len(self)), self.only)


@dataclass(frozen=True, eq=False)
class Parts:
    """Amounts of one kind, in columns. A column is None where these parts have no such thing."""

    kind: str  # "graph" only for what passes along stored facts from a history item to the item
    pair: np.ndarray
    value: np.ndarray
    source: np.ndarray | None = None  # the history item that it comes from
    fact: np.ndarray | None = None  # the edge by which it arrives; edges leave the item
    intent: np.ndarray | None = None  # the intent that it passes through
    route: np.ndarray | None = None  # [parts, steps] edges from the item to the source

    @classmethod
    def whole(cls, kind: str, values: np.ndarray) -> "Parts":
        """One amount for each pair."""
        return cls(kind, np.arange(len(values)), values)

    @classmethod
    def along(cls, graph: Graph, pair: np.ndarray, route: np.ndarray, values: np.ndarray) -> "Parts":
        """Graph paths of one length."""
        return cls("graph", pair, values, graph.target[route[:, -1]], route[:, 0], route=route)


def once(method: F) -> F:
    """Compute a term's `method(pairs)` once for those pairs."""

    @wraps(method)
    def remembered(term: Any, pairs: Pairs) -> Any:
        if (term, method) not in pairs.known:
            pairs.known[term, method] = method(term, pairs)
        return pairs.known[term, method]

    return cast(F, remembered)


class Term:
    """Write `scores` and `parts`. The other views follow from `parts`, unless the term knows finer ones."""

    kinds: tuple[str, ...]  # of its parts
    on_paths = False  # whether all of it comes from history items, by ways that can be drawn

    def scores(self, histories: Histories) -> np.ndarray:
        """[histories, items], in an array that the caller may overwrite."""
        raise NotImplementedError

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        """`onto` + weight · scores. Override it where that needs no second array."""
        scores = self.scores(histories)
        if weight != 1:
            scores *= weight
        return scores if onto is None else np.add(onto, scores, out=onto)

    def parts(self, pairs: Pairs) -> list[Parts]:
        """Amounts that sum to each pair's score. They must be quick for many pairs."""
        raise NotImplementedError

    def paths(self, pairs: Pairs) -> list[Parts]:
        """The single ways from a history item to the item that are behind `parts`."""
        return [parts for parts in self.parts(pairs) if parts.source is not None]

    def by_history(self, pairs: Pairs) -> list[Parts]:
        """All that comes through each history item, by `source`."""
        return self.paths(pairs)

    def by_fact(self, pairs: Pairs) -> list[Parts]:
        """All that comes through each of the item's facts, by `fact`."""
        return [parts for parts in self.parts(pairs) if parts.fact is not None]

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        """All that comes through each intent, by `intent`."""
        return [parts for parts in self.parts(pairs) if parts.intent is not None]

    def check(self, n_items: int) -> None:
        """Raise ValueError unless weights from elsewhere are safe to score with. Kernels check no index."""


def intent_parts(kind: str, values: np.ndarray) -> Parts:
    """From [pairs, intents] amounts."""
    pair, intent = np.indices(values.shape).reshape(2, -1)
    return Parts(kind, pair, values.ravel(), intent=intent)
