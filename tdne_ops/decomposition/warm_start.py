"""The state of a cold fit before its last steps, so that a later fit only repeats those steps.

Every warm fit starts from the state of the same cold fit, and not from the previous run. Its
result therefore depends only on its own graph and that state, and errors do not accumulate.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


class WarmStartError(Exception):
    """The warm start state does not apply to the graph, so a cold fit is needed."""


@dataclass(frozen=True)
class WarmStartParameters:
    """The part of a `WarmStartState` that has no row for each node. It is stored as JSON."""

    step_factor: list[list[float]]  # before the cold fit's last ALS iteration
    explained_variance: float  # of the cold fit
    total_degree: float  # of the cold fit's graph, including nodes that were removed since
    min_component_norm: float  # see `compute_min_component_norm`

    # A warm fit requires the same values of the following fields.
    method: str
    n_steps: int
    random_state: int
    rank: int  # resolved, if the setting is "auto"
    basis_dimension: int  # the number of columns of the feature basis
    directed: bool


@dataclass(frozen=True, eq=False)
class WarmStartState:
    """The intermediate results of a cold fit.

    Each array has a row for each node of the model that holds the state. The rows of nodes that
    were added after the cold fit are zero.

    Attributes
    ----------
    target_factor : ndarray of shape (n, rank)
        The target factor before the last ALS iteration, as bfloat16.
    feature_basis : ndarray of shape (n, basis_dimension)
        The basis of the feature vectors, as bfloat16.
    degrees : ndarray of shape (n, 2)
        `Graph.degrees` of the cold fit.
    parameters : WarmStartParameters
    """

    target_factor: np.ndarray
    feature_basis: np.ndarray
    degrees: np.ndarray
    parameters: WarmStartParameters

    def take_rows(self, row_indexes: np.ndarray) -> Self:
        """Return the state with the rows `row_indexes`. A negative index gives a row of zeros."""
        return replace(
            self,
            target_factor=_take_rows(self.target_factor, row_indexes),
            feature_basis=_take_rows(self.feature_basis, row_indexes),
            degrees=_take_rows(self.degrees, row_indexes),
        )


def _take_rows(matrix: np.ndarray, row_indexes: np.ndarray) -> np.ndarray:
    rows = matrix[row_indexes]
    rows[row_indexes < 0] = 0
    return rows
