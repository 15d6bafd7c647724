"""A run writes only the values that differ from those in the database."""

import shutil

import numpy as np
import pytest

from tdne_ops.storage.schemas import NODES_TABLE, VECTORS_TABLE
from tdne_ops.storage.tables import decode_matrix
from tests.support.graphs import build_karate_graph, generate_communities

WRITE_KEYS = [
    "embedding_written",
    "features_written",
    "links_created",
    "links_changed",
    "links_removed",
]
NO_WRITES = dict.fromkeys(WRITE_KEYS, 0)
MARK_LINKS = "MATCH ()-[r:TDNE_PREDICTED]->() SET r.marked = true"


def get_write_counts(summary):
    return {key: summary[key] for key in WRITE_KEYS}


def compute_min_cosine(db, run):
    """Compare each node's feature vector in the database with that in the run directory."""
    stored_by_key = db.read_vectors()
    keys = run.read_table(NODES_TABLE)["key"].to_pylist()
    stored = np.array([stored_by_key[int(key)] for key in keys])
    expected = decode_matrix(run.read_table(VECTORS_TABLE)["features"])
    return np.sum(stored * expected, axis=1).min()


@pytest.mark.parametrize("constraint", [True, False])
def test_unchanged_graph_writes_nothing_even_without_run_directory(db, constraint):
    db.load_edges(generate_communities(), constraint=constraint)
    db.publish_run()
    assert get_write_counts(db.publish_run()) == NO_WRITES
    shutil.rmtree("tdne-runs")
    assert get_write_counts(db.publish_run()) == NO_WRITES


@pytest.mark.parametrize("run_count", [1, pytest.param(4, marks=pytest.mark.long)])
def test_small_changes_write_few_vectors_and_accumulate_no_error(db, run_count):
    node_count = 2000
    edges = generate_communities(node_count).sample(frac=1, random_state=0)
    batch_size = len(edges) // 100
    db.load_edges(edges[run_count * batch_size :])
    db.publish_run()
    for run_index in range(run_count):
        db.query(MARK_LINKS)
        previous_links = set(db.read_links())
        db.load_edges(edges[run_index * batch_size : (run_index + 1) * batch_size])
        has_run_directory = run_index != 2
        if not has_run_directory:
            shutil.rmtree("tdne-runs")

        run = db.prepare_run()
        summary = db.write_run(run)

        assert 0 < summary["features_written"] < node_count / 3
        if has_run_directory:
            assert summary["warm_start"]
            assert summary["embedding_written"] < node_count / 3
        assert compute_min_cosine(db, run) >= 0.99 - 1e-5
        kept_links = db.query("MATCH (a)-[:TDNE_PREDICTED {marked: true}]->(b) RETURN a.id, b.id")
        assert kept_links
        assert set(kept_links) == previous_links & set(db.read_links())


def test_run_repairs_modified_vectors_and_links(db):
    db.load_edges(build_karate_graph())
    db.publish_run()
    expected_links = db.read_links()
    db.query("MATCH (n {id: 0}) REMOVE n.tdne_features")
    db.query("MATCH (n {id: 1}) SET n.tdne_features = [x IN n.tdne_features | -x]")
    db.query("MATCH (n {id: 2}) SET n.tdne_embedding = 'text'")
    db.query("MATCH ()-[r {rank: 1}]->() DELETE r")
    db.query("MATCH ()-[r {rank: 2}]->() SET r.score = 0")
    db.query("""MATCH (a)-[r {rank: 3}]->(b)
        CREATE (a)-[copy:TDNE_PREDICTED]->(b) SET copy = properties(r)""")
    assert get_write_counts(db.publish_run()) == {
        "embedding_written": 1,
        "features_written": 2,
        "links_created": 1,
        "links_changed": 1,
        "links_removed": 1,
    }
    assert db.read_links() == expected_links


@pytest.mark.parametrize(
    "value", ["'text'", "[1.0]", "[x IN f | 2 * x]", "[x IN f | 0.0]", "f[..-1] + [0.0 / 0.0]"]
)
def test_run_repairs_invalid_feature_vector(db, value):
    db.load_edges(build_karate_graph())
    db.publish_run()
    expected = db.read_vectors()[3]
    db.query(f"MATCH (n {{id: 3}}) WITH n, n.tdne_features AS f SET n.tdne_features = {value}")
    assert get_write_counts(db.publish_run()) == NO_WRITES | {"features_written": 1}
    np.testing.assert_allclose(db.read_vectors()[3], expected, atol=1e-6)


def test_feature_vector_is_rewritten_below_cosine_threshold(db):
    db.load_edges(build_karate_graph())
    run = db.prepare_run()
    db.write_run(run)
    rng = np.random.default_rng(0)
    cosines = np.linspace(0.985, 0.995, 34)
    for key, vector in db.read_vectors().items():
        orthogonal = np.linalg.qr(np.c_[vector, rng.normal(size=128)]).Q[:, 1]
        rotated = cosines[key] * vector + np.sqrt(1 - cosines[key] ** 2) * orthogonal
        query = "MATCH (n {id: $key}) SET n.tdne_features = $vector"
        db.query(query, key=key, vector=rotated.tolist())
    written_count = db.write_run(run)["features_written"]
    assert (cosines < 0.99).sum() <= written_count <= (cosines < 0.992).sum()
    assert compute_min_cosine(db, run) >= 0.99


def test_dry_run_counts_equal_those_of_the_write(db):
    db.load_edges(build_karate_graph())
    for settings in ({"top_n": 50}, {"top_n": 20, "rank": 4}):
        before = db.dump()
        planned = db.run_job(**settings, vector_indexes=True, dry_run=True)
        assert db.dump() == before
        applied = db.publish_run(**settings, vector_indexes=True)
        assert get_write_counts(planned) == get_write_counts(applied) != NO_WRITES
        assert planned["indexes_created"] == applied["indexes_created"] > 0


def test_vector_indexes_follow_labels_and_dimension(db):
    db.load_edges(build_karate_graph())
    db.query("MATCH (n {id: 0}) SET n:Teacher")
    show_indexes = """SHOW VECTOR INDEXES YIELD name, state, options ORDER BY name
        RETURN name, state, options.indexConfig['vector.dimensions']"""
    db.publish_run(vector_indexes=True)
    assert len(db.query(show_indexes)) == 4
    db.publish_run(vector_indexes=True, rank=8, node_labels=["Node"])
    assert db.query(show_indexes) == [
        ("tdne_embedding_Node", "ONLINE", 6),
        ("tdne_features_Node", "ONLINE", 8),
    ]
    db.publish_run(vector_indexes=False)
    assert db.query(show_indexes) == []
