import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.weights import MAX_FLOAT
from tests.support.graphs import build_edge_frame, small_graphs


@given(small_graphs(), st.booleans())
def test_adjacency_sums_parallel_edges_and_keeps_zero_weights(edges, directed):
    graph = build_snapshot(edges, directed).graph
    expected = {}
    for source, target, weight in edges.itertuples(index=False):
        for pair in {(source, target)} if directed else {(source, target), (target, source)}:
            expected[pair] = expected.get(pair, 0) + weight
    pairs = zip(graph.nodes[graph.entry_rows], graph.nodes[graph.adjacency.indices], strict=True)
    assert dict(zip(pairs, graph.adjacency.data, strict=True)) == expected
    assert graph.edge_count == len(set(map(tuple if directed else frozenset, expected)))


@pytest.mark.parametrize("signs", [(1, 1), (-1, -1), (1, 1, -1), (1, 1, -1, -1)])
def test_parallel_edges_saturate_and_still_cancel(signs):
    edges = build_edge_frame([*((0, 1, sign * MAX_FLOAT) for sign in signs), (1, 2, 5e-324)])
    expected = [np.sign(sum(signs)) * MAX_FLOAT, 5e-324]
    assert build_snapshot(edges, directed=True).graph.adjacency.data.tolist() == expected
