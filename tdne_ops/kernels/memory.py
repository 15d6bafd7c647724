"""Allocation of arrays that start on a cache line, and reuse of their memory."""

import weakref
from collections import deque
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE_BYTES = 64
MIN_POOLED_BYTES = 2**20
MAX_FREE_BUFFERS = 4


def allocate_aligned(row_count: int, column_count: int) -> np.ndarray:
    """Return a float32 matrix of zeros that starts on a cache line."""
    buffer = np.zeros(_compute_buffer_size(row_count, column_count, np.float32), np.uint8)
    return _create_aligned_view(buffer, np.float32).reshape(row_count, column_count)


class BufferPool:
    """Reuses the memory of large arrays that are no longer referenced.

    The page faults of a new array cost as much time as a sparse product that fills it.
    """

    def __init__(self) -> None:
        self._free_buffers: deque[np.ndarray] = deque(maxlen=MAX_FREE_BUFFERS)

    def allocate_matrix(self, row_count: int, column_count: int, dtype: DTypeLike) -> np.ndarray:
        """Return an uninitialized matrix. From `MIN_POOLED_BYTES` on, it starts on a cache line."""
        byte_count = _compute_buffer_size(row_count, column_count, dtype)
        if byte_count < MIN_POOLED_BYTES:
            return np.empty((row_count, column_count), dtype)
        buffer = self._acquire_buffer(byte_count)
        # Every view of `flat_array` references it, so it is finalized only after the last one.
        flat_array = _create_aligned_view(buffer, dtype)
        weakref.finalize(flat_array, _release_buffer, weakref.ref(self._free_buffers), buffer)
        return flat_array.reshape(row_count, column_count)

    def _acquire_buffer(self, byte_count: int) -> np.ndarray:
        """Reuse a buffer of this size. Free those of other sizes, but only up to `byte_count`."""
        freed_bytes = 0
        with suppress(IndexError):  # no free buffer is left
            while freed_bytes < byte_count:
                buffer = self._free_buffers.pop()
                if len(buffer) == byte_count:
                    return buffer
                freed_bytes += len(buffer)
                del buffer
        return np.empty(byte_count, np.uint8)


def _release_buffer(reference: weakref.ref[deque[np.ndarray]], buffer: np.ndarray) -> None:
    if (free_buffers := reference()) is not None:
        free_buffers.append(buffer)


def _compute_buffer_size(row_count: int, column_count: int, dtype: DTypeLike) -> int:
    """Return the matrix's size in bytes, plus the padding that alignment needs."""
    return row_count * column_count * np.dtype(dtype).itemsize + CACHE_LINE_BYTES


def _create_aligned_view(buffer: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    item_count = (len(buffer) - CACHE_LINE_BYTES) // np.dtype(dtype).itemsize
    byte_offset = -buffer.ctypes.data % CACHE_LINE_BYTES
    return np.frombuffer(buffer.data, dtype, item_count, byte_offset)
