"""The product of two sparse matrices, added into a dense block."""

import numpy as np
from numba import prange, uint32
from scipy.sparse import csr_array

from kgexplain.models.jit import PARTS, kernel


def product(left: csr_array, right: csr_array) -> np.ndarray:
    """left @ right as a dense float32 array."""
    out = np.zeros((left.shape[0], right.shape[1]), np.float32)
    _add_product(*arrays(left), *arrays(right), out)
    return out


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
            sums = out[row]
            for entry in range(left_starts[row], left_starts[row + 1]):
                middle, weight = left_columns[entry], left_values[entry]
                first, count = starts[middle], starts[middle + 1] - starts[middle]
                row_values, row_columns = values[first:], columns[first:]
                if count == len(sums):  # a full row needs no column look-up, and vectorises
                    for k in range(count):
                        sums[k] += weight * row_values[k]
                else:
                    for k in range(count):
                        sums[uint32(row_columns[k])] += weight * row_values[k]
