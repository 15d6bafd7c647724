"""A low-pass graph filter that averages each node's vector over its random walks."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from tdne_ops.backends.base import ArrayBackend, SparseOperator
from tdne_ops.decomposition.horner import apply_matrix_polynomial


@dataclass(frozen=True)
class SmoothingOptions:
    """The tuning values of `smooth_vectors`."""

    walk_length: int = 12  # the highest power of the transition matrix
    chebyshev_term_count: int = 7  # also the number of sparse products


SMOOTHING_OPTIONS = SmoothingOptions()


def smooth_vectors(
    vectors: np.ndarray, transition: SparseOperator, backend: ArrayBackend
) -> np.ndarray:
    """Approximate `(P + P² + … + P^walk_length) @ vectors` by a truncated Chebyshev series.

    The eigenvalues of the transition matrix P lie in [-1, 1], where the first Chebyshev terms
    approximate the sum closely with fewer sparse products.

    References
    ----------
    Hammond, Vandergheynst and Gribonval, "Wavelets on Graphs via Spectral Graph Theory", Applied
    and Computational Harmonic Analysis, 2011.
    """
    geometric_series = Polynomial(np.ones(SMOOTHING_OPTIONS.walk_length))
    chebyshev_series = geometric_series.convert(kind=Chebyshev)
    truncated_series = chebyshev_series.truncate(SMOOTHING_OPTIONS.chebyshev_term_count)
    coefficients = truncated_series.convert(kind=Polynomial).coef
    column_coefficients = np.repeat(coefficients[:, None], vectors.shape[1], axis=1)
    return apply_matrix_polynomial(transition, transition, vectors, column_coefficients, backend)
