"""Randomized estimates of the error of a CP model. The exact value would need every slice."""

import numpy as np

from tdne_ops.decomposition.als import ALSIteration
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.tensor import TransitionTensor

PROBE_COUNT = 16
INVERSE_PROBE_VARIANCE = 3  # the probes are uniform in [-1, 1)


def estimate_squared_error(tensor: TransitionTensor, factors: CPFactors | None, seed: int) -> float:
    """Estimate `‖tensor − model‖²` with Hutchinson's trace estimator.

    Parameters
    ----------
    tensor : TransitionTensor
    factors : CPFactors or None
        The model. With None, the result is the squared Frobenius norm of `tensor`.
    seed : int
        For the random probe vectors.

    References
    ----------
    Hutchinson, "A Stochastic Estimator of the Trace of the Influence Matrix for Laplacian
    Smoothing Splines", Communications in Statistics - Simulation and Computation, 1989.
    """
    backend = tensor.backend
    probes = tensor.draw_uniform_rows((seed, PROBE_COUNT), PROBE_COUNT)
    projected_probes = backend.compute_gram(factors.source, probes) if factors else np.empty(0)
    signs = np.outer([1, -1], np.ones(PROBE_COUNT))
    squared_norm = 0.0
    for slice_index, residual in enumerate(tensor.multiply_transposed(probes)):
        if factors:
            coefficients = factors.step[slice_index, :, None] * projected_probes
            prediction = backend.matmul(factors.target, coefficients)
            residual = backend.matmul_weighted_sum(
                [residual, prediction], signs, np.eye(PROBE_COUNT)
            )
        squared_norm += backend.compute_column_dots(residual, residual).sum()
    return INVERSE_PROBE_VARIANCE * squared_norm / PROBE_COUNT


def estimate_explained_variance(
    tensor: TransitionTensor, iteration: ALSIteration, seed: int
) -> float:
    """Return the fraction of the tensor's squared norm that is explained: 1 for a zero tensor."""
    squared_error = estimate_squared_error(tensor, iteration.factors, seed)
    squared_norm = iteration.explained_squared_norm + squared_error
    return iteration.explained_squared_norm / squared_norm if squared_norm > 0 else 1.0
