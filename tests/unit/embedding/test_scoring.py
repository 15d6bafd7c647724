"""The scoring vectors against the dense reconstruction."""

import numpy as np
import pytest

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.embedding.scoring import compute_scoring_vectors
from tests.support.tensors import NODE_COUNT, build_dense_tensor, build_graph, generate_adjacency


@pytest.mark.parametrize("matrix_type", ["signed", "undirected"])
def test_exact_weighted_factors_score_each_pair_with_its_weight(matrix_type):
    graph = build_graph(generate_adjacency(matrix_type), directed=matrix_type != "undirected")
    first_slice = build_dense_tensor(graph.adjacency, 1, 0.75)[..., 0]
    factors = CPFactors(first_slice / 2, np.eye(NODE_COUNT), np.full((1, NODE_COUNT), 2.0))
    left, right = compute_scoring_vectors(graph, "weighted", factors, CpuBackend())
    expected = graph.adjacency.toarray() / np.abs(graph.adjacency.data).mean()
    np.testing.assert_allclose(left @ right.T, expected, atol=1e-12)
    np.testing.assert_array_equal(factors.source, first_slice / 2)


def test_paper_scoring_vectors_are_the_role_vectors():
    rng = np.random.default_rng(0)
    factors = CPFactors(*(rng.random((size, 2)) for size in (NODE_COUNT, NODE_COUNT, 3)))
    graph = build_graph(generate_adjacency("directed"))
    left, right = compute_scoring_vectors(graph, "paper", factors, CpuBackend())
    expected = np.hstack([factors.source @ factors.step.T, factors.target @ factors.step.T])
    np.testing.assert_allclose(left, expected)
    np.testing.assert_allclose(right, expected)
