"""Kernels for sparse and dense linear algebra.

`indptr`, `indices` and `data` are the arrays of a CSR matrix. Indexes are cast to uint32, so
that Numba omits its test for a negative index.
"""

import numpy as np

from tdne_ops.kernels.jit import kernel
from tdne_ops.kernels.simd import load_vector, prefetch, store_vector, zero_vector

OFFSET_PREFETCH_DISTANCE = 8  # in rows, for `indptr`
ENTRY_PREFETCH_DISTANCE = 4  # in rows, for `indices` and `data`
ENTRIES_PER_CACHE_LINE = 16
PREFETCHED_ENTRY_COUNT = 32  # of each row


@kernel
def multiply_sparse_rows(
    rows: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    dense: np.ndarray,
    product_scale: np.ndarray,
    addend: np.ndarray,
    addend_scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compute `rows` of `out = (sparse @ dense) * product_scale + addend * addend_scale`.

    The scales have one value for each column. If `addend_scale` is empty, `addend` is ignored.
    All dense arrays must be C-contiguous. Each row is accumulated in SIMD registers, in tiles of
    64, 16, 4 and 1 columns.
    """

    def compute_tile(row: int, column: int, lane_count: int) -> None:
        total = zero_vector(dense, lane_count)
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            neighbor_values = load_vector(dense, np.uint32(indices[entry]), column, lane_count)
            total = total + neighbor_values * data[entry]
        total = total * load_vector(product_scale, 0, column, lane_count)
        if len(addend_scale):
            addend_values = load_vector(addend, row, column, lane_count)
            total = total + addend_values * load_vector(addend_scale, 0, column, lane_count)
        store_vector(out, row, column, total)

    column_count = dense.shape[1]
    last_position = len(rows) - 1
    for position, row in enumerate(rows):
        # `rows` is not in memory order, so the hardware prefetcher cannot predict the next row.
        prefetch(indptr, rows[min(position + OFFSET_PREFETCH_DISTANCE, last_position)])
        first = indptr[rows[min(position + ENTRY_PREFETCH_DISTANCE, last_position)]]
        for entry in range(first, first + PREFETCHED_ENTRY_COUNT, ENTRIES_PER_CACHE_LINE):
            prefetch(indices, entry)
            prefetch(data, entry)
        for column in range(0, column_count - 63, 64):
            compute_tile(row, column, 64)
        for column in range(column_count // 64 * 64, column_count - 15, 16):
            compute_tile(row, column, 16)
        for column in range(column_count // 16 * 16, column_count - 3, 4):
            compute_tile(row, column, 4)
        for column in range(column_count // 4 * 4, column_count):
            compute_tile(row, column, 1)


@kernel
def scale_entries(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    row_scale: np.ndarray,
    column_scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the entries of `diag(row_scale) @ sparse @ diag(column_scale)` to `out`."""
    for row in range(len(row_scale)):
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            out[entry] = row_scale[row] * data[entry] * column_scale[np.uint32(indices[entry])]


@kernel
def sum_absolute_values(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return the absolute row sums and column sums of a square matrix, as an n × 2 array."""
    sums = np.zeros((len(indptr) - 1, 2))
    for row in range(len(sums)):
        row_sum = 0.0
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            row_sum += abs(data[entry])
            sums[np.uint32(indices[entry]), 1] += abs(data[entry])
        sums[row, 0] = row_sum
    return sums


@kernel
def add_scaled_columns(matrix: np.ndarray, column_scale: np.ndarray, out: np.ndarray) -> None:
    """Compute `out += matrix * column_scale` without a temporary array."""
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            out[row, column] += matrix[row, column] * column_scale[column]


@kernel
def compute_column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `(left * right).sum(axis=0)`, accumulated in float64."""
    dots = np.zeros(left.shape[1], np.float64)
    for row in range(len(left)):
        for column in range(left.shape[1]):
            dots[column] += left[row, column] * right[row, column]
    return dots


@kernel
def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each nonzero row of `matrix` to unit L2 norm in place, and return `matrix`."""
    for row in range(len(matrix)):
        squared_norm = 0.0
        for column in range(matrix.shape[1]):
            squared_norm += np.float64(matrix[row, column]) ** 2
        scale = 1 / np.sqrt(squared_norm) if squared_norm > 0 else 0.0
        for column in range(matrix.shape[1]):
            matrix[row, column] *= scale
    return matrix
