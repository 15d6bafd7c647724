"""The warm fit of the weighted method: one ALS iteration from a `WarmStartState`."""

from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.bfloat16 import from_bfloat16
from tdne_ops.decomposition.factors import CPFactors, DecompositionResult
from tdne_ops.decomposition.residual import estimate_explained_variance
from tdne_ops.decomposition.tensor import TransitionTensor
from tdne_ops.decomposition.warm_start import WarmStartError, WarmStartState
from tdne_ops.decomposition.weighted import WEIGHTED_OPTIONS, build_weighted_tensor
from tdne_ops.graph.csr import Graph


@dataclass(frozen=True)
class RefitOptions:
    """The limits within which a warm fit replaces a cold fit."""

    max_degree_drift: float = 0.1  # the fraction of the total degree that changed
    min_degree_growth: float = 2  # a node whose degree grew by a larger factor counts as new
    # The spectral norm of the new nodes' edges, relative to the smallest component. A cold fit
    # would give a larger structure a component of its own.
    max_new_component_ratio: float = 0.8
    min_explained_variance_ratio: float = 0.98  # relative to the cold fit


REFIT_OPTIONS = RefitOptions()


def refit_weighted(
    graph: Graph, state: WarmStartState, seed: int, backend: ArrayBackend
) -> DecompositionResult:
    """Repeat the last ALS iteration of a cold fit on a changed graph.

    Parameters
    ----------
    graph : Graph
    state : WarmStartState
        With one row for each node of `graph`, in its order.
    seed : int
    backend : ArrayBackend

    Raises
    ------
    WarmStartError
        If the graph has changed by more than `RefitOptions` allows.
    """
    _check_degree_drift(graph, state)
    step = np.array(state.parameters.step_factor)
    tensor = build_weighted_tensor(graph, len(step), backend)
    _check_new_components(graph, tensor, state)

    # The target factor is not bound to a name here, so that ALS can release it.
    iterations = iterate_als(
        tensor, from_bfloat16(state.target_factor, backend), step, WEIGHTED_OPTIONS.l2_penalty
    )
    iteration = next(iterations)
    explained_variance = estimate_explained_variance(tensor, iteration, seed)
    min_variance = REFIT_OPTIONS.min_explained_variance_ratio * state.parameters.explained_variance
    if explained_variance < min_variance:
        raise WarmStartError(
            f"the warm fit's explained variance {explained_variance:.3f} is below "
            f"{min_variance:.3f}"
        )
    return DecompositionResult(iteration.factors, explained_variance, iteration_count=1)


def compute_min_component_norm(factors: CPFactors, backend: ArrayBackend) -> float:
    """Return the norm of the smallest component, each measured in the slice where it is largest."""
    source_squares = backend.compute_column_dots(factors.source, factors.source)
    target_squares = backend.compute_column_dots(factors.target, factors.target)
    norms = np.abs(factors.step).max(axis=0) * np.sqrt(source_squares * target_squares)
    return float(norms.min())


def _check_degree_drift(graph: Graph, state: WarmStartState) -> None:
    max_drift = REFIT_OPTIONS.max_degree_drift
    unchanged_degree = np.minimum(graph.degrees, state.degrees).sum()
    total_degree = max(graph.degrees.sum(), state.parameters.total_degree)
    if unchanged_degree <= (1 - max_drift) * total_degree:
        drift = 1 - unchanged_degree / total_degree
        raise WarmStartError(f"degree drift {drift:.1%} exceeds {max_drift:.0%}")


def _check_new_components(graph: Graph, tensor: TransitionTensor, state: WarmStartState) -> None:
    """Detect a new hub or community, which one iteration from the old factors cannot fit."""
    options = REFIT_OPTIONS
    is_new_source, is_new_target = (graph.degrees > options.min_degree_growth * state.degrees).T
    spectral_norm = tensor.estimate_spectral_norm(is_new_source, is_new_target)
    max_norm = options.max_new_component_ratio * state.parameters.min_component_norm
    if spectral_norm > max_norm:
        raise WarmStartError(
            f"a new hub or community has the spectral norm {spectral_norm:.3g}, "
            f"which exceeds {max_norm:.3g}"
        )
