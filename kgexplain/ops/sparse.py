"""Sparse matrices: their product as a dense block, and their entries."""

import numpy as np
from numba import prange, uint32
from scipy.sparse import csr_array

from kgexplain.ops.jit import PARTS, kernel, rows_of_part
from kgexplain.ops.simd import WIDTH, filled, load, multiply_add, store


def product(left: csr_array, right: csr_array, onto: np.ndarray | None = None) -> np.ndarray:
    """left @ right as a dense float32 array, added to `onto` if that is given."""
    if right.nnz == right.shape[0] * right.shape[1]:
        return times(left, right.data.reshape(right.shape), onto)
    out = np.zeros((left.shape[0], right.shape[1]), np.float32) if onto is None else onto
    _add_product(*arrays(left), *arrays(right), out)
    return out


def times(left: csr_array, right: np.ndarray, onto: np.ndarray | None = None) -> np.ndarray:
    """left @ right for a dense block, added to `onto` if that is given."""
    out = np.zeros((left.shape[0], right.shape[1]), np.float32) if onto is None else onto
    right = np.ascontiguousarray(right, np.float32)
    if right.shape[1] >= PARTS * WIDTH and left.nnz > 4 * len(right):
        _add_by_tiles(*arrays(left), right, np.empty((PARTS * len(right), WIDTH), np.float32), out)
    else:
        _add_rows(*arrays(left), right, out)
    return out


def dots_at(pattern: csr_array, left: csr_array, right: csr_array) -> np.ndarray:
    """[entries] of left @ right.T, only where `pattern` has one."""
    out, scratch = np.empty(pattern.nnz, np.float32), np.zeros((PARTS, left.shape[1]), np.float32)
    _dots(*arrays(pattern)[:2], *arrays(left), *arrays(right), scratch, out)
    return out


def rows_of(matrix: csr_array) -> np.ndarray:
    """[entries] the row of each."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """The same entries, with other values."""
    return csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def entries_of(starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every entry of these rows of a CSR layout: its row's position in `rows`, and its own position."""
    lengths = starts[rows + 1] - starts[rows]
    owner = np.repeat(np.arange(len(rows)), lengths)
    return owner, np.arange(len(owner)) + (starts[rows] - (np.cumsum(lengths) - lengths))[owner]


def look_up(matrix: csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """matrix[rows, columns], entry by entry."""
    if matrix.nnz == matrix.shape[0] * matrix.shape[1]:  # scipy would scan a whole row for each entry
        return matrix.data.reshape(matrix.shape)[rows, columns]
    return matrix[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)


def distinct(values: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without sorting, for values below `bound`."""
    present = np.zeros(bound, bool)
    present[values] = True
    found = np.flatnonzero(present)
    position = np.empty(bound, np.int32)
    position[found] = np.arange(len(found))
    return found, position[values]


def arrays(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row starts, columns and values, in the types that kernels take."""
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float32, copy=False),
    )


@kernel("n1, n1, f1, n1, n1, f1, f2")
def _add_product(
    left_starts: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    for part in prange(PARTS):
        for row in range(part, len(out), PARTS):
            i = uint32(row)
            for entry in range(left_starts[i], left_starts[i + 1]):
                middle, weight = left_columns[entry], left_values[entry]
                if weight == 0:
                    continue
                for place in range(uint32(starts[middle]), uint32(starts[middle + 1])):
                    out[i, uint32(columns[place])] += weight * values[place]


@kernel("n1, n1, f1, f2, f2")
def _add_rows(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, right: np.ndarray, out: np.ndarray
) -> None:
    for part in prange(PARTS):
        for row in rows_of_part(starts, len(out), part):
            for column in range(0, out.shape[1], WIDTH):
                sums = load(out, row, column)
                for entry in range(uint32(starts[row]), uint32(starts[row + 1])):
                    sums = multiply_add(filled(values[entry]), load(right, columns[entry], column), sums)
                store(out, row, column, sums)


@kernel("n1, n1, f1, f2, f2, f2")
def _add_by_tiles(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    right: np.ndarray,
    tiles: np.ndarray,
    out: np.ndarray,
) -> None:
    """The same sums, for a wide `right`: a copy of a few of its columns stays in the cache for all rows."""
    for part in prange(PARTS):
        base = np.int64(part) * len(right)
        for column in range(np.int64(part) * WIDTH, out.shape[1], PARTS * WIDTH):
            for middle in range(len(right)):
                store(tiles, base + middle, 0, load(right, middle, column))
            for row in range(len(out)):
                sums = load(out, row, column)
                for entry in range(uint32(starts[row]), uint32(starts[row + 1])):
                    sums = multiply_add(filled(values[entry]), load(tiles, base + columns[entry], 0), sums)
                store(out, row, column, sums)


@kernel("n1, n1, n1, n1, f1, n1, n1, f1, f2, f1")
def _dots(
    pattern_starts: np.ndarray,
    pattern_columns: np.ndarray,
    left_starts: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    for part in prange(PARTS):
        dense = scratch[part]
        for row in rows_of_part(pattern_starts, len(pattern_starts) - 1, part):
            for entry in range(left_starts[row], left_starts[row + 1]):
                dense[left_columns[entry]] = left_values[entry]
            for place in range(pattern_starts[row], pattern_starts[row + 1]):
                other, total = pattern_columns[place], np.float32(0)
                for entry in range(uint32(starts[other]), uint32(starts[other + 1])):
                    total += values[entry] * dense[uint32(columns[entry])]
                out[place] = total
            for entry in range(left_starts[row], left_starts[row + 1]):
                dense[left_columns[entry]] = 0
