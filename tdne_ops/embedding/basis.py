"""The basis of the feature vectors: the target factor of the undirected graph's tensor."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.gram import orthonormalize_columns
from tdne_ops.decomposition.tensor import TransitionTensor
from tdne_ops.decomposition.weighted import WEIGHTED_OPTIONS, build_weighted_tensor
from tdne_ops.graph.csr import Graph


@dataclass(frozen=True)
class BasisOptions:
    """The tuning values of `fit_feature_basis`."""

    n_steps: int = 3  # of its tensor, whatever the model's setting
    subspace_iteration_count: int = 5
    # Of the first slices, in the sum whose eigenvectors initialize ALS. The second slice favors
    # communities over bipartite structure.
    slice_weights: tuple[float, ...] = (1.0, 0.5)


BASIS_OPTIONS = BasisOptions()


def fit_feature_basis(
    graph: Graph, rank: int, row_scale: np.ndarray, seed: int, backend: ArrayBackend
) -> np.ndarray:
    """Return the target factor after one ALS iteration, with normalized columns and scaled rows.

    Parameters
    ----------
    graph : Graph
        Undirected, with positive weights.
    rank : int
    row_scale : ndarray of shape (n,)
        Multiplies the rows, after the columns are scaled to unit norm.
    seed : int
    backend : ArrayBackend
    """
    tensor = build_weighted_tensor(graph, BASIS_OPTIONS.n_steps, backend)
    target, step = _initialize_factors(tensor, rank, seed)
    iterations = iterate_als(tensor, target, step, WEIGHTED_OPTIONS.l2_penalty)
    del target  # so that ALS can release it
    target = next(iterations).factors.target

    column_norms = np.sqrt(backend.compute_column_dots(target, target))
    column_norms = np.where(column_norms > 0, column_norms, 1).astype(np.float32)
    fill_block = partial(_rescale_block, column_norms)
    return backend.map_row_blocks(
        fill_block, rank, np.float32, target, row_scale.astype(np.float32)
    )


def _initialize_factors(
    tensor: TransitionTensor, rank: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return target and step factors from subspace iteration and the Rayleigh-Ritz method.

    The slices are symmetric, so each component can start as an eigenvector of their weighted sum.
    """
    backend = tensor.backend
    slice_weights = BASIS_OPTIONS.slice_weights
    sum_step = np.outer(slice_weights, np.ones(rank))
    subspace = tensor.draw_uniform_rows((seed,), rank)
    for _ in range(BASIS_OPTIONS.subspace_iteration_count):
        subspace = orthonormalize_columns(tensor.compute_mttkrp(subspace, sum_step), backend)

    products = tensor.multiply_transposed(subspace)
    projected_slices = np.array([backend.compute_gram(subspace, product) for product in products])
    projected_sum = np.tensordot(slice_weights, projected_slices[: len(slice_weights)], 1)
    _, eigenvectors = np.linalg.eigh(projected_sum)
    rayleigh_quotients = np.sum((projected_slices @ eigenvectors) * eigenvectors, axis=1)
    return backend.matmul(subspace, eigenvectors), rayleigh_quotients


def _rescale_block(
    column_norms: np.ndarray, out: np.ndarray, target: np.ndarray, row_scale: np.ndarray
) -> None:
    np.divide(target, column_norms, out)
    out *= row_scale[:, None]
