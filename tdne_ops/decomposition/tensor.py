"""The tensor of k-step transition matrices, as an implicit operator that is never materialized."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from tdne_ops.backends.base import ArrayBackend, SparseOperator
from tdne_ops.decomposition.horner import apply_matrix_polynomial
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.degrees import compute_normalized_degrees
from tdne_ops.graph.sparse import replace_values
from tdne_ops.kernels.linalg import scale_entries

POWER_ITERATION_COUNT = 12


class TransitionTensor:
    """The n × n × K tensor with the slices `Xₖ = D_out^α Pᵏ D_in^(α-1)`, for k = 1..K.

    `P` is the transition matrix, and `D_out` and `D_in` are the diagonal degree matrices. Slice k
    is represented as `first_slice @ transition^(k-1)`: two sparse matrices with the graph's
    sparsity pattern. A product with all K slices therefore costs K sparse products.

    Parameters
    ----------
    graph : Graph
    n_steps : int
        K, the number of slices.
    alpha : float or None
        The degree exponent α. With None, the slices are the unweighted `Pᵏ`.
    dtype : dtype
        Of the sparse matrices, and of the tall matrices that they multiply.
    backend : ArrayBackend
    """

    def __init__(
        self,
        graph: Graph,
        n_steps: int,
        alpha: float | None,
        dtype: DTypeLike,
        backend: ArrayBackend,
    ) -> None:
        self.n_steps = n_steps
        self.dtype = dtype
        self.backend = backend
        self._node_hashes = graph.node_hashes

        weight_unit, out_degrees, in_degrees = compute_normalized_degrees(graph)
        if alpha is None:
            row_weights = column_weights = np.ones(graph.node_count)
        else:
            row_weights = out_degrees**alpha
            column_weights = in_degrees ** (alpha - 1)
        first_scale = row_weights / (out_degrees * weight_unit)
        transition_scale = 1 / (column_weights * out_degrees * weight_unit)
        self._first_slice = scale_adjacency(graph, first_scale, column_weights, dtype)
        self._transition = scale_adjacency(graph, transition_scale, column_weights, dtype)

        transposed = graph.with_edges(graph.adjacency.T.tocsr(), True) if graph.directed else graph
        self._transition_transposed = scale_adjacency(
            transposed, column_weights, transition_scale, dtype
        )
        is_symmetric = alpha is not None and not graph.directed
        self._first_slice_transposed = (
            self._first_slice
            if is_symmetric
            else scale_adjacency(transposed, column_weights, first_scale, dtype)
        )

    def compute_mttkrp(self, target: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Return the matricized tensor times Khatri-Rao product (MTTKRP) of the source mode.

        Parameters
        ----------
        target : array of shape (n, R)
        step : ndarray of shape (slice_count, R)
            With fewer than K rows, only the first `slice_count` slices are used.

        Returns
        -------
        array of shape (n, R)
            `Σₖ Xₖ @ (target * step[k])`.
        """
        return apply_matrix_polynomial(
            self._first_slice, self._transition, target, step, self.backend
        )

    def multiply_transposed(self, source: np.ndarray) -> Iterator[np.ndarray]:
        """Yield `Xₖ.T @ source` for k = 1..K. Each item costs one sparse product."""
        operator = self._first_slice_transposed
        for _ in range(self.n_steps):
            source = self.backend.spmm(operator, source)  # releases the previous product
            yield source
            operator = self._transition_transposed

    def estimate_spectral_norm(self, row_mask: np.ndarray, column_mask: np.ndarray) -> float:
        """Estimate the spectral norm of the selected rows, or columns, of `abs(X₁)`.

        Return the larger of the two.
        """
        rows = self._first_slice.matrix[row_mask]
        columns = self._first_slice_transposed.matrix[column_mask]
        return max(_estimate_largest_singular_value(abs(part)) for part in (rows, columns))

    def draw_uniform_rows(
        self, seed: tuple[int, ...], column_count: int, low: float = -1.0
    ) -> np.ndarray:
        """Return a row of uniform values in [low, 1) for each node, keyed on its hash."""
        return self.backend.draw_uniform_rows(
            self._node_hashes, seed, column_count, self.dtype, low
        )


def scale_adjacency(
    graph: Graph, row_scale: np.ndarray, column_scale: np.ndarray, dtype: DTypeLike
) -> SparseOperator:
    """Return `diag(row_scale) @ graph.adjacency @ diag(column_scale)`, sharing the indices."""
    matrix = graph.adjacency
    values = np.empty(matrix.nnz, dtype)
    scale_entries(matrix.indptr, matrix.indices, matrix.data, row_scale, column_scale, values)
    return SparseOperator(replace_values(matrix, values), graph.traversal_order)


def _estimate_largest_singular_value(matrix: sp.csr_array) -> float:
    """Apply power iteration to `matrix @ matrix.T`."""
    vector = np.ones(matrix.shape[0])
    eigenvalue = 0.0
    for _ in range(POWER_ITERATION_COUNT):
        vector = matrix @ (matrix.T @ vector)
        eigenvalue = float(np.linalg.norm(vector))
        vector /= eigenvalue or 1
    return float(np.sqrt(eigenvalue))
