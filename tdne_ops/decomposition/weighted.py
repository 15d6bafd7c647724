"""The method "weighted": regularized CP-ALS on the degree-weighted tensor, in float32."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.als import ALSIteration, iterate_als
from tdne_ops.decomposition.bfloat16 import to_bfloat16
from tdne_ops.decomposition.factors import ALSCheckpoint, CPFactors, DecompositionResult
from tdne_ops.decomposition.initialization import (
    assign_components_to_slices,
    build_one_hot_step,
    compute_leading_subspace,
)
from tdne_ops.decomposition.residual import estimate_explained_variance
from tdne_ops.decomposition.tensor import TransitionTensor
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.degrees import compute_normalized_degrees


@dataclass(frozen=True)
class WeightedOptions:
    """The tuning values of the weighted decomposition."""

    alpha: float = 0.75  # the degree exponent of `TransitionTensor`
    l2_penalty: float = 1e-3  # of `iterate_als`
    min_relative_gain: float = 0.1  # stop if an iteration adds less to the explained squared norm
    max_iteration_count: int = 10


WEIGHTED_OPTIONS = WeightedOptions()


def build_weighted_tensor(graph: Graph, n_steps: int, backend: ArrayBackend) -> TransitionTensor:
    """Return the tensor that the weighted method decomposes."""
    return TransitionTensor(graph, n_steps, WEIGHTED_OPTIONS.alpha, np.float32, backend)


def iterate_weighted_als(
    tensor: TransitionTensor, rank: int, seed: int, *, assign_slices: bool = False
) -> Iterator[ALSIteration]:
    """Return the iterations of regularized CP-ALS, initialized by subspace iteration.

    Parameters
    ----------
    tensor : TransitionTensor
    rank : int
    seed : int
    assign_slices : bool
        Whether to initialize with `assign_components_to_slices`, which a layered directed graph
        needs. Otherwise every component starts in the first slice.
    """
    target = compute_leading_subspace(tensor, rank, seed)
    if assign_slices:
        target, step = assign_components_to_slices(tensor, target)
    else:
        step = build_one_hot_step(tensor.n_steps, 0, rank)
    return iterate_als(tensor, target, step, WEIGHTED_OPTIONS.l2_penalty)


def fit_weighted(
    graph: Graph, n_steps: int, rank: int, seed: int, backend: ArrayBackend
) -> DecompositionResult:
    """Decompose the weighted tensor, until an iteration explains little more than the last.

    The result has a checkpoint if there were at least two iterations, and `backend` supports
    warm starts.
    """
    options = WEIGHTED_OPTIONS
    tensor = build_weighted_tensor(graph, n_steps, backend)
    iterations = iterate_weighted_als(tensor, rank, seed, assign_slices=graph.directed)
    iteration_count = 0
    previous_norm = 0.0
    checkpoint = None
    while True:
        iteration = next(iterations)
        iteration_count += 1
        explained_norm = iteration.explained_squared_norm
        has_converged = explained_norm - previous_norm <= options.min_relative_gain * explained_norm
        if has_converged or iteration_count == options.max_iteration_count:
            break
        previous_norm = explained_norm
        if backend.capabilities.supports_warm_start:
            checkpoint = ALSCheckpoint(
                to_bfloat16(iteration.factors.target, backend), iteration.factors.step
            )
        del iteration  # so that the next iteration can reuse the memory of its factors
    explained_variance = estimate_explained_variance(tensor, iteration, seed)
    return DecompositionResult(iteration.factors, explained_variance, iteration_count, checkpoint)


def unscale_factors(
    graph: Graph, factors: CPFactors, alpha: float = WEIGHTED_OPTIONS.alpha
) -> CPFactors:
    """Convert factors of the tensor with degree exponent `alpha` to factors of `D_out Pᵏ`.

    The source and target factors of the result are new arrays.
    """
    degrees = compute_normalized_degrees(graph)
    source_scale = (degrees.outgoing[:, None] ** (1 - alpha)).astype(factors.source.dtype)
    target_scale = (degrees.incoming[:, None] ** (1 - alpha)).astype(factors.target.dtype)
    return CPFactors(factors.source * source_scale, factors.target * target_scale, factors.step)
