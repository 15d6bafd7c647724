import re

import pytest

from tdne_ops.errors import InputError
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.snapshot import read_file_graph, read_snapshot

MIXED_GEPHI_CSV = """\
Source,Target,Type,Weight,relationship_type,timestamp
a,b,Undirected,2,A,10
b,c,Directed,3,B,20
c,c,Undirected,4,A,30
"""


def list_endpoints(snapshot):
    keys = snapshot.nodes.keys
    return (keys[snapshot.edges.source] + keys[snapshot.edges.target]).tolist()


@pytest.mark.parametrize(
    ("content", "orientation", "expected_endpoints", "expected_directed"),
    [
        ("from,to\nb,a\n", None, ["ba"], True),
        ("from,to\nb,a\n", "reverse", ["ab"], True),
        ("from,to\nb,a\n", "undirected", ["ba"], False),
        ("from,to,Type\nb,a,Undirected\n", None, ["ba"], False),
        ("from,to,Type\nb,a,Undirected\n", "natural", ["ba"], True),
        ("from,to,Type\nb,a,Directed\n", None, ["ba"], True),
        (MIXED_GEPHI_CSV, None, ["ab", "bc", "cc", "ba"], True),
        (MIXED_GEPHI_CSV, "reverse", ["ba", "cb", "cc"], True),
        (MIXED_GEPHI_CSV, "undirected", ["ab", "bc", "cc"], False),
    ],
)
def test_orientation_overrides_gephi_type(
    write_file, content, orientation, expected_endpoints, expected_directed
):
    snapshot = read_snapshot(write_file(content), ReadOptions(), orientation=orientation)
    assert list_endpoints(snapshot) == expected_endpoints
    assert snapshot.directed is expected_directed


def test_mirrored_edges_keep_their_attributes(write_file):
    edges = read_snapshot(write_file(MIXED_GEPHI_CSV), ReadOptions()).edges
    assert edges.weight.tolist() == [2, 3, 4, 2]
    assert edges.timestamp.tolist() == [10, 20, 30, 10]
    assert edges.match_type("A").tolist() == [True, False, True, True]


def test_file_graph_has_no_mirrored_edges(write_file):
    graph = read_file_graph(write_file(MIXED_GEPHI_CSV), ReadOptions())
    assert list_endpoints(graph.snapshot) == ["ab", "bc", "cc"]


def test_node_list_adds_labels_and_isolated_nodes(write_file, caplog):
    caplog.set_level("INFO", "tdne_ops")
    nodes_path = write_file("node,label,age\nb,B:A,1\naa,A,2\n", "nodes.csv")
    snapshot = read_snapshot(write_file(MIXED_GEPHI_CSV), ReadOptions(), nodes_path=nodes_path)
    nodes = snapshot.nodes
    assert nodes.keys.tolist() == ["a", "aa", "b", "c"]
    assert [nodes.label_sets[index] for index in nodes.label_set_ids] == [[], ["A"], ["A", "B"], []]
    assert list_endpoints(snapshot) == ["ab", "bc", "cc", "ba"]
    assert "age" in caplog.text
    assert "have no edge: 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [("node,label\na,A\n,B\n", "Line 3 has no node"), ("node\nz\n", "No key of the nodes")],
)
def test_node_list_error_names_file(write_file, content, message):
    nodes_path = write_file(content, "nodes.csv")
    with pytest.raises(InputError, match=f"{re.escape(nodes_path)}: {message}"):
        read_snapshot(write_file(MIXED_GEPHI_CSV), ReadOptions(), nodes_path=nodes_path)
