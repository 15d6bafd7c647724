"""The types, timestamps and weights of edges, from relationships and from a query."""

import numpy as np
import pytest

from tdne_ops.errors import InputError
from tdne_ops.neo4j.read import edges as edge_reader
from tdne_ops.neo4j.read import query as query_reader
from tdne_ops.neo4j.read.projection import resolve_projection
from tdne_ops.neo4j.read.snapshot import read_graph

GRAPH = """
    CREATE (a:Person {id: 'a'}), (b:Person {id: 'b'}), (c:Person {id: 'c'}), (m:Movie {id: 'm'}),
           (a)-[:SAW {w: 4, created: 7}]->(m), (a)-[:KNOWS {w: 2, created: 5}]->(b),
           (a)-[:FOLLOWS {w: 3}]->(b), (b)-[:KNOWS {created: 6.5}]->(c)"""
EXPECTED_EDGES = [
    ("a", "b", "FOLLOWS", 3, None),
    ("a", "b", "KNOWS", 2, 5),
    ("a", "m", "SAW", 4, 7),
    ("b", "c", "KNOWS", 1, 6.5),
]
QUERY = "MATCH (source)-[r:KNOWS|SAW|FOLLOWS]->(target) RETURN source, target"
TYPED_QUERY = f"{QUERY}, type(r) AS relationship_type, r.w AS weight, r.created AS timestamp"
VALUE_QUERY = "MATCH (source)-[r:LINK]->(target) RETURN source, target, r.value AS "
MIDNIGHT = 1_769_817_600_000  # 2026-01-31T00:00Z, in epoch milliseconds


def read_job_graph(db, time_property=None, **settings):
    job = db.build_job(node_id_property="id", **settings)
    projection = resolve_projection(
        db.database, job.source, job.prediction, job.output, {}, time_property
    )
    return read_graph(db.database, job.source, projection, time_property)


def list_edges(graph):
    """Return sorted (source, target, type, weight, timestamp) tuples, with None for NaN."""
    edges = graph.edges
    return sorted(
        zip(
            graph.nodes.get_keys(edges.source).to_pylist(),
            graph.nodes.get_keys(edges.target).to_pylist(),
            [edges.type_names[type_id] for type_id in edges.type_id],
            edges.weight,
            [None if np.isnan(timestamp) else timestamp for timestamp in edges.timestamp],
            strict=True,
        )
    )


def create_values(db, expressions):
    """Replace the graph with one relationship for each Cypher expression, in the order of keys."""
    db.query("MATCH (n) DETACH DELETE n")
    db.query(
        f"""WITH [{", ".join(expressions)}] AS values UNWIND range(0, size(values) - 1) AS i
        CREATE (:Node {{id: 'a' + i}})-[:LINK {{value: values[i]}}]->(:Node {{id: 'b' + i}})"""
    )


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_relationships_keep_types_weights_and_timestamps(db, monkeypatch, batch_size):
    monkeypatch.setattr(edge_reader, "BATCH_SIZE", batch_size)
    db.query(GRAPH)
    graph = read_job_graph(db, "created", relationship_weight_property="w")
    assert list_edges(graph) == EXPECTED_EDGES
    assert graph.edges.type_names == ("FOLLOWS", "KNOWS", "SAW")
    assert (graph.edges.type_id.dtype, graph.edges.timestamp.dtype) == (np.int32, np.float64)


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_query_returns_types_weights_and_timestamps(db, monkeypatch, batch_size):
    monkeypatch.setattr(query_reader, "BATCH_SIZE", batch_size)
    db.query(GRAPH)
    graph = read_job_graph(db, "timestamp", query=TYPED_QUERY)
    assert list_edges(graph) == EXPECTED_EDGES
    assert graph.edges.type_names == ("FOLLOWS", "KNOWS", "SAW")


def test_type_names_list_only_types_that_were_read(db):
    db.query(GRAPH)
    assert read_job_graph(db, node_labels=["Person"]).edges.type_names == ("FOLLOWS", "KNOWS")
    edges = read_job_graph(db, relationship_types=["KNOWS"]).edges
    assert (edges.type_names, edges.type_id, edges.timestamp) == (("KNOWS",), None, None)
    assert read_job_graph(db, query=QUERY).edges.type_names == ()


def test_query_may_return_null_type_and_timestamp(db):
    db.query(GRAPH)
    columns = "CASE WHEN r:SAW THEN 'SEEN' END AS relationship_type, null AS timestamp"
    edges = read_job_graph(db, query=f"{QUERY}, {columns}").edges
    assert edges.type_names == ("", "SEEN")
    assert np.bincount(edges.type_id).tolist() == [3, 1]
    assert np.isnan(edges.timestamp).tolist() == [True] * 4


def test_dates_and_iso_text_become_epoch_milliseconds(db):
    expected = {
        "date('2026-01-31')": MIDNIGHT,
        "localdatetime('2026-01-31T00:00:01')": MIDNIGHT + 1000,
        "datetime('2026-01-31T01:00:02[Europe/Berlin]')": MIDNIGHT + 2000,
        "'2026-01-31T00:00:03Z'": MIDNIGHT + 3000,
        "'2026-01-31T01:00:04+01:00[Europe/Berlin]'": MIDNIGHT + 4000,
        "'2026-01-31'": MIDNIGHT,
        "12": 12,
        "null": np.nan,
    }
    create_values(db, expected)
    for graph in (read_job_graph(db, "value"), read_job_graph(db, query=VALUE_QUERY + "timestamp")):
        timestamps = graph.edges.timestamp[np.argsort(graph.edges.source)]
        np.testing.assert_array_equal(timestamps, list(expected.values()))


def test_invalid_timestamp_is_refused(db):
    for expression in ("'yesterday'", "[1, 2]", "true", "duration('P1D')"):
        create_values(db, ["1", expression])
        with pytest.raises(InputError, match="'value' of a relationship has the time"):
            read_job_graph(db, "value")
        with pytest.raises(InputError, match="row of the query has the time"):
            read_job_graph(db, query=VALUE_QUERY + "timestamp")


def test_numeric_text_is_accepted_as_weight(db):
    create_values(db, ["'2.5'", "3", "null"])
    assert sorted(read_job_graph(db, relationship_weight_property="value").edges.weight) == [
        1,
        2.5,
        3,
    ]
    assert sorted(read_job_graph(db, query=VALUE_QUERY + "weight").edges.weight) == [1, 2.5, 3]


def test_non_numeric_weight_is_refused(db):
    for expression in ("'heavy'", "[1, 2]", "date('2026-01-31')", "duration('P1D')", "0.0 / 0.0"):
        create_values(db, ["1", expression])
        with pytest.raises(InputError, match="'value' of a relationship has the weight"):
            read_job_graph(db, relationship_weight_property="value")
        with pytest.raises(InputError, match="row of the query has the weight"):
            read_job_graph(db, query=VALUE_QUERY + "weight")


def test_invalid_query_columns_are_refused(db):
    db.query(GRAPH)
    for time_property, query, message in [
        ("timestamp", QUERY, "return the column timestamp"),
        ("created", TYPED_QUERY, "time_property to be 'timestamp'"),
        (None, f"{QUERY}, r.created AS time", "returns 'time'"),
        (None, f"{QUERY}, 1 AS relationship_type", "relationship_type 1, which is not text"),
        (None, f"{QUERY}, source AS timestamp", "has the time"),
    ]:
        with pytest.raises(InputError, match=message):
            read_job_graph(db, time_property, query=query)
