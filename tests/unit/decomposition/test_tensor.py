"""The implicit tensor's operations against the dense tensor."""

import numpy as np
import pytest
from hypothesis import given

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.decomposition.tensor import TransitionTensor
from tests.support.graphs import small_graphs
from tests.support.tensors import NODE_COUNT, build_dense_tensor, build_graph, generate_adjacency


@given(small_graphs())
def test_products_match_the_dense_tensor(edges):
    graph = build_graph(edges)
    tensor = TransitionTensor(graph, 4, 0.75, np.float64, CpuBackend())
    dense = build_dense_tensor(graph.adjacency, 4, 0.75)
    rng = np.random.default_rng(0)
    factor, step = rng.random((graph.node_count, 5)), rng.random((4, 5))

    for slice_count in (1, 4):
        expected = np.einsum("ijk,jr,kr->ir", dense[..., :slice_count], factor, step[:slice_count])
        actual = tensor.compute_mttkrp(factor, step[:slice_count])
        np.testing.assert_allclose(actual, expected, atol=1e-10)
    expected = np.einsum("ijk,ir->kjr", dense, factor)
    np.testing.assert_allclose(list(tensor.multiply_transposed(factor)), expected, atol=1e-10)


def test_spectral_norm_estimate_matches_the_dense_submatrix():
    graph = build_graph(generate_adjacency("signed"))
    tensor = TransitionTensor(graph, 1, 0.75, np.float64, CpuBackend())
    first_slice = np.abs(build_dense_tensor(graph.adjacency, 1, 0.75)[..., 0])
    mask, empty_mask = np.arange(NODE_COUNT) < 15, np.zeros(NODE_COUNT, bool)

    row_norm = np.linalg.norm(first_slice[mask], 2)
    column_norm = np.linalg.norm(first_slice[:, mask], 2)
    assert tensor.estimate_spectral_norm(mask, empty_mask) == pytest.approx(row_norm, rel=0.01)
    assert tensor.estimate_spectral_norm(empty_mask, mask) == pytest.approx(column_norm, rel=0.01)
    assert tensor.estimate_spectral_norm(empty_mask, empty_mask) == 0
