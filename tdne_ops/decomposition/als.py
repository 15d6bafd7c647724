"""CP decomposition by alternating least squares (CP-ALS), on an implicit tensor."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.tensor import TransitionTensor

# The minimum ridge penalty, relative to the Gram matrix's largest diagonal entry and absolute.
# It shrinks a component that consists only of rounding error to zero.
MIN_RELATIVE_PENALTY = 1e-9
MIN_ABSOLUTE_PENALTY = 1e-20
MIN_SQUARED_NORM = 1e-100  # without regularization, a smaller component counts as zero
PSEUDOINVERSE_RCOND = 1e-13


class ALSIteration(NamedTuple):
    """The state after one update of all three factors."""

    factors: CPFactors
    explained_squared_norm: float  # ‖tensor‖² − ‖tensor − model‖²


def iterate_als(
    tensor: TransitionTensor, target: np.ndarray, step: np.ndarray, l2_penalty: float = 0.0
) -> Iterator[ALSIteration]:
    """Update the source, target and step factors in turn, until the caller stops.

    The factors dominate memory use, so each is released as early as possible. The caller should
    delete its references to one iteration before it requests the next.

    Parameters
    ----------
    tensor : TransitionTensor
    target : array of shape (n, R)
        The initial target factor.
    step : ndarray of shape (K, R)
        The initial step factor.
    l2_penalty : float
        The ridge penalty, relative to the diagonal of each Gram matrix.

    Yields
    ------
    ALSIteration

    References
    ----------
    Kolda and Bader, "Tensor Decompositions and Applications", SIAM Review, 2009.
    """
    backend = tensor.backend
    target_gram = backend.compute_gram(target)
    while True:
        step_gram = step.T @ step
        inverse_gram = _invert_gram(target_gram * step_gram, l2_penalty)
        source = backend.matmul(tensor.compute_mttkrp(target, step), inverse_gram)
        source_gram = backend.compute_gram(source)
        del target

        # The MTTKRPs of the target mode and the step mode share these products.
        slice_products = list(tensor.multiply_transposed(source))
        inverse_gram = _invert_gram(source_gram * step_gram, l2_penalty)
        target = backend.matmul_weighted_sum(slice_products, step, inverse_gram)
        target_gram = backend.compute_gram(target)

        step_mttkrp = np.array(
            [backend.compute_column_dots(product, target) for product in slice_products]
        )
        del slice_products
        node_gram = source_gram * target_gram
        step = step_mttkrp @ _invert_gram(node_gram, l2_penalty)

        inner_product = np.sum(step_mttkrp * step)  # of the tensor and the model
        model_squared_norm = np.sum(node_gram * (step.T @ step))
        explained_squared_norm = float(2 * inner_product - model_squared_norm)
        yield ALSIteration(CPFactors(source, target, step), explained_squared_norm)
        del source


def _invert_gram(gram: np.ndarray, l2_penalty: float) -> np.ndarray:
    """Return the regularized inverse of `gram`, or without a penalty its pseudoinverse."""
    diagonal = np.diag(gram)
    if l2_penalty:
        penalties = l2_penalty * diagonal + MIN_RELATIVE_PENALTY * diagonal.max()
        return np.linalg.inv(gram + np.diag(penalties + MIN_ABSOLUTE_PENALTY))
    # Scale to a unit diagonal, so that the cutoff does not depend on a component's scale.
    inverse_norms = np.divide(
        1, np.sqrt(diagonal), out=np.zeros_like(diagonal), where=diagonal > MIN_SQUARED_NORM
    )
    scale = np.outer(inverse_norms, inverse_norms)
    return scale * np.linalg.pinv(gram * scale, PSEUDOINVERSE_RCOND, hermitian=True)
