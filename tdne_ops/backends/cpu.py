"""The backend that computes on NumPy arrays, with the threads of this process."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tdne_ops.backends.base import (
    ArrayBackend,
    BackendCapabilities,
    SparseOperator,
    compute_block_row_count,
)
from tdne_ops.backends.executor import LocalExecutor
from tdne_ops.backends.pool import ThreadPool
from tdne_ops.batching import split_slices
from tdne_ops.kernels.linalg import multiply_sparse_rows
from tdne_ops.kernels.memory import BufferPool

SPMM_TASK_SIZE = 2**22  # in multiplications: enough to outweigh the cost of scheduling a task
MAX_SPMM_TASKS = 256


class CpuBackend(ArrayBackend):
    """An `ArrayBackend` on the threads of this process.

    Parameters
    ----------
    pool : ThreadPool, optional
        By default, the backend uses only the calling thread. `open_cpu_backend` creates a backend
        with several threads.
    """

    capabilities = BackendCapabilities(supports_warm_start=True, uses_local_memory=True)

    def __init__(self, pool: ThreadPool | None = None) -> None:
        self.pool = pool or ThreadPool()
        self._buffers = BufferPool()

    @property
    def executor(self) -> LocalExecutor:
        # Not an attribute: the reference cycle would keep the buffers until garbage collection.
        return LocalExecutor(self)

    def map_row_blocks(
        self, fill_block: Callable[..., Any], column_count: int, dtype: DTypeLike, *arrays: Any
    ) -> np.ndarray:
        out = self._buffers.allocate_matrix(len(arrays[0]), column_count, dtype)
        blocks = _split_row_blocks([out, *arrays], compute_block_row_count(arrays[0]))
        self.pool.starmap(fill_block, blocks)
        return out

    def sum_row_blocks(self, reduce_block: Callable[..., np.ndarray], *arrays: Any) -> np.ndarray:
        blocks = _split_row_blocks(arrays, compute_block_row_count(arrays[0]))
        first_result, *other_results = self.pool.starmap(reduce_block, blocks)
        return sum(other_results, first_result.astype(np.float64))

    def spmm(
        self,
        operator: SparseOperator,
        dense: np.ndarray,
        scale: np.ndarray | None = None,
        addend: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        matrix = operator.matrix
        row_count, column_count = dense.shape
        out = self._buffers.allocate_matrix(row_count, column_count, dense.dtype)
        dense = np.ascontiguousarray(dense)
        # With an empty scale, the kernel ignores the addend.
        addend_matrix, addend_scale = addend or (dense, np.empty(0, dense.dtype))
        shared_arguments = (
            matrix.indptr,
            matrix.indices,
            matrix.data,
            dense,
            np.full(column_count, 1 if scale is None else scale, dense.dtype),
            np.ascontiguousarray(addend_matrix),
            addend_scale.astype(dense.dtype),
            out,
        )
        task_count = min(matrix.nnz * column_count // SPMM_TASK_SIZE + 1, MAX_SPMM_TASKS)
        row_groups = np.array_split(operator.row_order, task_count)
        self.pool.starmap(multiply_sparse_rows, [(rows, *shared_arguments) for rows in row_groups])
        return out


def _split_row_blocks(arrays: Sequence[np.ndarray], block_row_count: int) -> list[list[np.ndarray]]:
    """Empty arrays give one empty block, so that a reduction still has the right shape."""
    row_slices = split_slices(len(arrays[0]), block_row_count) or [slice(0)]
    return [[array[rows] for array in arrays] for rows in row_slices]
