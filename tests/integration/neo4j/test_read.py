"""The nodes and edges that a job reads, and the validation of its query and keys."""

import numpy as np
import pytest

from tdne_ops import TDNEError
from tdne_ops.neo4j.read import edges as edge_reader
from tdne_ops.storage import tables
from tdne_ops.storage.snapshot import load_snapshot
from tests.support.graphs import build_edge_frame, generate_communities, list_pairs

MOVIE_GRAPH = """
    CREATE (a:Person {id: 'a'}), (b:Person {id: 'b'}), (c:Person:Critic {id: 'c'}),
           (m:Movie {id: 'm'}), (:Person {id: 'isolated'}),
           (a)-[:KNOWS {w: 2}]->(b), (a)-[:KNOWS {w: 0.5}]->(b), (b)-[:KNOWS]->(c),
           (a)-[:SAW {w: 4}]->(m), (c)-[:SAW {w: -1}]->(m), (c)-[:TDNE_REJECTED]->(a)"""
KNOWS_QUERY = "MATCH (a)-[r:KNOWS]->(b) RETURN a AS source, b AS target"


def extract_weights(db, **settings):
    run = db.extract_run(node_id_property="id", **settings)
    keys = run.read_table("nodes")["key"].to_pylist()
    adjacency = load_snapshot(run).graph.adjacency.todok()
    return {(keys[i], keys[j]): weight for (i, j), weight in adjacency.items()}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"ab": 2, "bc": 1, "am": 1, "cm": 1}),
        ({"node_labels": ["Person"]}, {"ab": 2, "bc": 1}),
        ({"node_labels": ["Critic", "Movie"]}, {"cm": 1}),
        ({"relationship_types": ["SAW"], "orientation": "reverse"}, {"ma": 1, "mc": 1}),
        (
            {"node_labels": ["Person"], "orientation": "undirected"},
            {"ab": 2, "ba": 2, "bc": 1, "cb": 1},
        ),
        ({"relationship_weight_property": "w"}, {"ab": 2.5, "bc": 1, "am": 4, "cm": -1}),
        ({"query": KNOWS_QUERY + ", r.w AS weight;"}, {"ab": 2.5, "bc": 1}),
        ({"query": KNOWS_QUERY + " // a comment"}, {"ab": 2, "bc": 1}),
        (
            {"query": "MATCH (source)-[:SAW]->()<-[:SAW]-(target) RETURN source, target"},
            {"ac": 1, "ca": 1},
        ),
    ],
)
def test_source_settings_select_edges(db, settings, expected):
    db.query(MOVIE_GRAPH)
    assert extract_weights(db, **settings) == {
        tuple(pair): weight for pair, weight in expected.items()
    }


def test_graph_is_complete_across_batches_hubs_and_parts(db, monkeypatch):
    monkeypatch.setattr(edge_reader, "BATCH_SIZE", 100)
    monkeypatch.setattr(tables, "MAX_PART_BYTES", 5000)
    edges = build_edge_frame({*list_pairs(generate_communities()), *((7, n) for n in range(400))})
    db.load_edges(edges)
    assert extract_weights(db) == {(str(a), str(b)): 1 for a, b in list_pairs(edges)}
    run = db.prepare_run()
    assert len(list(run.iterate_parts("edges"))) > 1 and len(list(run.iterate_parts("vectors"))) > 1
    db.write_run(run)
    stored = db.read_vectors()
    keys = run.read_table("nodes")["key"].to_pylist()
    expected = tables.decode_matrix(run.read_table("vectors")["features"])
    np.testing.assert_array_equal([stored[int(key)] for key in keys], expected)


def test_predictions_of_any_job_are_not_read(db):
    db.load_edges(generate_communities())
    initial_weights = extract_weights(db)
    db.publish_run()
    db.publish_run(
        name="other", write_property="a", features_property="b", write_relationship_type="MAYBE"
    )
    assert db.read_links() and db.read_links("MAYBE")
    assert extract_weights(db) == initial_weights
    for settings in (
        {"relationship_types": ["MAYBE"]},
        {"query": KNOWS_QUERY.replace("KNOWS", "MAYBE")},
    ):
        with pytest.raises(TDNEError, match="train on predictions"):
            extract_weights(db, **settings)


@pytest.mark.parametrize(
    "pattern",
    [
        "(a)-->(b)",
        "(a)-[r]-(b) WHERE r.w > 0",
        "(a)-[:KNOWS|TDNE_PREDICTED]->(b)",
        "(a)-[:!SAW]->(b)",
        "(a)-[*1..2]->(b)",
        "(a)((x)-->(y)){1,2}(b)",
        "(a:Person), (b:Movie), shortestPath((a)-[*]-(b))",
        "(a)-[:KNOWS]->(b) WHERE COUNT { (a)--() } > 1",
        "(a)-[:KNOWS]->(b) WHERE NOT EXISTS { (b)-->(a) }",
        "(a)-[:KNOWS]->(b) WHERE any(x IN [1] WHERE size([(b)-->(c) | c]) > x)",
        "(a)-[r]->(b) WHERE id(r) = 1",
    ],
)
def test_query_that_can_match_predictions_is_refused(db, pattern):
    db.query(MOVIE_GRAPH)
    with pytest.raises(TDNEError, match="train on predictions"):
        extract_weights(db, query=f"MATCH {pattern} RETURN a AS source, b AS target")


@pytest.mark.parametrize(
    "pattern",
    [
        "(a)-[:KNOWS|SAW*1..2]->(b)",
        "(a)((x)-[:KNOWS]->(y)){1,2}(b)",
        "(a:Person), (b:Movie), shortestPath((a)-[:KNOWS|SAW*]-(b))",
        "(a)-[:KNOWS]->(b) WHERE COUNT { (a)-[:SAW]-() } > 0 AND a.id <> ')-->('",
    ],
)
def test_query_with_explicit_types_is_accepted(db, pattern):
    db.query(MOVIE_GRAPH)
    assert extract_weights(db, query=f"MATCH {pattern} RETURN a AS source, b AS target")


def test_keys_must_exist_and_be_unique_within_labels(db):
    db.query("CREATE (:A {id: 1})-[:R]->(:B {id: 1}), (:A {id: 2})-[:R]->(:B {id: 2}), (:A)")
    assert db.publish_run(node_id_property="id")["features_written"] == 4
    db.query("CREATE (:A {id: 2})-[:R]->(:B {id: 3})")
    with pytest.raises(TDNEError, match=r"Several nodes with the labels \['A'\] have the key '2'"):
        db.extract_run(node_id_property="id")
    db.query("CREATE (:A)-[:R]->(:B {id: 4})")
    with pytest.raises(TDNEError, match="1 of the nodes have no text or number in 'id'"):
        db.extract_run(node_id_property="id")
