"""Aligned allocation and buffer reuse."""

import numpy as np
import pytest

from tdne_ops.kernels.memory import CACHE_LINE_BYTES, BufferPool, allocate_aligned

POOLED_SHAPE = (4096, 128)


@pytest.mark.parametrize("shape", [(1, 1), (5, 16), (1000, 3)])
def test_allocate_aligned_returns_zeros_on_a_cache_line(shape):
    matrix = allocate_aligned(*shape)
    np.testing.assert_array_equal(matrix, np.zeros(shape, np.float32), strict=True)
    assert matrix.ctypes.data % CACHE_LINE_BYTES == 0


def test_buffer_is_reused_only_after_its_last_view_is_deleted():
    pool = BufferPool()
    matrix = pool.allocate_matrix(*POOLED_SHAPE, np.float32)
    matrix[:] = 1
    address = matrix.ctypes.data
    assert address % CACHE_LINE_BYTES == 0
    view = matrix[1:].T
    del matrix

    second_matrix = pool.allocate_matrix(*POOLED_SHAPE, np.float32)
    assert not np.shares_memory(second_matrix, view)
    del view
    third_matrix = pool.allocate_matrix(*POOLED_SHAPE, np.float32)
    assert third_matrix.ctypes.data == address
    assert (third_matrix == 1).all()


def test_matrix_outlives_its_pool():
    matrix = BufferPool().allocate_matrix(*POOLED_SHAPE, np.float64)
    matrix[:] = 1
    assert matrix.sum() == matrix.size
