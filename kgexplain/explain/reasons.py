"""An attribution as a reader meets it: one reason of each kind, named after what leads it.

Sentences, waterfalls, graphs and exports all take their reasons from here, so they tell one story.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgexplain.models.attribution import Attribution
from kgexplain.models.terms import Parts
from kgexplain.ops.sparse import look_up

NOTHING = 1e-9  # smaller contributions are rounding
LEVEL = "level"  # the kind that is the same for all of a user's items, and so no reason for any
_NOTABLE = 0.25  # of the first source, for a second one to be named


class Reason(NamedTuple):
    """All of one kind in one score. Indexes are those of the dataset and its graph."""

    kind: str
    value: float
    members: int = 0  # how many facts, history items, intents or earlier purchases it is the sum of
    sources: tuple[int, ...] = ()  # the history items that lead it, or its leading fact
    fact: int | None = None  # the leading edge
    intent: int | None = None  # the leading intent
    shared: bool = False  # whether the sources have that very fact too


def reasons_of(found: Attribution, most: int | None = None) -> list[list[Reason]]:
    """Each pair's reasons, largest first; with `most`, only that many, of those that raised the score."""
    kinds, totals = list(found.totals), np.column_stack(list(found.totals.values()))
    if most is not None and LEVEL in kinds:
        totals[:, kinds.index(LEVEL)] = 0
    order = np.argsort(-totals, axis=1, kind="stable")[:, :most]
    wanted = np.zeros(totals.shape, bool)
    np.put_along_axis(wanted, order, True, 1)
    wanted &= totals != 0 if most is None else totals > NOTHING
    by_kind = [_of_kind(found, kind, np.flatnonzero(wanted[:, n])) for n, kind in enumerate(kinds)]
    return [[by_kind[n][pair] for n in row if pair in by_kind[n]] for pair, row in enumerate(order.tolist())]


def members_of(found: Attribution, kind: str) -> Parts | None:
    """The parts of one kind with a row for each pair and subject, by pair. None if they have no subject."""
    blocks = [parts for parts in found.parts if parts.kind == kind]
    column = next(
        (c for c in ("fact", "source", "intent") if blocks and getattr(blocks[0], c) is not None), None
    )
    if column is None or kind == "again":  # whose only source is the item itself
        return None
    if len(blocks) == 1 and (np.diff(blocks[0].pair) >= 0).all():
        return replace(Parts(kind, blocks[0].pair, blocks[0].value), **{column: getattr(blocks[0], column)})
    merged = found.summed(blocks, column, max(getattr(b, column).max(initial=0) for b in blocks) + 1).tocoo()
    return replace(Parts(kind, merged.row, merged.data), **{column: merged.col})


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` positive values, largest first."""
    positive = np.flatnonzero(values > NOTHING)
    if len(positive) > count:
        positive = np.sort(positive[np.argpartition(-values[positive], count)[:count]])
    return positive[np.argsort(-values[positive], kind="stable")]


def _of_kind(found: Attribution, kind: str, pairs: np.ndarray) -> dict[int, Reason]:
    totals, size = found.totals[kind], len(found.pairs)
    reasons = {
        pair: Reason(kind, value) for pair, value in zip(pairs.tolist(), totals[pairs].tolist(), strict=True)
    }
    if kind == "again":
        histories = found.pairs.histories
        times = look_up(histories.fold(histories.weight > 0), found.pairs.row, found.pairs.item)
        return {pair: reason._replace(members=int(times[pair])) for pair, reason in reasons.items()}
    if not len(pairs) or (parts := members_of(found, kind)) is None:
        return reasons
    counts = np.bincount(parts.pair, np.abs(parts.value) > NOTHING, size).astype(int).tolist()
    strength = parts.value * np.sign(totals)[parts.pair]  # a reason against is led by what lowers most
    if parts.fact is not None:
        strength = strength * _specificity(found, parts.fact)
    leaders = _two_largest(parts.pair, strength, size)
    pairs = pairs[leaders[pairs, 0] >= 0]
    details: list[dict] = []
    if parts.fact is not None:
        details = _through_facts(found, kind, pairs, parts.fact[leaders[pairs, 0]])
    elif parts.source is not None:
        details = [{"sources": sources} for sources in _picked(parts.source, leaders[pairs])]
    elif parts.intent is not None:
        details = [{"intent": intent} for intent in parts.intent[leaders[pairs, 0]].tolist()]
    for pair, detail in zip(pairs.tolist(), details, strict=True):
        reasons[pair] = Reason(kind, reasons[pair].value, counts[pair], **detail)
    return reasons


def _specificity(found: Attribution, edges: np.ndarray) -> np.ndarray:
    """From 1, for a fact that every item has, towards 2: of facts of like size, the rarer one leads."""
    graph = found.model.graph
    rarity = 1 - np.log(graph.degree[graph.target[edges]]) / np.log(max(graph.n_items, 2))
    return 1 + rarity.clip(min=0)


def _through_facts(found: Attribution, kind: str, pairs: np.ndarray, edges: np.ndarray) -> list[dict]:
    """For each of the pairs: its fact, the history items that reach it most, and whether they share it."""
    graph, narrowed = found.model.graph, found.through(pairs, edges)
    paths = [parts for parts in narrowed.paths if parts.kind == kind and parts.fact is not None]
    paths = [replace(parts, value=parts.value * (parts.fact == edges[parts.pair])) for parts in paths]
    totals = narrowed.summed(paths, "source", graph.n_items).tocoo()
    signs = np.sign(found.totals[kind][pairs])
    sources = _picked(totals.col, _two_largest(totals.row, totals.data * signs[totals.row], len(pairs)))
    shared = set()
    for parts in paths:
        if parts.route is not None and parts.route.shape[1] == 2 and parts.source is not None:
            out, back = graph.relation[parts.route].T
            rows = np.flatnonzero((graph.inverse(back) == out) & (parts.value != 0))
            shared.update((parts.pair[rows] * graph.n_items + parts.source[rows]).tolist())
    return [
        {"fact": edge, "sources": named, "shared": all(n * graph.n_items + j in shared for j in named)}
        for n, (edge, named) in enumerate(zip(edges.tolist(), sources, strict=True))
    ]


def _two_largest(pair: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """[size, 2] the positions of each pair's largest value and a notable second, or −1. `pair` is sorted."""
    found, left = np.full((size, 2), -1), values.astype(np.float32)  # so that rounding does not break ties
    starts = np.flatnonzero(np.diff(pair, prepend=-1))
    bar = np.full(len(starts), NOTHING)
    for place in range(2 if len(pair) else 0):
        best = np.maximum.reduceat(left, starts)
        tops = np.flatnonzero(left == np.repeat(best, np.diff(starts, append=len(pair))))
        tops = tops[np.diff(pair[tops], prepend=-1) > 0]
        found[pair[tops], place] = np.where(best > bar, tops, -1)
        left[tops], bar = -np.inf, np.maximum(_NOTABLE * best, NOTHING)
    return found


def _picked(values: np.ndarray, positions: np.ndarray) -> list[tuple[int, ...]]:
    chosen = np.append(values, -1)[positions].tolist()
    return [tuple(value for value in row if value >= 0) for row in chosen]
