"""The interface of a backend: operations on tall matrices, which have one row for each node.

The solvers access a factor only through these operations, so that a backend can keep it on other
machines. Row blocks do not depend on the number of threads, and so neither do the results.

The block functions are defined at module level, so that Dask pickles them by reference.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from tdne_ops.backends.executor import TaskExecutor
from tdne_ops.kernels.hashing import derive_salt, fill_uniform
from tdne_ops.kernels.linalg import add_scaled_columns, compute_column_dots

DENSE_BLOCK_SIZE = 2**18  # in elements, so that a block stays in one core's cache
ASSUMED_COLUMN_COUNT = 64  # of a matrix that is generated from a one-dimensional array


@dataclass(frozen=True)
class SparseOperator:
    """A square sparse matrix, and the order in which `spmm` processes its rows.

    `row_order` is a uint32 permutation. It affects cache locality, and not the result.
    """

    matrix: sp.csr_array
    row_order: np.ndarray


@dataclass(frozen=True)
class BackendCapabilities:
    """The differences between backends that callers depend on."""

    supports_warm_start: bool  # whether a fit saves and uses a `WarmStartState`
    uses_local_memory: bool  # whether this machine's memory limits the size of the graph


def compute_block_row_count(array: np.ndarray) -> int:
    """Return the number of rows in each block of `array`."""
    column_count = array.shape[1] if array.ndim > 1 else ASSUMED_COLUMN_COUNT
    return max(DENSE_BLOCK_SIZE // column_count, 1)


class ArrayBackend(ABC):
    """Operations on tall matrices.

    A tall result has the backend's own array type, which `np.asarray` converts. Reductions return
    NumPy arrays of float64.
    """

    capabilities: ClassVar[BackendCapabilities]

    @property
    @abstractmethod
    def executor(self) -> TaskExecutor:
        """The executor for tasks that are not array operations."""

    @abstractmethod
    def map_row_blocks(
        self, fill_block: Callable[..., Any], column_count: int, dtype: DTypeLike, *arrays: Any
    ) -> np.ndarray:
        """Create a tall matrix, one block of rows at a time.

        Parameters
        ----------
        fill_block : callable
            `fill_block(out, *blocks)` writes `out`, given the same rows of each of `arrays`.
        column_count : int
        dtype : dtype
            With `column_count`, describes the result.
        *arrays
            Vectors or matrices of equal length. The first one determines the block size.
        """

    @abstractmethod
    def sum_row_blocks(self, reduce_block: Callable[..., np.ndarray], *arrays: Any) -> np.ndarray:
        """Return the float64 sum of `reduce_block(*blocks)` over the row blocks of `arrays`."""

    @abstractmethod
    def spmm(
        self,
        operator: SparseOperator,
        dense: np.ndarray,
        scale: np.ndarray | None = None,
        addend: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """Multiply a sparse matrix by a tall matrix (SpMM), with a fused scale and addition.

        Parameters
        ----------
        operator : SparseOperator
        dense : array of shape (n, column_count)
        scale : ndarray of shape (column_count,), optional
        addend : tuple, optional
            A matrix of the shape of `dense`, and a scale for each of its columns.

        Returns
        -------
        array of the shape and dtype of `dense`
            `(operator.matrix @ dense) * scale + addend[0] * addend[1]`.
        """

    def matmul(self, tall: np.ndarray, small: np.ndarray) -> np.ndarray:
        """Return `tall @ small`, in the dtype of `tall`."""
        fill_block = partial(_multiply_block, small.astype(tall.dtype))
        return self.map_row_blocks(fill_block, small.shape[1], tall.dtype, tall)

    def matmul_weighted_sum(
        self, terms: Sequence[np.ndarray], scales: np.ndarray, small: np.ndarray
    ) -> np.ndarray:
        """Return `(Σₖ terms[k] * scales[k]) @ small`, without storing the sum."""
        dtype = terms[0].dtype
        fill_block = partial(
            _multiply_weighted_sum, scales.astype(dtype, order="C"), small.astype(dtype)
        )
        return self.map_row_blocks(fill_block, small.shape[1], dtype, *terms)

    def compute_gram(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        """Return `left.T @ right`, where `right` defaults to `left`."""
        if right is None:
            return self.sum_row_blocks(lambda block: block.T @ block, left)
        return self.sum_row_blocks(lambda left, right: left.T @ right, left, right)

    def compute_column_dots(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the dot product of each column of `left` with the same column of `right`."""
        return self.sum_row_blocks(_compute_block_dots, left, right)

    def compute_column_sums(self, tall: np.ndarray) -> np.ndarray:
        """Return `tall.sum(axis=0)`."""
        return self.sum_row_blocks(lambda block: block.sum(0, np.float64), tall)

    def draw_uniform_rows(
        self,
        hashes: np.ndarray,
        seed: Sequence[int],
        column_count: int,
        dtype: DTypeLike,
        low: float = -1.0,
    ) -> np.ndarray:
        """Return a row of uniform values in [low, 1) for each of the uint64 `hashes`.

        A row depends only on its hash and on `seed`, so no node affects another node's row.
        """
        fill_block = partial(_fill_uniform_block, derive_salt(seed), low)
        return self.map_row_blocks(fill_block, column_count, dtype, hashes)


def _multiply_block(small: np.ndarray, out: np.ndarray, block: np.ndarray) -> None:
    np.matmul(block, small, out)


def _multiply_weighted_sum(
    scales: np.ndarray, small: np.ndarray, out: np.ndarray, *blocks: np.ndarray
) -> None:
    weighted_sum = np.zeros((len(out), len(small)), out.dtype)
    for block, scale in zip(blocks, scales, strict=True):
        add_scaled_columns(block, scale, weighted_sum)
    np.matmul(weighted_sum, small, out)


def _compute_block_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return compute_column_dots(left, right)


def _fill_uniform_block(salt: np.uint64, low: float, out: np.ndarray, hashes: np.ndarray) -> None:
    fill_uniform(hashes ^ salt, low, out)
