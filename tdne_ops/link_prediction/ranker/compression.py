"""Signed logarithmic compression, which makes heavy-tailed features suitable as MLP inputs."""

import numpy as np

from tdne_ops.kernels.jit import kernel

SCALE_DIVISOR = 2.5  # a feature's mean nonzero magnitude is scaled to 1 / SCALE_DIVISOR
LOW_GAIN = 2  # the output is nearly linear over a feature's typical range
HIGH_GAIN = 60  # the output is nearly logarithmic over that range
FLOAT32_ONE_BITS = 0x3F800000  # the bit pattern of 1.0
FLOAT32_MANTISSA_UNIT = 2.0**-23


def estimate_feature_scale(features: np.ndarray) -> np.ndarray:
    """Return a float32 multiplier for each column. An all-zero column gets 0."""
    magnitudes = np.abs(features)
    nonzero_counts = np.count_nonzero(magnitudes, axis=0)
    return (nonzero_counts / (SCALE_DIVISOR * magnitudes.sum(axis=0) + 1e-12)).astype(np.float32)


@kernel
def compress_features(features: np.ndarray, feature_scale: np.ndarray) -> np.ndarray:
    """Compute sign(x) * log2(1 + gain * scale * |x|) at `LOW_GAIN` and at `HIGH_GAIN`.

    The logarithm is Mitchell's approximation, which reads a float's bits as an integer. Its
    absolute error is below 0.087, and it is far cheaper than `log2`.

    Parameters
    ----------
    features : float32 array of shape (row_count, feature_count)
    feature_scale : float32 array of shape (feature_count,)

    Returns
    -------
    float32 array of shape (row_count, 2 * feature_count)
        All columns at `LOW_GAIN`, then all columns at `HIGH_GAIN`.

    References
    ----------
    J. N. Mitchell, "Computer Multiplication and Division Using Binary Logarithms", IRE
    Transactions on Electronic Computers, 1962.
    """
    row_count, feature_count = features.shape
    compressed = np.empty((row_count, 2 * feature_count), np.float32)
    for row in range(row_count):
        values = features[row]
        for half in range(2):
            output = compressed[row, half * feature_count : (half + 1) * feature_count]
            gain = np.float32(LOW_GAIN + (HIGH_GAIN - LOW_GAIN) * half)
            for column in range(feature_count):
                magnitude = abs(values[column]) * feature_scale[column] * gain
                argument = np.float32(magnitude + np.float32(1))
                fixed_point_log = np.int32(argument.view(np.int32) - FLOAT32_ONE_BITS)
                logarithm = np.float32(fixed_point_log) * np.float32(FLOAT32_MANTISSA_UNIT)
                output[column] = logarithm if values[column] >= 0 else -logarithm
    return compressed
