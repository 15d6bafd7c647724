"""CP-ALS on the implicit tensor against tensorly on the dense tensor."""

from itertools import islice

import numpy as np
import pytest
from tensorly.cp_tensor import CPTensor
from tensorly.decomposition import parafac

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.tensor import TransitionTensor
from tests.support.tensors import (
    MATRIX_TYPES,
    NODE_COUNT,
    build_dense_tensor,
    build_graph,
    generate_adjacency,
    reconstruct_tensor,
)

N_STEPS = 3
RANK = 4
ITERATION_COUNT = 10


@pytest.mark.parametrize("alpha", [None, 0.75])
@pytest.mark.parametrize("matrix_type", MATRIX_TYPES)
def test_als_matches_tensorly_from_the_same_initialization(matrix_type, alpha):
    graph = build_graph(generate_adjacency(matrix_type), directed=matrix_type != "undirected")
    rng = np.random.default_rng(1)
    source, target, step = (rng.random((size, RANK)) for size in (NODE_COUNT, NODE_COUNT, N_STEPS))
    tensor = TransitionTensor(graph, N_STEPS, alpha, np.float64, CpuBackend())
    dense = build_dense_tensor(graph.adjacency, N_STEPS, alpha)

    *_, iteration = islice(iterate_als(tensor, target, step), ITERATION_COUNT)
    initial_model = CPTensor((None, [source, target, step]))
    expected = parafac(dense, RANK, n_iter_max=ITERATION_COUNT, init=initial_model, tol=0).factors

    for factor, expected_factor in zip(iteration.factors, expected, strict=True):
        np.testing.assert_allclose(factor, expected_factor, rtol=1e-8, atol=1e-10)
    squared_error = np.sum((dense - reconstruct_tensor(expected)) ** 2)
    assert iteration.explained_squared_norm == pytest.approx(np.sum(dense**2) - squared_error)
