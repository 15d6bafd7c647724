from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.pipeline import fingerprint
from tdne_ops.pipeline.fingerprint import compute_fingerprint

NODES = NodeTable(
    keys=pd.Index(["a", "b", "c"]),
    label_set_ids=np.int32([0, 0, 1]),
    label_sets=[["Actor", "Person"], ["Film"]],
    seeds=np.uint64([7, 8, 9]),
)
EDGES = EdgeTable(
    source=np.int32([0, 0, 1]),
    target=np.int32([1, 2, 2]),
    weight=np.array([1.0, 2.0, 3.0]),
    type_id=np.int32([0, 1, 1]),
    type_names=("KNOWS", "SAW"),
    timestamp=np.array([10.0, 20.0, np.nan]),
)
SNAPSHOT = GraphSnapshot(NODES, EDGES, True, EdgeTable(np.int32([1]), np.int32([0])))

# Most of these are permutations, which a hash of each column by itself would not detect.
NODE_CHANGES = {
    "keys": pd.Index(["b", "a", "c"]),
    "label_set_ids": np.int32([0, 1, 0]),
    "label_sets": [["Actor:Person"], ["Film"]],
    "seeds": np.uint64([8, 7, 9]),
}
EDGE_CHANGES = {
    "source": np.int32([0, 1, 0]),
    "target": np.int32([2, 1, 2]),
    "weight": np.array([2.0, 1.0, 3.0]),
    "type_id": np.int32([1, 0, 1]),
    "type_names": ("KNOWS", "LIKED"),
    "timestamp": np.array([10.0, np.nan, 20.0]),
}
SNAPSHOT_CHANGES = {
    "nodes": NodeTable.from_keys(NODES.keys),
    "edges": EDGES.reverse(),
    "directed": False,
    "rejected": EdgeTable.empty(),
}


def hash_snapshot(**changes):
    return compute_fingerprint(replace(SNAPSHOT, **changes))


@pytest.mark.parametrize("name", [field.name for field in fields(GraphSnapshot)])
def test_fingerprint_covers_each_snapshot_field(name):
    assert hash_snapshot(**{name: SNAPSHOT_CHANGES[name]}) != hash_snapshot()


@pytest.mark.parametrize("name", [field.name for field in fields(NodeTable)])
def test_fingerprint_covers_each_node_field(name):
    assert hash_snapshot(nodes=replace(NODES, **{name: NODE_CHANGES[name]})) != hash_snapshot()


@pytest.mark.parametrize("name", [field.name for field in fields(EdgeTable)])
def test_fingerprint_covers_each_edge_field(name):
    assert hash_snapshot(edges=replace(EDGES, **{name: EDGE_CHANGES[name]})) != hash_snapshot()


def test_fingerprint_covers_release(monkeypatch):
    original = hash_snapshot()
    monkeypatch.setattr(fingerprint, "__version__", "99.0.0")
    assert hash_snapshot() != original


def test_fingerprint_counts_duplicate_edges():
    assert hash_snapshot(edges=EDGES.take(np.array([0, 0, 0, 1, 2]))) != hash_snapshot()


def test_fingerprint_distinguishes_weights_from_timestamps():
    weighted = replace(EDGES, timestamp=None)
    timestamped = replace(EDGES, weight=None, timestamp=EDGES.weight)
    assert hash_snapshot(edges=weighted) != hash_snapshot(edges=timestamped)


def test_fingerprint_ignores_edge_order_and_batch_size(monkeypatch):
    expected = hash_snapshot()
    monkeypatch.setattr(fingerprint, "ROW_BATCH_SIZE", 2)
    assert hash_snapshot(edges=EDGES.take(np.array([2, 0, 1]))) == expected


def test_fingerprint_ignores_numbering_of_types_and_label_sets():
    edges = replace(EDGES, type_id=np.int32([2, 0, 0]), type_names=("SAW", "UNUSED", "KNOWS"))
    label_sets = [["Film"], ["Person", "Actor"]]
    nodes = replace(NODES, label_set_ids=np.int32([1, 1, 0]), label_sets=label_sets)
    assert hash_snapshot(nodes=nodes, edges=edges) == hash_snapshot()


def test_fingerprint_covers_single_type_without_type_id():
    implicit = replace(EDGES, type_id=None, type_names=("SAW",))
    explicit = replace(EDGES, type_id=np.int32([1, 1, 1]))
    renamed = replace(implicit, type_names=("LIKED",))
    assert hash_snapshot(edges=implicit) == hash_snapshot(edges=explicit)
    assert hash_snapshot(edges=implicit) != hash_snapshot(edges=renamed)


def test_fingerprint_ignores_sign_of_missing_timestamp():
    edges = replace(EDGES, timestamp=np.array([10.0, 20.0, -np.nan]))
    assert hash_snapshot(edges=edges) == hash_snapshot()
