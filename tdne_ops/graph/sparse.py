"""Operations on the stored entries of CSR matrices, explicit zeros included."""

import numpy as np
import scipy.sparse as sp

from tdne_ops.kernels.jit import kernel


def replace_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return a matrix with other `values`, which shares the index arrays of `matrix`."""
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def filter_entries(matrix: sp.csr_array, mask: np.ndarray) -> sp.csr_array:
    """Return a matrix with only the stored entries for which `mask` is true."""
    kept_counts = np.r_[np.int32(0), mask.cumsum(dtype=matrix.indptr.dtype)]
    arrays = matrix.data[mask], matrix.indices[mask], kept_counts[matrix.indptr]
    return sp.csr_array(arrays, shape=matrix.shape)


def contains_entries(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return a Boolean mask: whether `matrix` stores an entry at each (row, column).

    The matrix must have sorted indices.
    """
    return _search_entries(
        matrix.indptr, matrix.indices, rows.astype(np.int32), columns.astype(np.int32)
    )


@kernel
def _search_entries(
    indptr: np.ndarray, indices: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Run a binary search for each column within its row."""
    is_stored = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        low, high = indptr[rows[i]], indptr[rows[i] + 1]
        while low < high and not is_stored[i]:
            middle = low + (high - low) // 2
            is_stored[i] = indices[middle] == columns[i]
            low, high = (middle + 1, high) if indices[middle] < columns[i] else (low, middle)
    return is_stored
