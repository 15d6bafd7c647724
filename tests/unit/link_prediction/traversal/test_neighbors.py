import numpy as np
import pytest

from tdne_ops.link_prediction.traversal.neighbors import (
    IN_DEGREE,
    INCOMING,
    OUT_DEGREE,
    OUTGOING,
    TARGET_TYPE,
    TOTAL_DEGREE,
)
from tests.support.dense_features import DenseGraph, drop_diagonal
from tests.support.link_datasets import CASES, NODE_COUNT, get_index


@pytest.mark.parametrize("case", CASES)
def test_neighbor_lists_match_dense_matrices(case):
    index = get_index(case)
    lists = index.neighbor_lists
    graph = DenseGraph(index.dataset, lists.max_fanout)

    rows = [row.tolist() for row in np.split(lists.neighbors, lists.offsets[1:-1])]
    assert rows == [graph.list_neighbors(node) for node in range(NODE_COUNT)]
    expected_flags = OUTGOING * graph.edges + INCOMING * graph.edges.T
    expected_flags += TARGET_TYPE * drop_diagonal(graph.target_edges)
    np.testing.assert_array_equal(lists.to_matrix(lists.edge_flags).toarray(), expected_flags)
    np.testing.assert_allclose(lists.to_matrix(lists.weights).toarray(), graph.weights, atol=1e-6)
    np.testing.assert_array_equal(
        lists.degrees.T[[TOTAL_DEGREE, OUT_DEGREE, IN_DEGREE]],
        [graph.degree, graph.out_degree, graph.in_degree],
    )
