"""The operations of `fused.py` in torch's own, for any device. Nothing of size edges × d is held."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from kgexplain.data.graph import Graph


@dataclass(frozen=True, eq=False)
class Edges:
    """Typed edges, grouped into segments that share a row and a relation."""

    n_rows: int
    segment_row: Tensor  # [segments]
    segment_relation: Tensor  # [segments]
    segment: Tensor  # [edges], ascending
    neighbour: Tensor  # [edges]

    @classmethod
    def of_graph(cls, graph: Graph, device: torch.device) -> "Edges":
        return cls._of(graph.n_nodes, graph.source, graph.relation, graph.target, device)

    @classmethod
    def of_matrix(cls, matrix: csr_array, device: torch.device) -> "Edges":
        entries = matrix.tocoo()
        return cls._of(matrix.shape[0], entries.row, np.zeros_like(entries.row), entries.col, device)

    @classmethod
    def _of(
        cls, n_rows: int, row: np.ndarray, relation: np.ndarray, neighbour: np.ndarray, device: torch.device
    ) -> "Edges":
        first = (np.diff(row, prepend=-1) != 0) | (np.diff(relation, prepend=-1) != 0)
        arrays = row[first], relation[first], np.cumsum(first) - 1, neighbour
        return cls(n_rows, *(torch.as_tensor(array, dtype=torch.long, device=device) for array in arrays))

    @property
    def degree(self) -> Tensor:
        return torch.bincount(self.segment_row[self.segment], minlength=self.n_rows)

    def thinned(self, rate: float, rng: np.random.Generator) -> "Edges":
        kept = _uniform(self.neighbour, rng) >= rate
        return replace(self, segment=self.segment[kept], neighbour=self.neighbour[kept])

    def sum(self, vectors: Tensor, relations: Tensor, rows: int) -> Tensor:
        members = torch.sparse_coo_tensor(
            torch.stack([self.segment, self.neighbour]),
            vectors.new_ones(len(self.segment)),
            (len(self.segment_row), len(vectors)),
            check_invariants=False,
        )
        messages = torch.sparse.mm(members, vectors) * relations[self.segment_relation]
        return vectors.new_zeros(self.n_rows, vectors.shape[1]).index_add(0, self.segment_row, messages)[
            :rows
        ]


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
    return torch.einsum("bd,bcd->bc", left[torch.as_tensor(rows)], right[torch.as_tensor(columns)])


def _uniform(like: Tensor, rng: np.random.Generator) -> Tensor:
    generator = torch.Generator(like.device).manual_seed(int(rng.integers(2**62)))
    return torch.rand(like.shape, generator=generator, device=like.device)
