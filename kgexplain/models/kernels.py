"""The numba loops behind `fused.py`. None of them holds anything of size edges × d.

Indexes are cast to unsigned, which spares numba's check for negative ones in the inner loops.
"""

import numpy as np
from numba import prange, uint32

from kgexplain.models.jit import PARTS, kernel, scramble


@kernel("n1, n1, n1, n1, n1, f2, f2, f2, f2, f2, f2")
def relational_sum(
    parts: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    neighbour: np.ndarray,
    relation: np.ndarray,
    vectors: np.ndarray,
    relations: np.ndarray,
    out: np.ndarray,
    scratch: np.ndarray,
    inputs: np.ndarray,
    relation_grads: np.ndarray,
) -> None:
    """out[i] = Σ over i's edges (r, v) of relations[r] ⊙ vectors[v], for v below len(vectors).

    Edges of one relation are adjacent, so their vectors are summed first and multiplied once. Run on
    the transposed edges with the output's gradient, this is the backward pass too: given the forward
    `inputs`, it also adds up the relations' gradient, in one block of `relation_grads` per part.
    """
    dim, known = out.shape[1], len(vectors)
    for part in prange(PARTS):
        block = part * len(relations)
        for row in range(parts[part], parts[part + 1]):
            i = uint32(row)
            for k in range(dim):
                out[i, k] = 0
            edge, end = starts[i], ends[i]
            while edge < end:
                r = uint32(relation[uint32(edge)])
                for k in range(dim):
                    scratch[part, k] = 0
                while edge < end and relation[uint32(edge)] == r:
                    v = uint32(neighbour[uint32(edge)])
                    edge += 1
                    if v < known:
                        for k in range(dim):
                            scratch[part, k] += vectors[v, k]
                for k in range(dim):
                    out[i, k] += relations[r, k] * scratch[part, k]
                if len(inputs):
                    for k in range(dim):
                        relation_grads[uint32(block + r), k] += inputs[i, k] * scratch[part, k]


@kernel("n1, n1, n1, n1, i8, i8, i8, f4, n1, n1, n1")
def drop_edges(
    parts: np.ndarray,
    starts: np.ndarray,
    neighbour: np.ndarray,
    relation: np.ndarray,
    row_step: int,
    neighbour_step: int,
    seed: int,
    rate: float,
    ends: np.ndarray,
    kept_neighbour: np.ndarray,
    kept_relation: np.ndarray,
) -> None:
    """Move each row's surviving edges to its front.

    An edge's fate is a hash of its ends, so the transposed edges, given the steps swapped, lose the same.
    """
    cut = np.uint64(rate * 2.0**32)
    for part in prange(PARTS):
        for row in range(parts[part], parts[part + 1]):
            kept = starts[row]
            for edge in range(starts[row], starts[row + 1]):
                v, r = neighbour[uint32(edge)], relation[uint32(edge)]
                kept_neighbour[uint32(kept)] = v
                kept_relation[uint32(kept)] = r
                draw = scramble(seed + row * row_step + v * neighbour_step + (r << 50))
                kept += (draw >> np.uint64(32)) >= cut
            ends[row] = kept


@kernel("f2, f1, n1, b1, f1, f2")
def rescale_rows(
    sums: np.ndarray,
    mask: np.ndarray,
    offsets: np.ndarray,
    normalise: bool,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i] = scale[i] · sums[i] ⊙ mask[offsets[i]:]; with `normalise`, scale is set for unit length."""
    for i in prange(len(sums)):
        row_mask = mask[offsets[i] :]
        squares = np.float32(0)
        for k in range(sums.shape[1]):
            out[i, k] = sums[i, k] * row_mask[k]
            squares += out[i, k] * out[i, k]
        if normalise:
            scale[i] = 1 / np.sqrt(squares) if squares > 1e-24 else 0
        factor = scale[i]
        for k in range(sums.shape[1]):
            out[i, k] *= factor


@kernel("f2, f2, f1, n1, b1, f1, f2")
def rescale_rows_backward(
    grad: np.ndarray,
    out: np.ndarray,
    mask: np.ndarray,
    offsets: np.ndarray,
    normalise: bool,
    scale: np.ndarray,
    sums_grad: np.ndarray,
) -> None:
    for i in prange(len(grad)):
        row_mask, factor = mask[offsets[i] :], scale[i]
        along = np.float32(0)
        if normalise:
            for k in range(grad.shape[1]):
                along += grad[i, k] * out[i, k]
        for k in range(grad.shape[1]):
            sums_grad[i, k] = (grad[i, k] - along * out[i, k]) * factor * row_mask[k]


@kernel("f2, f2, n1, n2, f2")
def pair_dots(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """out[b, c] = left[rows[b]] · right[columns[b, c]]."""
    for b in prange(len(rows)):
        u = uint32(rows[b])
        for c in range(columns.shape[1]):
            i = uint32(columns[b, c])
            total = np.float32(0)
            for k in range(left.shape[1]):
                total += left[u, k] * right[i, k]
            out[b, c] = total


@kernel("f2, f2, f2, n1, n2, f2, f2")
def pair_dots_backward(
    grad: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    left_grad: np.ndarray,
    right_grad: np.ndarray,
) -> None:
    """One thread per gradient, so that no two write to the same row."""
    for side in prange(2):
        source, sink = (right, left_grad) if side == 0 else (left, right_grad)
        for b in range(len(rows)):
            for c in range(columns.shape[1]):
                u, i, weight = uint32(rows[b]), uint32(columns[b, c]), grad[b, c]
                read, write = (i, u) if side == 0 else (u, i)
                for k in range(left.shape[1]):
                    sink[write, k] += weight * source[read, k]
