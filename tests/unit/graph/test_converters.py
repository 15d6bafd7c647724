import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tdne_ops import TDNEError
from tdne_ops.graph.converters import build_snapshot
from tests.support.graphs import build_edge_frame, build_karate_graph

TYPED_EDGES = pd.DataFrame(
    {
        "source": ["b", "b", "c"],
        "target": ["a", "a", "b"],
        "weight": [2.0, 0.5, 1.0],
        "relationship_type": ["KNOWS", "BOUGHT", None],
        "timestamp": ["1970-01-02", None, "1970-01-01T00:00:01Z"],
    }
)


@pytest.mark.parametrize(
    "graph",
    [
        TYPED_EDGES,
        nx.from_pandas_edgelist(TYPED_EDGES, edge_attr=True, create_using=nx.MultiDiGraph),
    ],
    ids=["DataFrame", "NetworkX"],
)
def test_snapshot_keeps_weights_types_and_timestamps(graph):
    snapshot = build_snapshot(graph, directed=True)
    edges = snapshot.edges
    assert list(snapshot.nodes.keys) == ["a", "b", "c"]
    assert (edges.source.tolist(), edges.target.tolist()) == ([1, 1, 2], [0, 0, 1])
    assert edges.weight.tolist() == [2, 0.5, 1]
    assert [edges.type_names[type_id] for type_id in edges.type_id] == ["KNOWS", "BOUGHT", ""]
    np.testing.assert_array_equal(edges.timestamp, [86_400_000, np.nan, 1000])


def test_snapshot_shares_no_memory_with_input():
    edges = TYPED_EDGES.assign(timestamp=[1.0, 2.0, 3.0])
    table = build_snapshot(edges, directed=True).edges
    assert not np.shares_memory(table.weight, edges.weight.to_numpy())
    assert not np.shares_memory(table.timestamp, edges.timestamp.to_numpy())


def test_invalid_timestamps_are_skipped_with_warning(caplog):
    snapshot = build_snapshot(TYPED_EDGES.assign(timestamp="last Tuesday"), directed=True)
    assert snapshot.edges.timestamp is None
    assert "Row 0 has the time 'last Tuesday'" in caplog.text


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (build_karate_graph()[:0], "no edges"),
        (nx.empty_graph(3), "no edges"),
        (build_karate_graph().rename(columns={"source": "Source"}), "Did you mean 'Source'"),
        (TYPED_EDGES[["source", "target", "weight", "weight"]], "several columns named 'weight'"),
        (build_edge_frame([(1, 2), (None, 3)]), "Row 1 has no source"),
        (build_edge_frame([(1, 2, 1), (2, 3, "heavy")]), "Row 1 has the weight 'heavy'"),
        (nx.Graph([(1, 2, {"weight": None})]), r"The edge \(1, 2\) has the weight None"),
        (sp.csr_array([[0, np.inf], [0, 0]]), r"Entry \(0, 1\) has the weight inf"),
        (sp.csr_array(np.ones((2, 3))), "is square"),
        (np.eye(3), "from a ndarray"),
    ],
)
def test_invalid_graph_raises_with_cause(graph, message):
    with pytest.raises(TDNEError, match=message):
        build_snapshot(graph, directed=True)
