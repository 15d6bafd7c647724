"""The transform that makes smoothed vectors more isotropic, and adds the nodes' degrees."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.gram import compute_gram_power
from tdne_ops.kernels.linalg import normalize_rows


@dataclass(frozen=True)
class WhiteningOptions:
    """The tuning values of `WhiteningTransform`."""

    mean_direction_scale: float = 0.15  # shrinks the direction that all vectors have in common
    exponent: float = 0.15  # 0 would be no whitening, and 0.5 full whitening
    degree_weight: float = -0.2  # of the degree score, along the mean direction
    # Bounds the divisor of the degree scores, so that nearly equal degrees are not amplified.
    min_log_degree_deviation: float = 0.5


WHITENING_OPTIONS = WhiteningOptions()


@dataclass(frozen=True, eq=False)
class WhiteningTransform:
    """Shrinks the mean direction, whitens partially, and encodes the degree in that direction.

    Attributes
    ----------
    matrix : ndarray of shape (dimension, dimension)
    mean_direction : ndarray of shape (1, dimension)
        A unit vector in the output space.
    """

    matrix: np.ndarray
    mean_direction: np.ndarray

    def transform_vectors(self, vectors: np.ndarray, degree_scores: np.ndarray) -> np.ndarray:
        """Return unit rows, given the rows' values from `compute_degree_scores`."""
        whitened = normalize_rows(vectors @ self.matrix.astype(np.float32))
        degree_axis = (WHITENING_OPTIONS.degree_weight * self.mean_direction).astype(np.float32)
        whitened += degree_scores[:, None] * degree_axis
        return normalize_rows(whitened)

    def rotate_output(self, rotation: np.ndarray) -> Self:
        """Return this transform followed by the orthogonal matrix `rotation`."""
        return type(self)(self.matrix @ rotation, self.mean_direction @ rotation)


def fit_whitening(
    vectors: np.ndarray, row_mask: np.ndarray, backend: ArrayBackend
) -> WhiteningTransform:
    """Fit the transform to the directions of the rows of `vectors` that `row_mask` selects."""
    options = WHITENING_OPTIONS
    vector_sum, gram = np.split(backend.sum_row_blocks(_compute_moments, vectors, row_mask), [1])
    mean_direction = vector_sum / (np.linalg.norm(vector_sum) or 1)
    removed_part = ((1 - options.mean_direction_scale) * mean_direction.T) @ mean_direction
    shrinkage = np.eye(mean_direction.size) - removed_part
    whitening = compute_gram_power(shrinkage @ gram @ shrinkage, -options.exponent)
    return WhiteningTransform(shrinkage @ whitening, mean_direction)


def compute_degree_scores(degrees: np.ndarray, row_mask: np.ndarray) -> np.ndarray:
    """Return the z-scores of the log degrees, relative to `row_mask`, or to all if it is empty."""
    log_degrees = np.log(degrees)
    reference = log_degrees[row_mask] if row_mask.any() else log_degrees
    deviation = max(reference.std(), WHITENING_OPTIONS.min_log_degree_deviation)
    return ((log_degrees - reference.mean()) / deviation).astype(np.float32)


def _compute_moments(vectors: np.ndarray, row_mask: np.ndarray) -> np.ndarray:
    """Return the sum of the selected unit rows, stacked above their Gram matrix."""
    unit_vectors = normalize_rows(vectors[row_mask])
    return np.vstack([unit_vectors.sum(axis=0), unit_vectors.T @ unit_vectors])
