"""The method "paper": the TDNE decomposition as published."""

from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.factors import DecompositionResult
from tdne_ops.decomposition.residual import estimate_explained_variance, estimate_squared_error
from tdne_ops.decomposition.tensor import TransitionTensor
from tdne_ops.graph.csr import Graph


@dataclass(frozen=True)
class PaperOptions:
    """The stopping rule of `fit_paper`."""

    tolerance: float = 1e-8  # for the change of the relative error in one iteration
    max_iteration_count: int = 1000


PAPER_OPTIONS = PaperOptions()


def fit_paper(
    graph: Graph, n_steps: int, rank: int, seed: int, backend: ArrayBackend
) -> DecompositionResult:
    """Decompose the unweighted slices `Pᵏ` in float64, until the relative error converges.

    The initial factors are uniform in [0, 1). There is no regularization, and the factors are
    not normalized.

    References
    ----------
    Hamdi, Filali Boubrahimi and Angryk, "Tensor Decomposition-based Node Embedding", CIKM 2019.
    """
    tensor = TransitionTensor(graph, n_steps, None, np.float64, backend)
    target = tensor.draw_uniform_rows((seed,), rank, low=0.0)
    step = np.random.default_rng(seed).random((n_steps, rank))
    squared_norm = estimate_squared_error(tensor, None, seed) or 1.0

    iterations = iterate_als(tensor, target, step)
    iteration_count = 0
    previous_error = np.inf
    while True:
        iteration = next(iterations)
        iteration_count += 1
        relative_error = np.sqrt(abs(1 - iteration.explained_squared_norm / squared_norm))
        has_converged = abs(previous_error - relative_error) < PAPER_OPTIONS.tolerance
        if has_converged or iteration_count == PAPER_OPTIONS.max_iteration_count:
            break
        previous_error = relative_error
    explained_variance = estimate_explained_variance(tensor, iteration, seed)
    return DecompositionResult(iteration.factors, explained_variance, iteration_count)
