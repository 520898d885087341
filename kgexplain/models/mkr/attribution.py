"""MKR's logit as a term, with its exact three-way split, and the paths that agree with the model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgexplain.data.graph import Graph
from kgexplain.models.base import all_dots
from kgexplain.models.histories import Histories
from kgexplain.models.mkr.layers import MLPHead
from kgexplain.models.terms import Pairs, Parts, Term
from kgexplain.ops.path_search import find_paths

_SHORTLIST = 200  # paths of each length whose triples are scored
_ENOUGH = 10  # with fewer short paths than this, longer ones are sought


@dataclass(frozen=True)
class Frozen:
    users: Tensor  # [users, d] u_L
    items: Tensor  # [items, d] v_L


class Logit(Term):
    """f(u_L, v_L). It is linear in v_L; with the MLP head, for the hidden units that a pair turns on."""

    kinds = "item", "entity", "bias"

    def __init__(
        self, frozen: Frozen, head: MLPHead | None, item_parts: Callable[[np.ndarray], Tensor]
    ) -> None:
        self.frozen, self.head, self.item_parts = frozen, head, item_parts

    @torch.no_grad()
    def scores(self, histories: Histories) -> np.ndarray:
        users, items = self.frozen.users[torch.tensor(histories.users)], self.frozen.items
        return all_dots(users, items) if self.head is None else self.head.all_pairs(users, items).numpy()

    @torch.no_grad()
    def parts(self, pairs: Pairs) -> list[Parts]:
        direction, constant = self.frozen.users[pairs.histories.users[pairs.row]], torch.zeros(())
        if self.head is not None:
            direction, constant = torch.vmap(self.head.linearised)(direction, self.frozen.items[pairs.item])
        values = torch.einsum("npd,nd->pn", self.item_parts(pairs.item).double(), direction.double())
        values[-1] += constant
        return [Parts.whole(kind, part) for kind, part in zip(self.kinds, values.numpy(), strict=True)]


def supporting_paths(
    graph: Graph, items: Tensor, belief: Callable[[np.ndarray], Tensor], history: np.ndarray, item: int
) -> list[Parts]:
    """Valued by the cosine of the two items' centred v_L, times the belief in each fact crossed."""
    found, centre, supported = find_paths(graph, history, item, 2), items.mean(0), []
    if sum(map(len, found)) < _ENOUGH:
        found = find_paths(graph, history, item, 4)
    for route in filter(len, found):
        sources, position = np.unique(graph.target[route[:, -1]], return_inverse=True)
        alike = torch.cosine_similarity(items[sources] - centre, items[item] - centre).numpy()[position]
        kept = np.argsort(-alike, kind="stable")[:_SHORTLIST]
        beliefs = belief(graph.data.triples[graph.triple[route[kept].ravel()]]).view(len(kept), -1)
        support = alike[kept] * beliefs.prod(1).double().numpy()
        supported.append(Parts.along(graph, np.zeros(len(kept), int), route[kept], support))
    return supported
