"""The selection of rows to align, and the orthogonal Procrustes solver."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes

from tdne_ops.embedding import alignment


@pytest.mark.parametrize(
    ("node_count", "expected_count"), [(1, 1), (50_000, 50_000), (50_001, 25_001), (10**6, 50_000)]
)
def test_alignment_sample_is_bounded(node_count, expected_count):
    rows = alignment.select_alignment_rows(node_count)
    assert len(np.unique(rows)) == expected_count
    assert rows.max() < node_count


def test_removed_ineligible_and_non_finite_rows_are_not_matched():
    vectors = np.array([[0.0], [1.0], [np.nan], [3.0], [4.0]])
    previous = alignment.PreviousEmbedding(pd.Index(list("abcde")), vectors)
    is_eligible = np.array([True, False, True, True, True])
    rows, matched = alignment.match_alignment_rows(previous, pd.Index(list("edcbz")), is_eligible)
    assert rows.tolist() == [3, 0]
    assert matched.tolist() == [[1], [4]]


def test_procrustes_solution_matches_scipy():
    vectors, reference = np.random.default_rng(0).normal(size=(2, 30, 5))
    left, right = alignment.solve_orthogonal_procrustes(vectors, reference)
    expected, _ = orthogonal_procrustes(vectors, reference)
    np.testing.assert_allclose(left @ right, expected, atol=1e-5)


def test_procrustes_solution_without_rows_is_the_identity():
    left, right = alignment.solve_orthogonal_procrustes(np.empty((0, 4)), np.empty((0, 4)))
    np.testing.assert_allclose(left @ right, np.eye(4))
