"""Feature vectors, which represent a node's neighborhood for search and machine learning.

The basis (`fit_feature_basis`) is propagated along edges, orthonormalized, smoothed, whitened and
aligned. A connected component that is too small to get a column of the basis uses smoothed random
vectors instead.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.decomposition.bfloat16 import from_bfloat16, to_bfloat16
from tdne_ops.decomposition.gram import compute_gram_power
from tdne_ops.decomposition.tensor import scale_adjacency
from tdne_ops.embedding.alignment import (
    PreviousEmbedding,
    match_alignment_rows,
    solve_orthogonal_procrustes,
)
from tdne_ops.embedding.basis import fit_feature_basis
from tdne_ops.embedding.smoothing import smooth_vectors
from tdne_ops.embedding.whitening import WhiteningTransform, compute_degree_scores, fit_whitening
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.degrees import compute_normalized_degrees
from tdne_ops.graph.sparse import replace_values
from tdne_ops.kernels.linalg import normalize_rows


@dataclass(frozen=True)
class FeatureOptions:
    """The tuning values of `compute_feature_vectors`."""

    propagation_step_count: int = 4  # products of the basis with the transition matrix
    min_component_size: int = 2  # for the basis; a component also needs n / dimension nodes
    # Of the random vector that all nodes of a small component have in common. It is below 1, so
    # that it cannot cancel a unit vector.
    component_vector_weight: float = 0.9


FEATURE_OPTIONS = FeatureOptions()


class FeatureResult(NamedTuple):
    """The result of `compute_feature_vectors`."""

    vectors: np.ndarray
    basis: np.ndarray | None  # as bfloat16; None if the backend does not support warm starts


def compute_feature_vectors(
    graph: Graph,
    dimension: int,
    seed: int,
    backend: ArrayBackend,
    previous: PreviousEmbedding | None = None,
    basis: np.ndarray | None = None,
) -> FeatureResult:
    """Compute a float32 unit vector for each node.

    Parameters
    ----------
    graph : Graph
        The directions of its edges and the signs of its weights are ignored.
    dimension : int
    seed : int
    backend : ArrayBackend
    previous : PreviousEmbedding, optional
        The vectors to align with.
    basis : ndarray, optional
        `WarmStartState.feature_basis`, in the row order of `graph`. If given, no basis is fitted.
    """
    node_count = graph.node_count
    undirected = _build_undirected_graph(graph)
    weight_unit, degrees, _ = compute_normalized_degrees(undirected)
    # The matrix is symmetric, so "strong" gives the same components, and needs no transpose.
    _, component_ids = connected_components(undirected.adjacency, connection="strong")
    min_component_size = max(node_count / dimension, FEATURE_OPTIONS.min_component_size)
    uses_basis = np.bincount(component_ids)[component_ids] >= min_component_size

    if basis is None:
        rank = min(dimension, node_count)
        vectors = fit_feature_basis(undirected, rank, uses_basis / np.sqrt(degrees), seed, backend)
        if backend.capabilities.supports_warm_start:
            basis = to_bfloat16(vectors, backend)
    else:
        vectors = from_bfloat16(basis, backend)

    row_scale = 1 / (weight_unit * degrees)
    transition = scale_adjacency(undirected, row_scale, np.ones(node_count), np.float32)
    for _ in range(FEATURE_OPTIONS.propagation_step_count):
        vectors = backend.spmm(transition, vectors)
    uses_basis &= np.asarray(vectors.any(axis=1))  # very small weights underflow in float32

    # Orthonormalize the columns, and pad them with zeros if there are fewer than `dimension`.
    inverse_sqrt_gram = compute_gram_power(backend.compute_gram(vectors), -0.5)
    projection = (inverse_sqrt_gram @ np.eye(vectors.shape[1], dimension)).astype(np.float32)
    fill_block = partial(_project_block, projection, seed)
    vectors = backend.map_row_blocks(
        fill_block, dimension, np.float32, vectors, uses_basis, graph.node_hashes
    )
    vectors = smooth_vectors(vectors, transition, backend)

    degree_scores = compute_degree_scores(degrees, uses_basis)
    whitening = fit_whitening(vectors, uses_basis, backend)
    if previous:
        rows, previous_vectors = match_alignment_rows(previous, graph.nodes, uses_basis)
        sample = whitening.transform_vectors(np.asarray(vectors[rows]), degree_scores[rows])
        left, right = solve_orthogonal_procrustes(sample, previous_vectors)
        whitening = whitening.rotate_output(left).rotate_output(right)

    _, first_nodes = np.unique(component_ids, return_index=True)
    component_hashes = graph.node_hashes[first_nodes][component_ids]
    fill_block = partial(_finalize_block, whitening, seed)
    vectors = backend.map_row_blocks(
        fill_block, dimension, np.float32, vectors, degree_scores, uses_basis, component_hashes
    )
    return FeatureResult(vectors, basis)


def _build_undirected_graph(graph: Graph) -> Graph:
    """Return the graph of absolute weights, summed over both directions, without zeros."""
    if not graph.directed and (graph.adjacency.data > 0).all():
        return graph
    absolute = replace_values(graph.adjacency, np.abs(graph.adjacency.data))
    adjacency = absolute + absolute.T if graph.directed else absolute.copy()
    adjacency.eliminate_zeros()
    return graph.with_edges(adjacency, directed=False)


def _draw_unit_vectors(hashes: np.ndarray, seed: int, dimension: int) -> np.ndarray:
    return normalize_rows(CpuBackend().draw_uniform_rows(hashes, (seed,), dimension, np.float32))


def _project_block(
    projection: np.ndarray,
    seed: int,
    out: np.ndarray,
    vectors: np.ndarray,
    uses_basis: np.ndarray,
    node_hashes: np.ndarray,
) -> None:
    """Write the unit vectors to smooth: projected rows of the basis, or random vectors."""
    np.matmul(vectors, projection, out)
    normalize_rows(out)
    is_random = ~uses_basis
    out[is_random] = _draw_unit_vectors(node_hashes[is_random], seed, out.shape[1])


def _finalize_block(
    whitening: WhiteningTransform,
    seed: int,
    out: np.ndarray,
    vectors: np.ndarray,
    degree_scores: np.ndarray,
    uses_basis: np.ndarray,
    component_hashes: np.ndarray,
) -> None:
    """Write the feature vectors, given the smoothed `vectors`."""
    out[:] = whitening.transform_vectors(vectors, degree_scores)
    # The nodes of a small component add the random vector of its first node. These vectors depend
    # only on node hashes, so they are stable between runs without alignment.
    is_random = ~uses_basis
    node_vectors = normalize_rows(vectors[is_random])
    component_vectors = _draw_unit_vectors(component_hashes[is_random], seed, out.shape[1])
    weighted_sum = node_vectors + FEATURE_OPTIONS.component_vector_weight * component_vectors
    out[is_random] = normalize_rows(weighted_sum)
