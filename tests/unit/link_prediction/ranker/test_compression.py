"""Feature compression against NumPy."""

import numpy as np
import pytest

from tdne_ops.link_prediction.ranker.compression import compress_features, estimate_feature_scale


@pytest.mark.parametrize("feature_count", [1, 19, 53])
def test_compression_matches_piecewise_linear_logarithm(feature_count):
    rng, shape = np.random.default_rng(0), (60, feature_count)
    signs = rng.choice([-1, 0, 1], shape)
    features = (signs * 10 ** rng.uniform(-6, 12, shape)).astype(np.float32)
    feature_scale = rng.uniform(0.1, 10, feature_count).astype(np.float32)

    compressed = compress_features(features, feature_scale)

    scaled = features.astype(np.float64) * feature_scale
    amplified = np.hstack([2 * scaled, 60 * scaled])
    mantissas, exponents = np.frexp(1 + np.abs(amplified))
    expected = np.sign(amplified) * (exponents - 2 + 2 * mantissas)
    np.testing.assert_allclose(compressed, expected, atol=1e-5)
    exact = np.sign(amplified) * np.log2(1 + np.abs(amplified))
    np.testing.assert_allclose(compressed, exact, atol=0.087)


def test_feature_scale_ignores_zeros_and_signs():
    features = np.float32([[1, 0, 0], [-3, 0, 0], [2, -8, 0]])
    np.testing.assert_allclose(estimate_feature_scale(features), [0.2, 0.05, 0], rtol=1e-6)
