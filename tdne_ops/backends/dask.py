"""The backend that keeps tall matrices on a Dask cluster. Each task uses a `CpuBackend`.

A sparse product treats each column independently, so it takes chunks of columns and transfers
nothing. Dense operations take chunks of rows. Only rechunking between the two layouts uses the
network.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from distributed import Client
from numpy.typing import DTypeLike

from tdne_ops.backends.base import (
    ArrayBackend,
    BackendCapabilities,
    SparseOperator,
    compute_block_row_count,
)
from tdne_ops.backends.blas import limit_blas_threads
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.dask_executor import DaskExecutor

MAX_CHUNK_BYTES = 2**28
CHUNKS_PER_THREAD = 24  # in memory: a task holds several, and more are in transfer
FLOAT32_BYTES = 4


class DaskBackend(ArrayBackend):
    """An `ArrayBackend` whose tall matrices are persisted Dask arrays.

    Parameters
    ----------
    client : distributed.Client
        An open client with at least one worker. `open_backend` checks this.
    """

    capabilities = BackendCapabilities(supports_warm_start=False, uses_local_memory=False)

    def __init__(self, client: Client) -> None:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self._client = client
        # One entry for each thread, so that a worker gets chunks in proportion to its threads.
        self._worker_ids = [worker["id"] for worker in workers for _ in range(worker["nthreads"])]
        self._executor = DaskExecutor(client, len(self._worker_ids))
        chunk_limits = [
            worker["memory_limit"] // worker["nthreads"] // CHUNKS_PER_THREAD
            for worker in workers
            if worker["memory_limit"]
        ]
        self._max_chunk_bytes = min([MAX_CHUNK_BYTES, *chunk_limits])

    @property
    def executor(self) -> DaskExecutor:
        return self._executor

    def map_row_blocks(
        self, fill_block: Callable[..., Any], column_count: int, dtype: DTypeLike, *arrays: Any
    ) -> Any:
        chunked_arrays = self._chunk_rows(arrays, column_count)
        operands = []
        for array in chunked_arrays:
            operands += [array, "ij"[: array.ndim]]
        function = partial(_map_chunk, fill_block, column_count, dtype)
        if chunked_arrays[0].ndim == 2:
            return self._map_chunks(function, operands, dtype, adjust_chunks={"j": column_count})
        return self._map_chunks(function, operands, dtype, new_axes={"j": column_count})

    def sum_row_blocks(self, reduce_block: Callable[..., np.ndarray], *arrays: Any) -> np.ndarray:
        chunk_lists = [array.to_delayed().ravel() for array in self._chunk_rows(arrays, 1)]
        sum_chunk = dask.delayed(partial(_sum_chunk, reduce_block))
        chunk_sums = [sum_chunk(*chunks) for chunks in zip(*chunk_lists, strict=True)]
        return np.sum(self._client.compute(chunk_sums, sync=True), axis=0)

    def spmm(
        self,
        operator: SparseOperator,
        dense: np.ndarray,
        scale: np.ndarray | None = None,
        addend: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        chunk_column_count = self._compute_chunk_column_count(dense)
        operands: list[Any] = [dask.delayed(self._executor.broadcast(operator)), None]
        for array in (dense, scale, *(addend or ())):
            if array is None:
                operands += [None, None]
            elif array.ndim == 1:
                operands += [_chunk_array(array, (chunk_column_count,)), "j"]
            else:
                operands += [_chunk_array(array, (-1, chunk_column_count)), "ij"]
        return self._map_chunks(_multiply_chunk, operands, dense.dtype)

    def _compute_chunk_column_count(self, dense: np.ndarray) -> int:
        row_count, column_count = dense.shape
        memory_limit = self._max_chunk_bytes // (row_count * dense.dtype.itemsize)
        max_column_count = min(memory_limit, ceil(column_count / len(self._worker_ids)))
        # Round down to a multiple of one of the tile sizes of `multiply_sparse_rows`.
        tile_size = 16 if max_column_count >= 16 else 4
        return max(max_column_count // tile_size, 1) * tile_size

    def _chunk_rows(self, arrays: Sequence[Any], output_column_count: int) -> list[da.Array]:
        """Make each chunk a whole number of row blocks, so that it rounds as on one machine."""
        row_count = len(arrays[0])
        column_count = max(output_column_count, *(array.size // row_count for array in arrays))
        memory_limit = self._max_chunk_bytes // (FLOAT32_BYTES * column_count)
        max_row_count = min(memory_limit, ceil(row_count / len(self._worker_ids)))
        block_row_count = compute_block_row_count(arrays[0])
        chunk_row_count = ceil(max_row_count / block_row_count) * block_row_count
        return [_chunk_array(array, (chunk_row_count, -1)[: array.ndim]) for array in arrays]

    def _map_chunks(
        self, function: Callable[..., Any], operands: list[Any], dtype: DTypeLike, **options: Any
    ) -> Any:
        """Start `dask.array.blockwise`. `operands` alternates arrays and their index strings."""
        lazy_result = da.blockwise(
            function,
            "ij",
            *operands,
            name=f"tdne-{uuid4().hex}",
            dtype=dtype,
            meta=np.empty((0, 0), dtype),
            align_arrays=False,
            **options,
        )
        select_workers = partial(_select_workers, self._worker_ids)
        with dask.annotate(workers=select_workers, allow_other_workers=True):
            return self._client.persist(lazy_result, optimize_graph=False)


def _select_workers(worker_ids: list[str], task_key: Any) -> list[str]:
    """Pin chunk i of every array to one worker. Dask's placement transfers several times more."""
    is_chunk = isinstance(task_key, tuple) and len(task_key) == 3
    if not is_chunk:
        return worker_ids
    _, row_chunk_index, column_chunk_index = task_key
    return [worker_ids[(row_chunk_index + column_chunk_index) % len(worker_ids)]]


def _chunk_array(array: Any, chunk_shape: tuple[int, ...]) -> da.Array:
    if isinstance(array, da.Array):
        # Unlike "p2p", this method leaves no state on a worker.
        return array.rechunk(chunk_shape, method="tasks")
    return da.from_array(array, chunk_shape, name=False)


def _map_chunk(
    fill_block: Callable[..., Any], column_count: int, dtype: DTypeLike, *chunks: np.ndarray
) -> np.ndarray:
    arrays = map(_require_kernel_layout, chunks)
    with limit_blas_threads():
        return CpuBackend().map_row_blocks(fill_block, column_count, dtype, *arrays)


def _sum_chunk(reduce_block: Callable[..., np.ndarray], *chunks: np.ndarray) -> np.ndarray:
    with limit_blas_threads():
        return CpuBackend().sum_row_blocks(reduce_block, *map(_require_kernel_layout, chunks))


def _multiply_chunk(
    operator: SparseOperator, dense: np.ndarray, scale: np.ndarray | None, *addend_parts: np.ndarray
) -> np.ndarray:
    addend = (_require_kernel_layout(addend_parts[0]), addend_parts[1]) if addend_parts else None
    return CpuBackend().spmm(operator, _require_kernel_layout(dense), scale, addend)


def _require_kernel_layout(array: np.ndarray) -> np.ndarray:
    """Copy a strided or read-only array, for which Numba would compile each kernel again."""
    return np.require(array, requirements=["C", "W"])
