import numpy as np

from tdne_ops.config.job import Job
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.storage.snapshot import (
    load_alignment_sample,
    load_edges,
    load_seeds,
    load_snapshot,
    save_alignment_sample,
)
from tests.support.runs import (
    assert_deep_equal,
    build_edges,
    create_predicted_run,
    generate_matrix,
)


def test_snapshot_round_trips(store):
    run = create_predicted_run(store, Job(orientation="undirected"))
    snapshot, edges = load_snapshot(run), build_edges()
    assert not snapshot.directed
    assert_deep_equal(snapshot.edges, edges)
    assert_deep_equal(load_edges(run), edges)
    assert_deep_equal(snapshot.rejected, EdgeTable(edges.target[:2], edges.source[:2]))
    assert snapshot.nodes.label_sets == [["Person"], ["Movie", "Old"]]
    assert snapshot.nodes.label_set_ids.tolist() == [0, 1] * 3
    expected_seeds = [100, 99, 98, 97, 96, 95]
    assert list(snapshot.nodes.keys) == list(load_seeds(run)) == expected_seeds
    assert snapshot.graph.node_hashes.tolist() == expected_seeds


def test_alignment_sample_round_trips(run):
    assert load_alignment_sample(run) is None
    seeds, vectors = np.array([2**63, 5], np.uint64), generate_matrix(2, 4)
    save_alignment_sample(run, seeds, vectors)
    loaded_seeds, loaded_vectors = load_alignment_sample(run)
    assert_deep_equal(loaded_seeds.to_numpy(), seeds)
    assert_deep_equal(loaded_vectors, vectors)
