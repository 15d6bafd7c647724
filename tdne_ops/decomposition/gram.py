"""Operations on a tall matrix through the eigendecomposition of its small Gram matrix."""

import numpy as np

from tdne_ops.backends.base import ArrayBackend

# Eigenvalues are clipped from below, so that a negative power cannot amplify float32 rounding.
MIN_RELATIVE_EIGENVALUE = 1e-6
MIN_ABSOLUTE_EIGENVALUE = 1e-30


def orthonormalize_columns(tall: np.ndarray, backend: ArrayBackend) -> np.ndarray:
    """Return the left singular vectors of `tall`, by descending singular value."""
    eigenvalues, eigenvectors = _decompose_gram(backend.compute_gram(tall))
    return backend.matmul(tall, eigenvectors / np.sqrt(eigenvalues))


def compute_gram_power(gram: np.ndarray, exponent: float) -> np.ndarray:
    """Raise a symmetric positive semidefinite matrix to a real power."""
    eigenvalues, eigenvectors = _decompose_gram(gram)
    return (eigenvectors * eigenvalues**exponent) @ eigenvectors.T


def _decompose_gram(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the clipped eigenvalues in descending order, and the eigenvectors."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    min_eigenvalue = MIN_RELATIVE_EIGENVALUE * eigenvalues[-1] + MIN_ABSOLUTE_EIGENVALUE
    return np.maximum(eigenvalues[::-1], min_eigenvalue), eigenvectors[:, ::-1]
