"""The node feature table. test_pairs.py compares each of its columns with a dense reference."""

import networkx as nx
import numpy as np
import pytest

from tdne_ops.link_prediction.features.node_columns import build_node_schema
from tests.support.dense_features import DenseGraph, compute_two_hop_scores
from tests.support.link_datasets import CASES, get_index


@pytest.mark.parametrize("case", CASES)
def test_similar_nodes_are_the_top_k_by_predecessor_cosine(case):
    index = get_index(case)
    table = index.node_features
    graph = DenseGraph(index.dataset, index.limits.max_fanout)
    cosines = compute_two_hop_scores(graph)["squared_in_cosine"]
    largest = -np.sort(-cosines, axis=1)[:, : index.limits.beam_width]
    np.testing.assert_allclose(table.similarities, largest, rtol=1e-5)

    rows, positions = np.nonzero(table.similarities)
    similar_nodes = table.similar_nodes[rows, positions]
    np.testing.assert_allclose(cosines[rows, similar_nodes], largest[rows, positions], rtol=1e-5)
    assert len(set(zip(rows, similar_nodes, strict=True))) == len(rows)


def test_clustering_and_pagerank_agree_with_networkx():
    index = get_index("undirected")
    names = build_node_schema(directed=False, has_context_edges=False).feature_names
    columns = dict(zip(names, index.node_features.values.T, strict=True))
    graph = nx.from_numpy_array(DenseGraph(index.dataset, index.limits.max_fanout).neighbors)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    nodes = list(graph)
    degree = columns["degree"][nodes]

    triangles = np.array([nx.triangles(graph, node) for node in nodes])
    np.testing.assert_allclose(columns["clustering"][nodes], 2 * triangles / degree**2, rtol=1e-5)
    pagerank = len(nodes) * np.array(list(nx.pagerank(graph).values()))
    # The feature stops after 8 iterations, before convergence.
    np.testing.assert_allclose(columns["pagerank"][nodes] * degree, pagerank, rtol=0.1)
