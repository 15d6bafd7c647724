"""Results stay attached to their nodes after reloads and changes of constraints, labels or keys."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNEError
from tdne_ops.pipeline.lifecycle import rollback_job
from tdne_ops.pipeline.runner import run_job
from tdne_ops.report.text import format_summary
from tdne_ops.storage.metadata import PredictMetadata
from tdne_ops.storage.schemas import NODES_TABLE
from tdne_ops.storage.snapshot import load_snapshot
from tests.support.graphs import (
    build_edge_frame,
    build_karate_graph,
    generate_communities,
    list_pairs,
)

# The two isolated pairs get random vectors, which no rotation can align.
EDGES = pd.concat(
    [generate_communities(300), build_edge_frame([(300, 301), (302, 303)])], ignore_index=True
)
FAST_SETTINGS = {"rank": 32, "links": "reconstructed"}


def create_graph(db, edges, seed=0):
    """Create the nodes in random order, without a constraint."""
    keys = np.random.default_rng(seed).permutation(np.unique(edges)).tolist()
    db.query("UNWIND $keys AS id CREATE (:Node {id: id, code: 'c' + toString(-id)})", keys=keys)
    create_edges(db, edges)


def create_edges(db, edges):
    query = """MATCH (n:Node) WITH n ORDER BY n.id WITH collect(n) AS nodes
        UNWIND $pairs AS pair WITH nodes[pair[0]] AS source, nodes[pair[1]] AS target
        MERGE (source)-[:LINK]->(target)"""
    db.query(query, pairs=edges.to_numpy().tolist())


def create_constraint(db, property_name):
    db.query(f"CREATE CONSTRAINT FOR (n:Node) REQUIRE n.{property_name} IS UNIQUE")


def recreate_nodes(db, edges, keys):
    db.query("MATCH (n:Node) WHERE n.id IN $keys DETACH DELETE n", keys=keys)
    db.query("UNWIND $keys AS id CREATE (:Node {id: id})", keys=keys[::-1])
    create_edges(db, edges)


def reload_graph(db, keep_constraints=True):
    if not keep_constraints:
        db.drop_constraints()
    db.query("MATCH (n) DETACH DELETE n")
    create_graph(db, EDGES, seed=1)


def copy_graph_with_results(db):
    """Simulate a logical export and import: all ids change, and the properties are kept."""
    nodes = db.query_value("MATCH (n:Node) RETURN collect(properties(n))")
    db.query("MATCH (n:Node) DETACH DELETE n")
    db.query("UNWIND $nodes AS row CREATE (n:Node) SET n = row", nodes=nodes[::-1])
    create_edges(db, EDGES)


def read_features(db):
    query = "MATCH (n:Node) WITH n ORDER BY n.id RETURN collect(n.tdne_features)"
    return np.array(db.query_value(query))


def rollback_default_job(db):
    return rollback_job(db.build_job(), db.server.connection).counts


@pytest.mark.parametrize("key_source", ["constraint", "property"])
def test_rollback_finds_recreated_nodes_by_key(db, key_source):
    edges = build_karate_graph()
    db.load_edges(edges, constraint=key_source == "constraint")
    settings = {"node_id_property": "id" if key_source == "property" else None}
    db.publish_run(top_n=9, rank=4, **settings)
    expected_links, expected_features = db.read_links(), read_features(db)
    recreate_nodes(db, edges, list(range(30)))
    db.query("MATCH (n:Node) WHERE n.id % 2 = 0 SET n:Tagged")
    db.publish_run(top_n=3, rank=8, **settings)
    assert rollback_default_job(db).nodes_skipped == 0
    assert db.read_links() == expected_links
    np.testing.assert_array_equal(read_features(db), expected_features)


def test_write_finds_nodes_recreated_or_relabeled_after_extract(db):
    edges = build_karate_graph()
    db.load_edges(edges)
    db.query("MATCH (n:Node) SET n:Imported")
    run = db.prepare_run(top_k=2)
    db.query("MATCH (n:Node) REMOVE n:Imported")
    recreate_nodes(db, edges, [0, 5, 33])
    assert db.write_run(run)["nodes_skipped"] == 0
    assert (len(db.read_vectors()), len(db.read_links())) == (34, 68)


def test_rollback_that_cannot_verify_most_nodes_changes_nothing(db):
    edges = build_karate_graph()
    db.load_edges(edges, constraint=False)
    db.publish_run(top_n=9)
    recreate_nodes(db, edges, list(range(24)))
    db.publish_run(top_n=3)
    before = db.dump()
    with pytest.raises(TDNEError, match=r"\d+% of the nodes .* are not in the database"):
        rollback_default_job(db)
    assert db.dump() == before


@pytest.mark.parametrize("first_key", [0, 200])
def test_rollback_does_not_follow_keys_renumbered_in_place(db, first_key):
    db.load_edges(generate_communities(300))
    db.publish_run(**FAST_SETTINGS, top_n=9)
    db.query("MATCH (n:Node) WHERE n.id >= $first_key SET n.id = -n.id - 1", first_key=first_key)
    db.query("MATCH (n:Node) WHERE n.id < 0 SET n.id = 29 - n.id")
    db.publish_run(**FAST_SETTINGS, top_n=3)
    expected = read_features(db)
    if first_key:
        assert rollback_default_job(db).features_written == 0
    else:
        with pytest.raises(TDNEError, match="not in the database"):
            rollback_default_job(db)
    np.testing.assert_array_equal(read_features(db), expected)


def test_equal_key_with_different_label_is_a_different_node(db):
    db.load_edges(build_karate_graph(), constraint=False)
    run = db.prepare_run(node_id_property="id")
    db.query("MATCH (n {id: 11}) DETACH DELETE n")
    db.query("CREATE (:Film {id: 11})")
    assert db.write_run(run)["nodes_skipped"] == 1
    assert 11 not in db.read_vectors()


def test_features_stay_aligned_after_each_change_of_identity(db, subtests):
    db.drop_constraints()
    create_graph(db, EDGES)
    db.publish_run(**FAST_SETTINGS)
    expected = read_features(db)
    by_property = {"node_id_property": "id"}
    changes = [
        ("first constraint", lambda: create_constraint(db, "id"), {}),
        ("second constraint", lambda: create_constraint(db, "code"), {}),
        ("reload", lambda: reload_graph(db), {}),
        ("reload without constraints", lambda: reload_graph(db, keep_constraints=False), {}),
        ("key property", lambda: None, by_property),
        ("new label", lambda: db.query("MATCH (n:Node) SET n:Entity"), by_property),
        ("shifted keys", lambda: db.query("MATCH (n:Node) SET n.id = n.id + 7"), by_property),
    ]
    for name, apply_change, settings in changes:
        with subtests.test(name):
            apply_change()
            summary = db.publish_run(**FAST_SETTINGS, **settings)
            assert (summary["aligned"], summary["alignment_lost"]) == (True, False)
            assert np.sum(read_features(db) * expected, axis=1).min() > 0.99


@pytest.mark.parametrize("directory", ["kept", "deleted"])
def test_unidentified_nodes_align_to_vectors_in_the_database(db, directory):
    db.drop_constraints()
    create_graph(db, EDGES)
    db.publish_run(**FAST_SETTINGS)
    expected = read_features(db)
    copy_graph_with_results(db)
    if directory == "deleted":
        shutil.rmtree("tdne-runs")
    assert db.publish_run(**FAST_SETTINGS)["aligned"]
    assert np.median(np.sum(read_features(db) * expected, axis=1)) > 0.9


def test_summary_and_report_state_lost_alignment(db):
    db.drop_constraints()
    create_graph(db, EDGES)
    assert not db.publish_run(**FAST_SETTINGS)["alignment_lost"]
    reload_graph(db)
    summary = run_job(db.build_job(**FAST_SETTINGS), db.server.connection)
    assert (summary.aligned, summary.alignment_lost) == (False, True)
    assert "not aligned" in format_summary(summary)
    assert "not aligned" in Path(summary.path, "report.html").read_text()
    assert db.publish_run(**FAST_SETTINGS)["aligned"]


def test_confirmed_link_count_is_omitted_for_unidentified_nodes(db):
    db.drop_constraints()
    create_graph(db, EDGES)
    db.publish_run(rank=8)
    reload_graph(db)
    assert db.prepare_run(rank=8).read_metadata(PredictMetadata).confirmed_link_count is None


def test_reordering_preserves_edges_and_rejections_of_new_nodes(db):
    edges, new_edges = build_karate_graph(), build_edge_frame([(-1, 0), (-2, -1), (5, -2)])
    db.load_edges(edges)
    db.publish_run()
    db.load_edges(new_edges)
    db.query("MATCH (a {id: -2}), (b {id: 0}) CREATE (a)-[:TDNE_REJECTED]->(b)")
    run = db.extract_run()
    keys = np.array(run.read_table(NODES_TABLE)["key"], int)

    def list_key_pairs(edge_table):
        return sorted(zip(keys[edge_table.source], keys[edge_table.target], strict=True))

    snapshot = load_snapshot(run)
    assert list_key_pairs(snapshot.edges) == sorted(list_pairs(edges) + list_pairs(new_edges))
    assert list_key_pairs(snapshot.rejected) == [(-2, 0)]
