"""Alignment of feature vectors with those of a previous model.

Feature vectors are determined only up to a rotation. Choosing the rotation that is closest to the
previous vectors keeps downstream models and vector indexes valid.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdne_ops.decomposition.warm_start import WarmStartState

MAX_ALIGNMENT_ROWS = 50_000  # enough to determine a rotation
# This multiple of the identity determines the directions that the common nodes do not span.
PROCRUSTES_REGULARIZATION = 1e-6


class PreviousEmbedding(NamedTuple):
    """The parts of an earlier model that a fit uses.

    Attributes
    ----------
    nodes : pandas.Index
        The keys of all its nodes.
    feature_vectors : ndarray
        Only the rows `select_alignment_rows(len(nodes))`.
    warm_start : WarmStartState, optional
        With one row for each of `nodes`.
    """

    nodes: pd.Index
    feature_vectors: np.ndarray
    warm_start: WarmStartState | None = None


def select_alignment_rows(node_count: int) -> np.ndarray:
    """Return at most `MAX_ALIGNMENT_ROWS` evenly spaced row indexes."""
    return np.arange(0, node_count, ceil(node_count / MAX_ALIGNMENT_ROWS))


def match_alignment_rows(
    previous: PreviousEmbedding, nodes: pd.Index, is_eligible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the sampled nodes that still exist, are eligible, and had a finite vector.

    Returns
    -------
    row_indexes : ndarray
        Their indexes in `nodes`, which the mask `is_eligible` also follows.
    previous_vectors : ndarray
        Their previous feature vectors.
    """
    sampled_keys = previous.nodes[select_alignment_rows(len(previous.nodes))]
    row_indexes = nodes.get_indexer(sampled_keys)
    is_finite = np.isfinite(previous.feature_vectors).all(axis=1)
    is_matched = (row_indexes >= 0) & is_eligible[row_indexes] & is_finite
    return row_indexes[is_matched], previous.feature_vectors[is_matched]


def solve_orthogonal_procrustes(
    vectors: np.ndarray, reference: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return orthogonal matrices U and Vᵀ that minimize `‖vectors @ U @ Vᵀ − reference‖`.

    References
    ----------
    Schönemann, "A Generalized Solution of the Orthogonal Procrustes Problem", Psychometrika, 1966.
    """
    cross_covariance = vectors.T @ reference
    regularizer = PROCRUSTES_REGULARIZATION * np.eye(len(cross_covariance))
    left, _, right = np.linalg.svd(cross_covariance + regularizer)
    return left, right
