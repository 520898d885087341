"""The three sparse operations that training needs, on the CPU: numba kernels under autograd.

`portable.py` has the same three in torch's own operations.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from kgexplain.data.graph import Graph
from kgexplain.ops import kernels
from kgexplain.ops.jit import PARTS

_MASK_POOL = 4096

# Once it has freed a block this large, glibc reuses smaller ones (see M_MMAP_THRESHOLD in mallopt(3)).
# Until then each step's tensors are mapped and zeroed afresh, which can take as long as the step.
np.empty(31 * 2**20, np.uint8)


@dataclass(frozen=True, eq=False)
class Rows:
    """CSR edges whose rows may end early, after dropout."""

    starts: np.ndarray
    ends: np.ndarray
    neighbour: np.ndarray
    relation: np.ndarray

    @classmethod
    def of(cls, matrix: csr_array) -> "Rows":
        starts, columns = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32, copy=False)
        return cls(starts, starts[1:], columns, np.zeros(len(columns), np.int32))

    def thinned(self, rate: float, seed: int, steps: tuple[int, int]) -> "Rows":
        kept = Rows(self.starts, *map(np.empty_like, (self.ends, self.neighbour, self.relation)))
        edges = self.starts, self.neighbour, self.relation
        kernels.drop_edges(*edges, *steps, seed, rate, kept.ends, kept.neighbour, kept.relation)
        return kept

    def sum(
        self, vectors: Tensor, relations: Tensor, rows: int, inputs: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """The first `rows` sums and, given the forward `inputs`, the relations' gradient."""
        dim = vectors.shape[1]
        out = vectors.new_empty(rows, dim)
        relation_grads = np.zeros((0 if inputs is None else PARTS * len(relations), dim), np.float32)
        kernels.relational_sum(
            *(self.starts, self.ends, self.neighbour, self.relation),
            *map(_array, (vectors, relations, out)),
            relation_grads if inputs is None else _array(inputs),  # without rows
            relation_grads,
        )
        if inputs is None:
            return out, None
        return out, torch.from_numpy(relation_grads.reshape(PARTS, -1, dim).sum(0))


class Edges:
    """Typed edges from rows to neighbours. The transposed ones serve the backward pass."""

    def __init__(self, rows: Rows, transpose: Callable[[], Rows]) -> None:
        self.rows, self._transpose = rows, transpose

    @classmethod
    def of_graph(cls, graph: Graph, device: torch.device) -> "Edges":
        rows = Rows(graph.starts, graph.starts[1:], graph.target, graph.relation)
        return cls(rows, lambda: replace(rows, relation=graph.inverse(graph.relation)))

    @classmethod
    def of_matrix(cls, matrix: csr_array, device: torch.device) -> "Edges":
        """Edges of the single relation 0."""
        return cls(Rows.of(matrix), lambda: Rows.of(matrix.T.tocsr()))

    @cached_property
    def transposed(self) -> Rows:
        return self._transpose()

    @property
    def degree(self) -> Tensor:
        return torch.from_numpy(self.rows.ends - self.rows.starts[:-1])

    def thinned(self, rate: float, rng: np.random.Generator) -> "Edges":
        """The edges that survive dropout."""
        seed, far = int(rng.integers(2**62)), 1 << 25
        return Edges(
            self.rows.thinned(rate, seed, (far, 1)), lambda: self.transposed.thinned(rate, seed, (1, far))
        )

    def sum(self, vectors: Tensor, relations: Tensor, rows: int) -> Tensor:
        """[rows, d]: Σ over each row's edges (r, v) of relations[r] ⊙ vectors[v]."""
        return _RelationalSum.apply(vectors, relations, self, rows)


def rescale(
    sums: Tensor, degree: Tensor, normalise: bool, dropout: float, rng: np.random.Generator | None
) -> tuple[Tensor, Tensor]:
    """Drop messages, then scale each row to unit length or to a mean. Returns the rows and their scales."""
    mask = np.ones(sums.shape[1], np.float32)
    offsets = np.zeros(len(sums), np.int32)
    if rng is not None and dropout:
        # Each row's mask is a window into one pool of draws, which is far cheaper than a draw per value.
        mask = (rng.random(_MASK_POOL + sums.shape[1]) >= dropout) * np.float32(1 / (1 - dropout))
        offsets = rng.integers(_MASK_POOL, size=len(sums), dtype=np.int32)
    scale = 1 / np.maximum(degree.numpy(), 1, dtype=np.float32)
    return _Rescale.apply(sums, (mask[None], offsets, normalise, scale)), torch.from_numpy(scale)


def pair_dots(left: Tensor, right: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    """[B, C]: left[rows[b]] · right[columns[b, c]]."""
    return _PairDots.apply(left, right, rows, columns)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _RelationalSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, relations: Tensor, edges: Edges, rows: int) -> Tensor:
        ctx.save_for_backward(vectors, relations)
        ctx.edges = edges
        return edges.rows.sum(vectors, relations, rows)[0]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        vectors, relations = ctx.saved_tensors
        inputs = vectors if ctx.needs_input_grad[1] else None
        vectors_grad, relations_grad = ctx.edges.transposed.sum(grad, relations, len(vectors), inputs)
        return vectors_grad, relations_grad, None, None


class _Rescale(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sums: Tensor, settings: tuple) -> Tensor:
        out = sums.new_empty(sums.shape)
        kernels.rescale_rows(_array(sums), *settings, _array(out))
        ctx.save_for_backward(out)
        ctx.settings = settings
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        sums_grad = grad.new_empty(grad.shape)
        kernels.rescale_rows_backward(
            _array(grad), _array(ctx.saved_tensors[0]), *ctx.settings, _array(sums_grad)
        )
        return sums_grad, None


class _PairDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
        out = left.new_empty(columns.shape)
        kernels.pair_dots(_array(left), _array(right), rows, columns, _array(out))
        ctx.save_for_backward(left, right)
        ctx.pairs = rows, columns
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        grads = left.new_zeros(left.shape), right.new_zeros(2 * len(right), right.shape[1])
        kernels.pair_dots_backward(*map(_array, (grad, left, right)), *ctx.pairs, *map(_array, grads))
        return grads[0], torch.add(*grads[1].chunk(2)), None, None
