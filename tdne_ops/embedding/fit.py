"""The entry points that fit an embedding, from a warm start if possible."""

import logging
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.validation import check_finite
from tdne_ops.config.model import ModelSettings
from tdne_ops.decomposition.factors import CPFactors, DecompositionResult
from tdne_ops.decomposition.paper import fit_paper
from tdne_ops.decomposition.refit import compute_min_component_norm, refit_weighted
from tdne_ops.decomposition.warm_start import WarmStartError, WarmStartParameters, WarmStartState
from tdne_ops.decomposition.weighted import fit_weighted
from tdne_ops.embedding.alignment import PreviousEmbedding
from tdne_ops.embedding.features import compute_feature_vectors
from tdne_ops.embedding.model import EmbeddingModel
from tdne_ops.embedding.roles import compute_role_vectors
from tdne_ops.errors import InputError
from tdne_ops.graph.csr import Graph
from tdne_ops.resources import GraphSize, check_fit_memory, estimate_fit_seconds

log = logging.getLogger(__name__)

MAX_PARALLEL_TASK_SECONDS = 0.25  # of the estimated time on one thread; above it, nothing is gained


class _FitResult(NamedTuple):
    decomposition: DecompositionResult
    feature_vectors: np.ndarray
    warm_start: WarmStartState | None


class _FitConfiguration(NamedTuple):
    """The fields of `WarmStartParameters` that a warm fit must have in common with its cold fit."""

    method: str
    n_steps: int
    random_state: int
    rank: int
    basis_dimension: int
    directed: bool


def fit_embedding(
    graph: Graph,
    settings: ModelSettings,
    backend: ArrayBackend,
    previous: PreviousEmbedding | None = None,
) -> EmbeddingModel:
    """Fit the CP factors, the role vectors and the feature vectors of `graph`.

    Parameters
    ----------
    graph : Graph
        With its original weights. They are compressed here if necessary.
    settings : ModelSettings
    backend : ArrayBackend
    previous : PreviousEmbedding, optional
        The feature vectors are aligned with it. If its warm start state applies to `graph` and
        `backend` supports warm starts, the fit takes a single ALS iteration.

    Raises
    ------
    InputError
        If `previous` has another feature dimension, or the fit would exceed the memory limit.
    TDNEError
        If a vector contains NaN or infinity.
    """
    if previous and previous.feature_vectors.shape[1] != settings.feature_dimension:
        raise InputError(
            f"The previous model has the feature dimension {previous.feature_vectors.shape[1]}, "
            f"and this one {settings.feature_dimension}. "
            "Use the same rank, or fit without `previous`."
        )
    if backend.capabilities.uses_local_memory:
        check_fit_memory(GraphSize(graph.node_count, graph.adjacency.nnz), settings)
    compressed = graph.with_compressed_weights()
    if compressed is not graph:
        log.info("embed: the weights have an extreme range or scale, so they are compressed")

    result = None
    if previous and previous.warm_start and backend.capabilities.supports_warm_start:
        try:
            result = _fit_warm(compressed, settings, backend, previous, previous.warm_start)
        except WarmStartError as error:
            log.info("embed: a cold fit, because %s", error)
    decomposition, feature_vectors, warm_start = result or _fit_cold(
        compressed, settings, backend, previous
    )

    role_vectors = compute_role_vectors(settings.method, decomposition.factors, backend)
    check_finite("embedding", role_vectors)  # which depends on every entry of the factors
    check_finite("features", feature_vectors, backend)
    return EmbeddingModel(
        method=settings.method,
        factors=decomposition.factors,
        role_vectors=role_vectors,
        feature_vectors=feature_vectors,
        explained_variance=decomposition.explained_variance,
        iteration_count=decomposition.iteration_count,
        warm_start=warm_start,
    )


def fit_factors(graph: Graph, settings: ModelSettings, backend: ArrayBackend) -> CPFactors:
    """Return the factors of a cold `fit_embedding`, without computing any vectors."""
    return _decompose_graph(graph.with_compressed_weights(), settings, backend).factors


