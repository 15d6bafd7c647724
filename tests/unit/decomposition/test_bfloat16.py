"""Conversion to and from bfloat16."""

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.decomposition.bfloat16 import from_bfloat16, to_bfloat16


def test_round_trip_rounds_to_eight_significant_bits():
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(100, 61)) * np.logspace(-30, 30, 61)).astype(np.float32)
    matrix[0] = 0
    encoded = to_bfloat16(matrix, CpuBackend())
    assert encoded.dtype == np.uint16

    mantissas, exponents = np.frexp(matrix.astype(np.float64))
    rounded_mantissas = np.sign(mantissas) * np.floor(np.abs(mantissas) * 256 + 0.5) / 256
    expected = np.ldexp(rounded_mantissas, exponents).astype(np.float32)
    np.testing.assert_array_equal(from_bfloat16(encoded, CpuBackend()), expected, strict=True)
