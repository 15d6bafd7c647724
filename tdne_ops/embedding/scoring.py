"""Scoring vectors, whose inner products are the reconstruction scores of node pairs."""

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.weighted import unscale_factors
from tdne_ops.embedding.roles import compute_role_vectors
from tdne_ops.graph.csr import Graph


def compute_scoring_vectors(
    graph: Graph, method: str, factors: CPFactors, backend: ArrayBackend
) -> tuple[np.ndarray, np.ndarray]:
    """Return two matrices, such that the pair (u, v) has the score `left[u] @ right[v]`.

    Parameters
    ----------
    graph : Graph
        The graph of the fit, after `with_compressed_weights`.
    method : str
        For "paper", the score is the inner product of the role vectors. For "weighted", it is the
        reconstructed edge weight, in units of the mean weight.
    factors : CPFactors
        As NumPy arrays.
    backend : ArrayBackend

    Returns
    -------
    left, right : ndarray
    """
    match method:
        case "paper":
            role_vectors = compute_role_vectors(method, factors, backend)
            return role_vectors, role_vectors
        case "weighted":
            return _factorize_adjacency(graph, factors)
        case _:
            raise ValueError(f"Unknown method {method!r}.")


def _factorize_adjacency(graph: Graph, factors: CPFactors) -> tuple[np.ndarray, np.ndarray]:
    """Return the factors of the first slice without its degree weighting."""
    source, target, step = unscale_factors(graph, factors)
    source *= step[0].astype(source.dtype)
    if graph.directed:
        return source, target
    # The mean of the two directions, so that the score is symmetric.
    return np.hstack([source, target]) / 2, np.hstack([target, source])
