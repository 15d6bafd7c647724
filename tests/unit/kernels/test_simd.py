"""Each SIMD intrinsic against its NumPy equivalent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import njit
from numba.core.errors import TypingError

from tdne_ops.kernels.jit import kernel
from tdne_ops.kernels.simd import load_vector, maximum_vector, prefetch, store_vector, zero_vector

LANE_COUNT = 16
COLUMN_COUNT = 21  # odd, so that most addresses are unaligned
SENTINEL = 7


@kernel
def apply_intrinsics(operands, column, scalar, out):
    left = load_vector(operands, 0, column, LANE_COUNT)
    right = load_vector(operands, 1, column, LANE_COUNT)
    store_vector(out, 0, column, zero_vector(operands, LANE_COUNT))
    store_vector(out, 1, column, right)
    store_vector(out, 2, column, left + right)
    store_vector(out, 3, column, left + scalar)
    store_vector(out, 4, column, left * right)
    store_vector(out, 5, column, left * scalar)
    store_vector(out, 6, column, maximum_vector(left, right))
    store_vector(out, 7, column, maximum_vector(left, scalar))


@kernel
def prefetch_row(array, row):
    prefetch(array, row)


def copy_first_vector(source, destination):
    store_vector(destination, 0, 0, load_vector(source, 0, 0, 4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(data=st.data(), column=st.integers(0, COLUMN_COUNT - LANE_COUNT))
def test_intrinsics_match_numpy(dtype, data, column):
    values = st.floats(-1e6, 1e6, width=32) | st.just(np.nan)
    operands = data.draw(arrays(dtype, (2, COLUMN_COUNT), elements=values))
    scalar = data.draw(values)
    actual = np.full((8, COLUMN_COUNT), SENTINEL, dtype)
    expected = actual.copy()

    apply_intrinsics(operands, column, scalar, actual)

    lanes = slice(column, column + LANE_COUNT)
    left, right = operands[:, lanes]
    scalar = dtype(scalar)
    expected[:, lanes] = [
        np.zeros(LANE_COUNT),
        right,
        left + right,
        left + scalar,
        left * right,
        left * scalar,
        np.where(left > right, left, right),
        np.where(left > scalar, left, scalar),
    ]
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("row", [0, 2, -1, 2**40])
def test_prefetch_has_no_effect_even_out_of_bounds(row):
    array = np.arange(12.0).reshape(3, 4)
    prefetch_row(array, row)
    np.testing.assert_array_equal(array.ravel(), np.arange(12))


@pytest.mark.parametrize(
    ("source", "destination"),
    [
        pytest.param(np.ones((2, 8))[:, ::2], np.ones((2, 4)), id="strided source"),
        pytest.param(np.ones((2, 4)), np.ones((2, 8))[:, ::2], id="strided destination"),
        pytest.param(np.ones((2, 4)), np.ones((2, 4), np.float32), id="different dtypes"),
    ],
)
def test_incompatible_arrays_do_not_compile(source, destination):
    with pytest.raises(TypingError):
        njit(copy_first_vector)(source, destination)


def test_boundscheck_detects_lanes_outside_the_array():
    copy_checked = njit(boundscheck=True)(copy_first_vector)
    long_enough, too_short = np.ones((1, 4)), np.ones((1, 3))
    copy_checked(long_enough, long_enough)
    with pytest.raises(IndexError):
        copy_checked(too_short, long_enough)
    with pytest.raises(IndexError):
        copy_checked(long_enough, too_short)
