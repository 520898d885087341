"""The operations of `fused.py` in torch's own, for any device. Nothing of size edges × d is held."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from kgexplain.data.graph import Graph

_CHUNK_VALUES = 2**24  # of the messages that exist at once


@dataclass(frozen=True, eq=False)
class Edges:
    """Typed edges, sorted by row."""

    n_rows: int
    ends: Tensor  # [3, edges]: row, relation, neighbour

    @classmethod
    def of_graph(cls, graph: Graph, device: torch.device) -> "Edges":
        return cls(graph.n_nodes, _indexes([graph.source, graph.relation, graph.target], device))

    @classmethod
    def of_matrix(cls, matrix: csr_array, device: torch.device) -> "Edges":
        entries = matrix.tocoo()
        return cls(matrix.shape[0], _indexes([entries.row, np.zeros_like(entries.row), entries.col], device))

    @property
    def degree(self) -> Tensor:
        return torch.bincount(self.ends[0], minlength=self.n_rows)

    def thinned(self, rate: float, rng: np.random.Generator) -> "Edges":
        return Edges(self.n_rows, self.ends[:, _uniform(self.ends[0], rng) >= rate])

    def sum(self, vectors: Tensor, relations: Tensor, rows: int) -> Tensor:
        needed = self.ends[:, : int((self.ends[0] < rows).sum())]
        return _RelationalSum.apply(
            vectors, relations, needed.split(_CHUNK_VALUES // vectors.shape[1], 1), rows
        )


def rescale(
    sums: Tensor, degree: Tensor, normalise: bool, dropout: float, rng: np.random.Generator | None
) -> tuple[Tensor, Tensor]:
    if rng is not None and dropout:
        sums = sums * (_uniform(sums, rng) >= dropout) / (1 - dropout)
    if normalise:
        length = sums.norm(dim=1)
        scale = (length > 1e-12) / length.clamp(min=1e-12)
    else:
        scale = 1 / degree.clamp(min=1).to(sums.dtype)
    return sums * scale[:, None], scale.detach()


def pair_dots(left: Tensor, right: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    own = left.index_select(0, _indexes(rows, left.device))
    others = right.index_select(0, _indexes(columns.ravel(), left.device)).view(*columns.shape, -1)
    return (own[:, None] * others).sum(2)


class _RelationalSum(torch.autograd.Function):
    """Autograd would keep every message; this makes them again, a chunk at a time."""

    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, relations: Tensor, chunks: tuple[Tensor, ...], rows: int
    ) -> Tensor:
        ctx.save_for_backward(vectors, relations)
        ctx.chunks, out = chunks, vectors.new_zeros(rows, vectors.shape[1])
        for row, relation, neighbour in chunks:
            out.index_add_(0, row, relations[relation] * vectors[neighbour])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        vectors, relations = ctx.saved_tensors
        vectors_grad, relations_grad = torch.zeros_like(vectors), torch.zeros_like(relations)
        for row, relation, neighbour in ctx.chunks:
            arriving = grad[row]
            vectors_grad.index_add_(0, neighbour, arriving * relations[relation])
            if ctx.needs_input_grad[1]:
                relations_grad.index_add_(0, relation, arriving * vectors[neighbour])
        return vectors_grad, relations_grad, None, None


def _indexes(values: Any, device: torch.device) -> Tensor:
    return torch.as_tensor(np.asarray(values), device=device).long()


def _uniform(like: Tensor, rng: np.random.Generator) -> Tensor:
    generator = torch.Generator(like.device).manual_seed(int(rng.integers(2**62)))
    return torch.rand(like.shape, generator=generator, device=like.device)
