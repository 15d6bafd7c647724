from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdne_ops import TDNEError
from tdne_ops.graph.weights import compress_weights, validate_weights
from tests.support.weights import FINITE_WEIGHTS


def test_validation_accepts_numbers_and_numeric_text():
    assert validate_weights([1, 2.5, "-3e2", Decimal("0.5")], str).tolist() == [1, 2.5, -300, 0.5]


@pytest.mark.parametrize("value", [None, np.nan, np.inf, "", "heavy", [1], date(2026, 1, 31)])
def test_validation_names_row_of_invalid_weight(value):
    with pytest.raises(TDNEError, match=r"Line 1 has the weight .* not a finite number"):
        validate_weights([1, value], "Line {}".format)


@pytest.mark.parametrize("values", [pd.to_datetime(["2026-01-31"]), np.array([1j]), [1, "2", 1j]])
def test_validation_rejects_datetime_and_complex_columns(values):
    with pytest.raises(TDNEError, match="Make them real numbers"):
        validate_weights(values, str)


@settings(max_examples=100)
@given(st.lists(FINITE_WEIGHTS, min_size=1, max_size=50).map(np.array))
def test_compression_bounds_range_and_preserves_signs_and_order(weights):
    original = weights.copy()
    compressed = compress_weights(weights)
    np.testing.assert_array_equal(weights, original)
    np.testing.assert_array_equal(np.sign(compressed), np.sign(weights))
    np.testing.assert_array_equal(compress_weights(weights[::-1]), compressed[::-1])
    magnitudes = np.abs(compressed)[np.argsort(np.abs(weights))]
    assert (np.diff(magnitudes) >= 0).all()
    nonzero = magnitudes[magnitudes > 0]
    assert ((nonzero > 1e-110) & (nonzero < 1e110)).all()
    assert (nonzero >= magnitudes[-1] / 1.001e8).all()


@pytest.mark.parametrize(
    "weights",
    [
        np.ones(100),
        np.arange(0.5, 5.5, 0.5),
        np.arange(-10.0, 11),
        np.r_[np.random.default_rng(0).geometric(0.3, 1000), 100.0],
        np.random.default_rng(0).random(1000),
        np.empty(0),
    ],
    ids=["ones", "ratings", "signed ratings", "counts", "uniform", "empty"],
)
def test_ordinary_weights_are_unchanged(weights):
    assert compress_weights(weights) is weights


@pytest.mark.parametrize(("outlier_count", "expected"), [(1, 100), (10, 50), (200, 10)])
def test_upper_limit_decreases_with_outlier_count(outlier_count, expected):
    weights = np.where(np.arange(10_000) < outlier_count, 1e9, 1)
    assert compress_weights(weights).max() == expected


def test_new_outlier_leaves_other_weights_unchanged():
    ratings = np.tile([10.0, 20, 50], 30)
    np.testing.assert_array_equal(compress_weights(np.r_[ratings, 1e300])[:-1], ratings)
