"""Initial factors for CP-ALS that are close to the solution, so that few iterations are needed."""

from dataclasses import dataclass

import numpy as np

from tdne_ops.decomposition.gram import orthonormalize_columns
from tdne_ops.decomposition.tensor import TransitionTensor

MIN_GAIN = 1e-30  # prevents a division by zero


@dataclass(frozen=True)
class InitializationOptions:
    """The tuning values of the initialization."""

    subspace_iteration_count: int = 4
    max_assigned_slices: int = 3  # components are assigned only to the first slices
    # Discounts the gains of all slices but the first. Without a margin, a small change of the
    # graph would change the assignment from one run to the next.
    later_slice_discount: float = 0.25


INITIALIZATION_OPTIONS = InitializationOptions()


def compute_leading_subspace(tensor: TransitionTensor, rank: int, seed: int) -> np.ndarray:
    """Approximate the first slice's leading right singular vectors by subspace iteration.

    References
    ----------
    Halko, Martinsson and Tropp, "Finding Structure with Randomness: Probabilistic Algorithms for
    Constructing Approximate Matrix Decompositions", SIAM Review, 2011.
    """
    basis = tensor.draw_uniform_rows((seed,), rank)
    for _ in range(INITIALIZATION_OPTIONS.subspace_iteration_count):
        basis = next(tensor.multiply_transposed(_multiply_slice(tensor, 0, basis)))
        basis = orthonormalize_columns(basis, tensor.backend)
    return basis


def assign_components_to_slices(
    tensor: TransitionTensor, basis: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Select the R pairs of a basis vector and a slice that explain the most.

    In a layered graph, one set of targets has different sources at each step, and so needs a
    component for each step. ALS does not find those from an initialization that represents only
    the first slice.

    Parameters
    ----------
    tensor : TransitionTensor
    basis : array of shape (n, R)
        From `compute_leading_subspace`.

    Returns
    -------
    target : array of shape (n, R)
        Columns of `basis`, possibly repeated.
    step : ndarray of shape (K, R)
        One-hot columns.
    """
    options = INITIALIZATION_OPTIONS
    backend = tensor.backend
    rank = basis.shape[1]
    first_product = _multiply_slice(tensor, 0, basis)
    first_gains = backend.compute_column_dots(first_product, first_product) + MIN_GAIN
    gains = [first_gains]
    for slice_index in range(1, min(tensor.n_steps, options.max_assigned_slices)):
        # A later slice gains only the part that is orthogonal to the first slice's product.
        product = _multiply_slice(tensor, slice_index, basis)
        squared_norms = backend.compute_column_dots(product, product)
        projections = backend.compute_column_dots(product, first_product) ** 2 / first_gains
        gains.append(options.later_slice_discount * (squared_norms - projections))

    best_pairs = np.argsort(-np.ravel(gains), kind="stable")[:rank]
    slice_indexes, column_indexes = np.divmod(best_pairs, rank)
    target = backend.matmul(basis, np.eye(rank)[:, column_indexes])
    return target, np.eye(tensor.n_steps)[:, slice_indexes]


def build_one_hot_step(slice_count: int, slice_index: int, rank: int) -> np.ndarray:
    """Return a step factor that assigns every component to the slice `slice_index`."""
    return np.eye(slice_count)[:, [slice_index] * rank]


def _multiply_slice(tensor: TransitionTensor, slice_index: int, basis: np.ndarray) -> np.ndarray:
    step = build_one_hot_step(slice_index + 1, slice_index, basis.shape[1])
    return tensor.compute_mttkrp(basis, step)
