"""Each linear algebra kernel against its NumPy equivalent."""

import numpy as np
import scipy.sparse as sp
from hypothesis import example, given
from hypothesis import strategies as st

from tdne_ops.kernels import linalg

seeds = st.integers(0, 999)
dtypes = st.sampled_from([np.float32, np.float64])
shapes = st.tuples(st.integers(0, 9), st.integers(1, 40))
NODE_COUNT = 20


def generate_sparse_matrix(rng, dtype=np.float64):
    """Return a matrix with signed entries, in which some rows and columns are empty."""
    shape = (NODE_COUNT, NODE_COUNT)
    return sp.csr_array((rng.normal(size=shape) * (rng.random(shape) < 0.1)).astype(dtype))


@given(seeds, st.integers(1, 150), dtypes, st.booleans())
@example(0, 64 + 16 + 4 + 1, np.float32, True)  # one tile of each size
def test_multiply_sparse_rows_writes_only_the_given_rows(seed, column_count, dtype, has_addend):
    rng = np.random.default_rng(seed)
    matrix = generate_sparse_matrix(rng, dtype)
    dense, addend, actual = rng.random((3, NODE_COUNT, column_count), dtype)
    product_scale, addend_scale = rng.random((2, column_count), dtype)
    rows = rng.permutation(NODE_COUNT)[: rng.integers(NODE_COUNT + 1)].astype(np.uint32)
    product = matrix.toarray() @ dense * product_scale + has_addend * addend * addend_scale
    expected = actual.copy()
    expected[rows] = product[rows]

    addend_scale = addend_scale if has_addend else np.empty(0, dtype)
    csr_arrays = matrix.indptr, matrix.indices, matrix.data
    linalg.multiply_sparse_rows(
        rows, *csr_arrays, dense, product_scale, addend, addend_scale, actual
    )

    np.testing.assert_allclose(actual, expected, atol=50 * np.finfo(dtype).eps)


@given(seeds, dtypes)
def test_scale_entries_matches_diagonal_products(seed, dtype):
    rng = np.random.default_rng(seed)
    matrix = generate_sparse_matrix(rng)
    row_scale, column_scale = rng.random((2, NODE_COUNT))
    values = np.empty(matrix.nnz, dtype)
    csr_arrays = matrix.indptr, matrix.indices, matrix.data
    linalg.scale_entries(*csr_arrays, row_scale, column_scale, values)
    expected = np.diag(row_scale) @ matrix.toarray() @ np.diag(column_scale)
    np.testing.assert_allclose(values, expected[matrix.nonzero()], rtol=4 * np.finfo(dtype).eps)


@given(seeds)
def test_sum_absolute_values_returns_row_and_column_sums(seed):
    matrix = generate_sparse_matrix(np.random.default_rng(seed))
    sums = linalg.sum_absolute_values(matrix.indptr, matrix.indices, matrix.data)
    absolute = np.abs(matrix.toarray())
    np.testing.assert_allclose(sums, np.column_stack([absolute.sum(axis=1), absolute.sum(axis=0)]))


@given(seeds, shapes, dtypes)
def test_add_scaled_columns_accumulates_in_place(seed, shape, dtype):
    rng = np.random.default_rng(seed)
    matrix, actual = rng.random((2, *shape), dtype)
    column_scale = rng.random(shape[1], dtype)
    expected = actual + matrix * column_scale
    linalg.add_scaled_columns(matrix, column_scale, actual)
    np.testing.assert_allclose(actual, expected, rtol=4 * np.finfo(dtype).eps)


@given(seeds, shapes, dtypes)
def test_compute_column_dots_matches_einsum(seed, shape, dtype):
    left, right = np.random.default_rng(seed).random((2, *shape), dtype)
    dots = linalg.compute_column_dots(left, right)
    expected = np.einsum("ij,ij->j", left, right, dtype=np.float64)
    assert dots.dtype == np.float64
    np.testing.assert_allclose(dots, expected, rtol=8 * np.finfo(dtype).eps)


@given(seeds, shapes, st.sampled_from([1e-30, 1, 1e30]))
def test_normalize_rows_works_in_place_and_keeps_zero_rows(seed, shape, scale):
    """The squares of the extreme scales are outside the range of float32."""
    matrix = (scale * np.random.default_rng(seed).normal(size=shape)).astype(np.float32)
    matrix[::3] = 0
    norms = np.linalg.norm(matrix.astype(np.float64), axis=1, keepdims=True)
    expected = matrix / np.where(norms > 0, norms, 1)
    assert linalg.normalize_rows(matrix) is matrix
    np.testing.assert_allclose(matrix, expected, rtol=1e-6)
