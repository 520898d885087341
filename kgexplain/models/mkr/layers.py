"""MKR's building blocks."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from kgexplain.models.base import table


class CrossCompress(nn.Module):
    """v′ = C w_VV + Cᵀ w_EV + b_V and e′ = C w_VE + Cᵀ w_EE + b_E, with C = v eᵀ.

    C w = v (e · w), so the d × d matrix is never built.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        gates = torch.zeros(dim, 2)
        gates[0] = 0.5
        self.from_entity = nn.Parameter(gates.clone())  # w_VV, w_VE
        self.from_item = nn.Parameter(gates.clone())  # w_EV, w_EE
        self.bias = nn.Parameter(torch.zeros(2, dim))  # b_V, b_E

    @staticmethod
    @torch.no_grad()
    def open_gates(*tables: Tensor) -> None:
        """Start coordinate 0 at one, so that a unit begins as the mean of its inputs.

        From small random values, the product of two vectors is nearly zero and so is its gradient.
        """
        for vectors in tables:
            vectors[:, 0] = 1

    def forward(self, v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        next_v, next_e = self._mix(v, e, v, e)
        return next_v + self.bias[0], next_e + self.bias[1]

    def split(self, v_parts: Tensor, e_parts: Tensor) -> tuple[Tensor, Tensor]:
        """`forward` on vectors given as [parts, n, d] sums; the biases join the last part."""
        next_v, next_e = self._mix(v_parts, e_parts, v_parts.sum(0), e_parts.sum(0))
        next_v[-1] += self.bias[0]
        next_e[-1] += self.bias[1]
        return next_v, next_e

    def _mix(self, v: Tensor, e: Tensor, whole_v: Tensor, whole_e: Tensor) -> tuple[Tensor, Tensor]:
        on_v, on_e = whole_e @ self.from_entity, whole_v @ self.from_item  # [n, 2] each
        return v * on_v[:, :1] + e * on_e[:, :1], v * on_v[:, 1:] + e * on_e[:, 1:]


class Dense(nn.Module):
    """M^L(x): dense layers with an activation, which start close to the identity."""

    def __init__(self, sizes: list[int], activation: str, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.activation = torch.tanh if activation == "tanh" else torch.relu
        self.weights = nn.ParameterList(table(rng, *shape, spread=0.02) for shape in pairwise(sizes))
        self.biases = nn.ParameterList(torch.zeros(size) for size in sizes[1:])

    def forward(self, x: Tensor) -> Tensor:
        for weights, bias in zip(self.weights, self.biases, strict=True):
            x = self.activation(torch.addmm(bias, x, weights + torch.eye(*weights.shape, device=x.device)))
        return x


class MLPHead(nn.Module):
    """f(u, v) = w · relu(W_u u + W_v v + b) + c."""

    def __init__(self, dim: int, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.from_user = table(rng, dim, dim, spread=2 * dim**-0.5)
        self.from_item = table(rng, dim, dim, spread=2 * dim**-0.5)
        self.bias = table(rng, dim, spread=0.01)
        self.out = table(rng, dim, spread=2 * dim**-0.5)
        self.offset = table(rng, 1, spread=0.01)

    def pairs(self, users: Tensor, items: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
        left, right = users @ self.from_user + self.bias, items @ self.from_item
        pick = torch.nn.functional.embedding
        hidden = pick(torch.tensor(rows, device=left.device), left)[:, None]
        hidden = hidden + pick(torch.tensor(columns, device=left.device), right)
        return hidden.relu() @ self.out + self.offset

    def all_pairs(self, users: Tensor, items: Tensor) -> Tensor:
        """[users, items] on the CPU, a user at a time so that memory stays at items × d."""
        device = self.out.device
        left, right = users.to(device) @ self.from_user + self.bias, items.to(device) @ self.from_item
        return (torch.stack([(right + user).relu_() @ self.out for user in left]) + self.offset).cpu()

    def linearised(self, user: Tensor, item: Tensor) -> tuple[Tensor, Tensor]:
        """The direction and constant with f = direction · v + constant, for the units that are on."""
        left = user @ self.from_user + self.bias
        active = self.out * (left + item @ self.from_item > 0)
        return self.from_item @ active, left @ active + self.offset[0]
