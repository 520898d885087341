"""How much of the links the graph accounts for."""

from dataclasses import replace

import numpy as np

from kgexplain.models.grounded.facts import damped_popularity, fit_facts
from kgexplain.models.grounded.fitting import usual_tastes
from kgexplain.models.grounded.paths import Slots
from kgexplain.models.grounded.state import FactFit
from kgexplain.models.grounded.tastes import find_tastes
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import blocks
from kgexplain.models.stand_in.model import StandIn
from kgexplain.models.stand_in.terms import Linked
from kgexplain.models.stand_in.weighing import Raising

_SAMPLE_CELLS, _SAMPLE_USERS = 20_000_000, (300, 1500)
_DOUBT = 0.1  # how far an item's own slopes are drawn to those of all items
_LEAST = 0.02  # of a first weight, so that a path is never exactly nothing


def first_facts(slots: Slots, linked: Linked, histories: Histories, rng: np.random.Generator) -> FactFit:
    """Paths and tastes, fitted to the sum of the links."""
    data, raising = slots.graph.data, Raising.of(linked.weighing)
    liked, everyone = linked.weighing.narrowed(histories).liked, Histories.stored(data).liked
    tastes = find_tastes(slots, everyone, damped_popularity(everyone), usual_tastes(data), rng)
    each = raising.size(histories) / liked.sum(1).clip(min=1e-9)  # the mean weight of a like
    each[each == 0] = 1

    def wanted(rows: np.ndarray) -> np.ndarray:
        return linked.personal(histories[rows]) / each[rows, None]

    return fit_facts(slots, liked, tastes, np.zeros(len(data.items), bool), wanted)


def facts_by_item(stand_in: StandIn, histories: Histories) -> FactFit:
    """Scale each item's paths and tastes to its links, by least squares over users.

    There is no intercept, so a hub that reaches everybody cannot take credit which the rest has to cancel.
    """
    facts, linked, n_items = stand_in.fitted.facts, stand_in.linked, histories.n_items
    terms = [stand_in.terms().get(name) for name in ("graph", "tastes")]
    sums = np.zeros((n_items, 3, 3))
    for _, block in blocks(histories[: int(np.clip(_SAMPLE_CELLS // n_items, *_SAMPLE_USERS))]):
        others = np.float32(1) - block.liked.sign().toarray()
        columns = [0 * others if term is None else term.scores(block) for term in terms]
        columns.append(linked.personal(block))
        stacked = np.stack([(others * column).T.astype(np.float32) for column in columns], 1)
        sums += stacked @ stacked.transpose(0, 2, 1)
    gram, pull = sums[:, :2, :2], sums[:, :2, 2]
    doubt = (_DOUBT * gram + 1e-30) * np.eye(2)
    usual = _slopes(gram.sum(0, keepdims=True) + 1e-3 * doubt.sum(0), pull.sum(0, keepdims=True))
    slopes = _slopes(gram + doubt, pull + (doubt @ usual.T)[..., 0]).clip(min=_LEAST)
    return replace(facts, paths=facts.scaled(slopes[:, 0]).paths, tastes=facts.scaled(slopes[:, 1]).tastes)


def _slopes(gram: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """[n, 2] by least squares, neither below 0."""
    both = np.linalg.solve(gram, pull[..., None])[..., 0]
    alone = (pull / gram.diagonal(0, 1, 2)).clip(min=0)
    return np.where((both > 0).all(1, keepdims=True), both, alone * (both > 0))
