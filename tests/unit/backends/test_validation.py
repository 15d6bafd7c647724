"""The check for NaN and infinity."""

import numpy as np
import pytest

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.validation import check_finite
from tdne_ops.errors import TDNEError


@pytest.mark.parametrize("backend", [None, CpuBackend()], ids=["direct", "blockwise"])
def test_check_finite_counts_non_finite_values(backend):
    values = np.zeros(10_000)  # several blocks
    check_finite("scores", values, backend)
    values[[0, 5000, -1]] = np.nan, np.inf, -np.inf
    with pytest.raises(TDNEError, match="3 of 10000 values in scores are NaN or infinite"):
        check_finite("scores", values, backend)
