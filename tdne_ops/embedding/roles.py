"""Role vectors: a node's activity as a source and as a target at each transition step."""

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.factors import CPFactors


def compute_role_vectors(method: str, factors: CPFactors, backend: ArrayBackend) -> np.ndarray:
    """Return an n × 2K array: the source role at steps 1..K, then the target role.

    For the method "paper", these are the products of each node factor with the step factor, as
    published (see `fit_paper`). For "weighted", they are the row sums and the column sums of the
    reconstructed slices, which do not depend on the arbitrary signs and scales of CP components.
    """
    match method:
        case "paper":
            source_weights = target_weights = factors.step
        case "weighted":
            source_weights = factors.step * backend.compute_column_sums(factors.target)
            target_weights = factors.step * backend.compute_column_sums(factors.source)
        case _:
            raise ValueError(f"Unknown method {method!r}.")
    source_roles = backend.matmul(factors.source, source_weights.T)
    target_roles = backend.matmul(factors.target, target_weights.T)
    return np.hstack([np.asarray(source_roles), np.asarray(target_roles)])
