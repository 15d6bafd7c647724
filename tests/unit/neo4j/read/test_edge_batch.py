"""The conversion of edges between node ids to an `EdgeTable`."""

import numpy as np
import pytest

from tdne_ops.neo4j.read.edge_batch import EdgeBatch, build_edge_table


@pytest.mark.parametrize("id_scale", [1, 10**9], ids=["dense", "sparse"])
def test_ids_become_rows_and_unknown_endpoints_are_dropped(id_scale):
    sources = np.array([3, 5, 4, 5]) * id_scale
    targets = np.array([5, 99, 3, 3]) * id_scale
    batch = EdgeBatch(sources, targets, weights=np.array([1.0, 2.0, 3.0, 4.0]))
    edges = build_edge_table(np.array([5, 3]) * id_scale, [batch])
    assert (edges.source.tolist(), edges.target.tolist()) == ([1, 0], [0, 1])
    assert edges.weight.tolist() == [1, 4]
    assert edges.source.dtype == np.int32


def test_type_names_of_batches_are_merged_and_sorted():
    mixed = EdgeBatch(
        np.array([0, 0, 1]),
        np.array([1, 9, 0]),
        type_names=["C", "DROPPED", "A"],
        type_ids=np.array([0, 1, 2]),
    )
    uniform = EdgeBatch(np.array([1]), np.array([1]), type_names=["B"])
    edges = build_edge_table(np.arange(2), [mixed, uniform])
    assert (edges.type_names, edges.type_id.tolist()) == (("A", "B", "C"), [2, 0, 1])
    assert edges.type_id.dtype == np.int32


def test_no_batches_give_empty_table():
    assert len(build_edge_table(np.arange(2), [])) == 0
