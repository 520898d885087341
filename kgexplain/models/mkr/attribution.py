"""MKR's logit as a term, with its exact three-way split."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgexplain.models.base import all_dots
from kgexplain.models.histories import Histories
from kgexplain.models.mkr.layers import MLPHead
from kgexplain.models.terms import Pairs, Parts, Term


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
