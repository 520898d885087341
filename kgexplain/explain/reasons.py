"""An attribution's parts as a reader meets them: merged by what they are about, and named."""

from dataclasses import replace

import numpy as np

from kgexplain.data.graph import Graph
from kgexplain.explain.result import KINDS, LINKS, Part
from kgexplain.models.attribution import Attribution
from kgexplain.models.base import Model
from kgexplain.models.terms import Parts

NOTHING = 1e-9  # smaller contributions are rounding
_SUBJECTS = {"fact": "fact", "source": "item", "intent": "intent"}  # column: noun


def reasons_of(found: Attribution) -> list[Parts]:
    """The parts of each kind, with one row for each pair and subject: a fact, a history item or an intent."""
    reasons = []
    for kind in found.totals:
        if not (blocks := [parts for parts in found.parts if parts.kind == kind]):
            continue
        if (subject := subject_of(blocks[0])) is None:
            reasons.append(Parts.whole(kind, found.totals[kind]))
        elif len(blocks) == 1:
            reasons.append(blocks[0])
        else:
            size = max(getattr(parts, subject).max(initial=0) for parts in blocks) + 1
            merged = found.summed(blocks, subject, size).tocoo()
            reasons.append(replace(Parts(kind, merged.row, merged.data), **{subject: merged.col}))
    return reasons


def subject_of(parts: Parts) -> str | None:
    return next((column for column in _SUBJECTS if getattr(parts, column) is not None), None)


def labels(model: Model, parts: Parts, rows: np.ndarray) -> np.ndarray:
    """Such as "directed by: Akira Kurosawa", for these rows of one of `reasons_of`."""
    if parts.fact is not None:
        return fact_labels(model.graph, parts.fact[rows])
    if parts.source is not None:
        return f"{LINKS[parts.kind]} with " + model.data.items.names[parts.source[rows]]
    if parts.intent is not None:
        return np.array(model.require_intents().names, object)[parts.intent[rows]]
    return np.full(len(rows), KINDS[parts.kind], object)


def fact_labels(graph: Graph, edges: np.ndarray) -> np.ndarray:
    names = graph.data.relations.names
    relations = np.concatenate([names + ": ", names + " (inverse): "])
    return relations[graph.relation[edges]] + graph.node_names[graph.target[edges]]


def named_parts(found: Attribution, count: int) -> list[Part]:
    """Of one pair: the `count` largest reasons, the rest of each kind, and the kinds without subjects."""
    reasons = reasons_of(found)
    detailed = [parts for parts in reasons if subject_of(parts)]
    sizes = np.abs(np.concatenate([np.zeros(0), *(parts.value for parts in detailed)]))
    shown = np.isin(np.arange(len(sizes)), largest(sizes, count))
    named, folded = [], []
    for parts, mask in zip(
        detailed, np.split(shown, np.cumsum([len(p.value) for p in detailed])), strict=False
    ):
        rows, rest = np.flatnonzero(mask), parts.value[~mask]
        for label, value in zip(labels(found.model, parts, rows), parts.value[rows], strict=True):
            named.append(Part(label, float(value), parts.kind))
        if more := int(np.count_nonzero(np.abs(rest) > NOTHING)):
            noun = _SUBJECTS[str(subject_of(parts))] + "s" * (more > 1)
            folded.append(Part(f"{KINDS[parts.kind]}: {more:,} more {noun}", float(rest.sum()), parts.kind))
    whole = [
        Part(KINDS[p.kind], float(p.value[0]), p.kind) for p in reasons if not subject_of(p) and p.value[0]
    ]
    return sorted(named, key=lambda part: -part.value) + folded + whole


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` positive values, largest first."""
    positive = np.flatnonzero(values > NOTHING)
    if len(positive) > count:
        positive = np.sort(positive[np.argpartition(-values[positive], count)[:count]])
    return positive[np.argsort(-values[positive], kind="stable")]
