"""Horner's rule for a polynomial of a sparse matrix, applied to a tall matrix."""

import numpy as np

from tdne_ops.backends.base import ArrayBackend, SparseOperator


def apply_matrix_polynomial(
    prefix: SparseOperator,
    base: SparseOperator,
    dense: np.ndarray,
    coefficients: np.ndarray,
    backend: ArrayBackend,
) -> np.ndarray:
    """Return `prefix @ Σₖ baseᵏ @ (dense * coefficients[k])`, for k from 0.

    Each term costs one sparse product, into which the scaling and the addition are fused.

    Parameters
    ----------
    prefix, base : SparseOperator
    dense : array of shape (n, column_count)
    coefficients : ndarray of shape (term_count, column_count)
        Each column of `dense` has its own polynomial.
    backend : ArrayBackend
    """
    partial_sum = dense
    pending_scale: np.ndarray | None = coefficients[-1]  # the first product applies it
    for coefficient in coefficients[-2::-1]:
        partial_sum = backend.spmm(base, partial_sum, pending_scale, (dense, coefficient))
        pending_scale = None
    return backend.spmm(prefix, partial_sum, pending_scale)
