"""The numba loops behind `fused.py`. None of them holds anything of size edges × d.

Indexes are cast to unsigned, which spares numba's check for negative ones in the inner loops.
"""

import numpy as np
from numba import njit, prange, uint32

from kgexplain.ops.jit import PARTS, kernel, rows_of_part, scramble
from kgexplain.ops.simd import WIDTH, add, filled, load, multiply, multiply_add, prefetch, store, total

_AHEAD = 8  # edges


@njit(inline="always")
def _expect(matrix: np.ndarray, row: int, column: int) -> None:
    """Fetch the cache lines of a coming `load`."""
    for line in range(0, WIDTH, 16):
        prefetch(matrix, row * matrix.shape[1] + column + line)


@kernel("n1, n1, n1, n1, f2, f2, f2, f2, f2")
def relational_sum(
    starts: np.ndarray,
    ends: np.ndarray,
    neighbour: np.ndarray,
    relation: np.ndarray,
    vectors: np.ndarray,
    relations: np.ndarray,
    out: np.ndarray,
    inputs: np.ndarray,
    relation_grads: np.ndarray,
) -> None:
    """out[i] = Σ over i's edges (r, v) of relations[r] ⊙ vectors[v], for v below len(vectors).

    Edges of one relation are adjacent, so their vectors are summed first and multiplied once. Run on
    the transposed edges with the output's gradient, this is the backward pass too: given the forward
    `inputs`, it also adds up the relations' gradient, in one block of `relation_grads` per part.
    """
    for part in prange(PARTS):
        block = part * len(relations)
        for row in rows_of_part(starts, len(out), part):
            for k in range(0, out.shape[1], WIDTH):
                edge, end, sums = starts[uint32(row)], ends[uint32(row)], filled(0)
                while edge < end:
                    r, alike = relation[uint32(edge)], filled(0)
                    while edge < end and relation[uint32(edge)] == r:
                        v = neighbour[uint32(edge)]
                        edge += 1
                        _expect(vectors, neighbour[min(edge + _AHEAD, len(neighbour) - 1)], k)
                        if v < len(vectors):
                            alike = add(alike, load(vectors, v, k))
                    sums = multiply_add(load(relations, r, k), alike, sums)
                    if len(inputs):
                        so_far = load(relation_grads, block + r, k)
                        store(relation_grads, block + r, k, multiply_add(load(inputs, row, k), alike, so_far))
                store(out, row, k, sums)


@kernel("n1, n1, n1, i8, i8, i8, f4, n1, n1, n1")
def drop_edges(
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
        for row in rows_of_part(starts, len(ends), part):
            kept = starts[row]
            for edge in range(starts[row], starts[row + 1]):
                v, r = neighbour[uint32(edge)], relation[uint32(edge)]
                kept_neighbour[uint32(kept)] = v
                kept_relation[uint32(kept)] = r
                draw = scramble(seed + row * row_step + v * neighbour_step + (r << 50))
                kept += (draw >> np.uint64(32)) >= cut
            ends[row] = kept


@kernel("f2, f2, n1, b1, f1, f2")
def rescale_rows(
    sums: np.ndarray,
    mask: np.ndarray,
    offsets: np.ndarray,
    normalise: bool,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i] = scale[i] · sums[i] ⊙ mask[0, offsets[i]:]; with `normalise`, scale is set for unit length."""
    for i in prange(len(sums)):
        squares = filled(0)
        for k in range(0, sums.shape[1], WIDTH):
            kept = multiply(load(sums, i, k), load(mask, 0, offsets[i] + k))
            squares = multiply_add(kept, kept, squares)
            store(out, i, k, kept)
        if normalise:
            scale[i] = 1 / np.sqrt(total(squares)) if total(squares) > 1e-24 else 0
        for k in range(0, sums.shape[1], WIDTH):
            store(out, i, k, multiply(load(out, i, k), filled(scale[i])))


@kernel("f2, f2, f2, n1, b1, f1, f2")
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
        products = filled(0)
        for k in range(0, grad.shape[1] if normalise else 0, WIDTH):
            products = multiply_add(load(grad, i, k), load(out, i, k), products)
        for k in range(0, grad.shape[1], WIDTH):
            across = multiply_add(filled(-total(products)), load(out, i, k), load(grad, i, k))
            store(
                sums_grad, i, k, multiply(multiply(across, filled(scale[i])), load(mask, 0, offsets[i] + k))
            )


@kernel("f2, f2, n1, n2, f2")
def pair_dots(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """out[b, c] = left[rows[b]] · right[columns[b, c]]."""
    for b in prange(len(rows)):
        for c in range(columns.shape[1]):
            out[b, c] = 0
        for k in range(0, left.shape[1], WIDTH):
            own = load(left, rows[b], k)
            for c in range(columns.shape[1]):
                out[b, c] += total(multiply(own, load(right, columns[b, c], k)))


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
    """Two threads share out the left rows, evenly if `rows` is sorted. Each has its half of `right_grad`."""
    for half in prange(2):
        for b in range(len(rows)):
            if (rows[b] >= rows[len(rows) // 2]) == half:
                for k in range(0, left.shape[1], WIDTH):
                    own, own_grad = load(left, rows[b], k), load(left_grad, rows[b], k)
                    for c in range(columns.shape[1]):
                        weight, i = filled(grad[b, c]), columns[b, c] + np.int64(half) * len(right)
                        soon = columns[min(b + 1, len(rows) - 1), c]
                        _expect(right, soon, k)
                        _expect(right_grad, soon + np.int64(half) * len(right), k)
                        own_grad = multiply_add(weight, load(right, columns[b, c], k), own_grad)
                        store(right_grad, i, k, multiply_add(weight, own, load(right_grad, i, k)))
                    store(left_grad, rows[b], k, own_grad)
