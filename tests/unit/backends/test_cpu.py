"""The array operations against NumPy and SciPy, on several row blocks."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.backends import base, cpu
from tdne_ops.backends.base import SparseOperator
from tdne_ops.backends.factory import open_cpu_backend

ROW_COUNT = 50
COLUMN_COUNT = 8


@pytest.fixture(scope="module")
def backend():
    """Three threads, and blocks so small that each operation has several."""
    with pytest.MonkeyPatch.context() as patch, open_cpu_backend(3) as backend:
        patch.setattr(base, "DENSE_BLOCK_SIZE", 16 * COLUMN_COUNT)
        patch.setattr(cpu, "SPMM_TASK_SIZE", 200)
        yield backend


@pytest.fixture
def matrices():
    return np.random.default_rng(0).random((2, ROW_COUNT, COLUMN_COUNT))


def test_blocks_partition_the_rows(backend, matrices):
    block_lengths = []

    def copy_block(out, block):
        block_lengths.append(len(block))
        out[:] = block

    copy = backend.map_row_blocks(copy_block, COLUMN_COUNT, np.float64, matrices[0])
    np.testing.assert_array_equal(copy, matrices[0])
    assert sorted(block_lengths) == [2, 16, 16, 16]


@given(st.integers(0, 999), st.integers(1, 150), st.sampled_from([np.float32, np.float64]))
def test_spmm_matches_scipy(backend, seed, column_count, dtype):
    rng = np.random.default_rng(seed)
    matrix = sp.csr_array((rng.random((20, 20)) * (rng.random((20, 20)) < 0.1)).astype(dtype))
    operator = SparseOperator(matrix, rng.permutation(20).astype(np.uint32))
    dense, addend = rng.random((2, 20, column_count), dtype)
    scale, addend_scale = rng.random((2, column_count))

    actual = backend.spmm(operator, dense, scale, (addend, addend_scale))
    np.testing.assert_allclose(actual, matrix @ dense * scale + addend * addend_scale, rtol=1e-5)
    actual = backend.spmm(operator, np.asfortranarray(dense))
    np.testing.assert_allclose(actual, matrix @ dense, rtol=1e-5)


def test_products_match_numpy(backend, matrices):
    left, right = matrices
    rng = np.random.default_rng(1)
    small, scales = rng.random((COLUMN_COUNT, 3)), rng.random((2, COLUMN_COUNT))
    np.testing.assert_allclose(backend.matmul(left, small), left @ small)
    np.testing.assert_allclose(
        backend.matmul_weighted_sum([left, right], scales, small),
        (left * scales[0] + right * scales[1]) @ small,
    )


@pytest.mark.parametrize("row_count", [0, ROW_COUNT])
def test_reductions_match_numpy(backend, matrices, row_count):
    left, right = matrices[:, :row_count]
    for actual, expected in [
        (backend.compute_gram(left), left.T @ left),
        (backend.compute_gram(left, right), left.T @ right),
        (backend.compute_column_dots(left, right), (left * right).sum(axis=0)),
        (backend.compute_column_sums(left), left.sum(axis=0)),
    ]:
        np.testing.assert_allclose(actual, expected, strict=True)


def test_random_row_depends_only_on_its_hash_and_the_seed(backend):
    hashes = np.arange(ROW_COUNT, dtype=np.uint64)
    rows = backend.draw_uniform_rows(hashes, (0,), 32, np.float32)
    assert -1 <= rows.min() < -0.9 < 0.9 < rows.max() < 1
    subset = backend.draw_uniform_rows(hashes[::-3], (0,), 32, np.float32)
    np.testing.assert_array_equal(subset, rows[::-3])
    assert (backend.draw_uniform_rows(hashes, (1,), 32, np.float32) != rows).all()


def test_executor_passes_values_and_the_backend_to_the_task(backend):
    executor = backend.executor
    handle = executor.submit(lambda *arguments: arguments, executor.broadcast("value"))
    assert executor.gather(handle) == ("value", backend)
    assert executor.partition_count == 1
