"""The smoothing filter against the sum of matrix powers that it approximates."""

import numpy as np
import scipy.sparse as sp

from tdne_ops.backends.base import SparseOperator
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.embedding.smoothing import smooth_vectors


def test_frequency_response_approximates_the_sum_of_twelve_powers():
    eigenvalues = np.linspace(-1, 1, 41)
    operator = SparseOperator(sp.csr_array(np.diag(eigenvalues)), np.arange(41, dtype=np.uint32))
    response = smooth_vectors(np.ones((41, 1)), operator, CpuBackend())[:, 0]
    expected = sum(eigenvalues**power for power in range(1, 13))
    np.testing.assert_allclose(response, expected, atol=0.02 * expected.max())
