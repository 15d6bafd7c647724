"""A fitted embedding, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.warm_start import WarmStartState


@dataclass(frozen=True, eq=False)
class EmbeddingModel:
    """The result of `fit_embedding`. The rows of all arrays are in the order of `Graph.nodes`.

    Attributes
    ----------
    method : str
        "weighted" or "paper".
    factors : CPFactors
    role_vectors : ndarray of shape (n, 2K)
        The source role at steps 1..K, then the target role at steps 1..K.
    feature_vectors : array of shape (n, feature_dimension)
        Rows of unit norm. A Dask array if a Dask backend computed it.
    explained_variance : float
        The fraction of the tensor's squared Frobenius norm that `factors` explain.
    iteration_count : int
        The number of ALS iterations.
    warm_start : WarmStartState or None
        The state from which a later fit can start.
    """

    method: str
    factors: CPFactors
    role_vectors: np.ndarray
    feature_vectors: np.ndarray
    explained_variance: float
    iteration_count: int
    warm_start: WarmStartState | None

    @property
    def is_warm_fit(self) -> bool:
        """Whether the fit started from the state of an earlier model."""
        # A cold fit has a warm start state only after at least two iterations.
        return self.warm_start is not None and self.iteration_count == 1


def build_vector_columns(
    role_vectors: np.ndarray, feature_vectors: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the contiguous columns source_1..K, target_1..K and feature_0 onward, by name."""
    steps = range(1, role_vectors.shape[1] // 2 + 1)
    names = [f"{role}_{step}" for role in ("source", "target") for step in steps]
    names += [f"feature_{index}" for index in range(feature_vectors.shape[1])]
    columns = [*role_vectors.T.copy(), *np.asarray(feature_vectors).T.copy()]
    return dict(zip(names, columns, strict=True))