def _decompose_graph(
    graph: Graph, settings: ModelSettings, backend: ArrayBackend
) -> DecompositionResult:
    rank = settings.resolve_rank(graph.node_count)
    match settings.method:
        case "paper":
            return fit_paper(graph, settings.n_steps, rank, settings.random_state, backend)
        case "weighted":
            return fit_weighted(graph, settings.n_steps, rank, settings.random_state, backend)


def _fit_cold(
    graph: Graph, settings: ModelSettings, backend: ArrayBackend, previous: PreviousEmbedding | None
) -> _FitResult:
    dimension, seed = settings.feature_dimension, settings.random_state
    # The feature vectors come first, so that their temporary arrays never coexist with the factors.
    tasks: list[Callable[[], Any]] = [
        partial(compute_feature_vectors, graph, dimension, seed, backend, previous),
        partial(_decompose_graph, graph, settings, backend),
    ]
    features, decomposition = _run_tasks(tasks, graph, settings, backend)
    checkpoint = decomposition.checkpoint
    if checkpoint is None or features.basis is None:
        return _FitResult(decomposition, features.vectors, None)
    parameters = WarmStartParameters(
        step_factor=checkpoint.step_factor.tolist(),
        explained_variance=float(decomposition.explained_variance),
        total_degree=float(graph.degrees.sum()),
        min_component_norm=compute_min_component_norm(decomposition.factors, backend),
        **_resolve_configuration(graph, settings)._asdict(),
    )
    state = WarmStartState(checkpoint.target_factor, features.basis, graph.degrees, parameters)
    return _FitResult(decomposition, features.vectors, state)


def _fit_warm(
    graph: Graph,
    settings: ModelSettings,
    backend: ArrayBackend,
    previous: PreviousEmbedding,
    state: WarmStartState,
) -> _FitResult:
    """Raise WarmStartError if `state` does not apply to `graph` and `settings`."""
    for name, value in _resolve_configuration(graph, settings)._asdict().items():
        cold_value = getattr(state.parameters, name)
        if value != cold_value:
            raise WarmStartError(f"{name} changed from {cold_value!r} to {value!r}")
    if not np.isfinite(previous.feature_vectors).all():  # release 0.1.1 could publish such vectors
        raise WarmStartError("the previous features contain NaN or infinity")
    if not previous.nodes.equals(graph.nodes):
        state = state.take_rows(previous.nodes.get_indexer(graph.nodes))

    # The decomposition comes first, because it can still raise WarmStartError.
    dimension, seed = settings.feature_dimension, settings.random_state
    basis = state.feature_basis
    tasks: list[Callable[[], Any]] = [
        partial(refit_weighted, graph, state, seed, backend),
        partial(compute_feature_vectors, graph, dimension, seed, backend, previous, basis),
    ]
    decomposition, features = _run_tasks(tasks, graph, settings, backend)
    return _FitResult(decomposition, features.vectors, state)


def _run_tasks(
    tasks: Sequence[Callable[[], Any]], graph: Graph, settings: ModelSettings, backend: ArrayBackend
) -> list[Any]:
    """Return the tasks' results. On a small graph, they run in parallel on the backend's pool.

    A small graph has too few row blocks to occupy the threads. On a large one, parallel tasks
    would only double the peak memory.
    """
    size = GraphSize(graph.node_count, graph.adjacency.nnz)
    is_small = estimate_fit_seconds(size, settings, n_jobs=1) < MAX_PARALLEL_TASK_SECONDS
    if is_small and isinstance(backend, CpuBackend):
        return backend.pool.starmap(operator.call, zip(tasks))
    return [task() for task in tasks]


def _resolve_configuration(graph: Graph, settings: ModelSettings) -> _FitConfiguration:
    return _FitConfiguration(
        method=settings.method,
        n_steps=settings.n_steps,
        random_state=settings.random_state,
        rank=settings.resolve_rank(graph.node_count),
        basis_dimension=min(settings.feature_dimension, graph.node_count),
        directed=graph.directed,
    )
