"""Matching the nodes of two reads by key."""

import pyarrow as pa

from tdne_ops.neo4j.identity import match_keys
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.projection import GraphProjection


def build_nodes(*nodes):
    """Each node is (labels, key), with one character for each label."""
    columns = {
        "key": pa.array([key for _, key in nodes], pa.large_string()),
        "label_set_id": pa.array(range(len(nodes)), pa.int32()),
    }
    label_sets = [list(labels) for labels, _ in nodes]
    return NodeReferences(pa.table(columns), label_sets, GraphProjection(None, ["R"], "id", {}))


def test_equal_keys_are_matched_within_their_labels():
    nodes = build_nodes(("A", "1"), ("B", "1"))
    assert match_keys(nodes, build_nodes(("B", "1"), ("A", "1"))).tolist() == [1, 0]


def test_added_label_keeps_match_and_replaced_label_does_not():
    nodes = build_nodes(("A", "1"), ("AB", "2"))
    assert match_keys(nodes, build_nodes(("AB", "1"), ("AC", "2"))).tolist() == [0, -1]


def test_duplicate_and_missing_keys_are_not_matched():
    nodes = build_nodes(("A", "1"), ("A", ""), ("A", "2"))
    other = build_nodes(("A", "1"), ("A", "1"), ("A", ""), ("A", "2"))
    assert match_keys(nodes, other).tolist() == [-1, -1, 3]
