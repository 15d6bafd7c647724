"""Load a snapshot with labels, types and isolated nodes into the database."""

import numpy as np
import pandas as pd
import pytest

from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.pipeline.loading import load_snapshot_into_database

NODES = NodeTable(pd.Index(["a", "b", "c", "isolated"]), np.int32([1, 0, 0, 0]), [[], ["Person"]])
EDGES = EdgeTable(
    source=np.int32([0, 1, 2]),
    target=np.int32([1, 2, 0]),
    type_id=np.int32([0, 1, 2]),
    type_names=("", "KNOWS", "LINK", "UNUSED"),
)


@pytest.mark.parametrize(
    ("relationship_type", "expected_types"),
    [(None, ["LINK", "KNOWS", "LINK"]), ("SAW", ["SAW", "SAW", "SAW"])],
)
def test_load_creates_labels_types_and_isolated_nodes_once(db, relationship_type, expected_types):
    snapshot = GraphSnapshot(NODES, EDGES, directed=True)
    for expected_count in (3, 0):
        result = load_snapshot_into_database(
            snapshot, db.server.connection, "Node", relationship_type, "id"
        )
        assert (result.node_count, result.relationships_created) == (4, expected_count)
    nodes = db.query("MATCH (n:Node) RETURN n.id, n:Person ORDER BY n.id")
    assert nodes == [("a", True), ("b", False), ("c", False), ("isolated", False)]
    edges = db.query("MATCH (a)-[r]->(b) RETURN a.id, b.id, type(r) ORDER BY a.id")
    assert edges == list(zip("abc", "bca", expected_types, strict=True))
