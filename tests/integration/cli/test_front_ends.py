"""load, init, estimate and export, `tdne_ops.run`, and the equivalence of the graph sources."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdne_ops
from tdne_ops import resources
from tdne_ops.cli import main
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.snapshot import read_snapshot
from tdne_ops.neo4j.read.snapshot import read_graph
from tdne_ops.pipeline.node_seeds import assign_seeds, build_seeded_snapshot
from tdne_ops.pipeline.projection import resolve_job_projection
from tests.support.graphs import build_karate_graph, generate_communities, list_pairs


def test_load_keeps_keys_as_text_and_is_idempotent(db):
    Path("edges.csv").write_text(
        ":START_ID,:END_ID,:TYPE,weight\n007,7,A,1\n007,7,A,2\nNA,7,B b,4\n"
    )
    for _ in range(2):
        assert main(["load", "edges.csv", "--label", "My `label"]) == 0
    rows = db.query("MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id, r.weight ORDER BY a.id")
    assert rows == [("007", "A", "7", 3), ("NA", "B b", "7", 4)]


def test_load_keeps_rows_with_empty_type(db, run_cli):
    Path("edges.csv").write_text("source,target,type\na,b,\nb,c,LINK\nc,d,KNOWS\n")
    assert run_cli("load", "edges.csv")["relationships_created"] == 3
    rows = db.query("MATCH (a)-[r]->() RETURN a.id, type(r) ORDER BY a.id")
    assert rows == [("a", "LINK"), ("b", "LINK"), ("c", "KNOWS")]


def test_load_adds_labels_and_isolated_nodes_but_no_mirrored_rows(db, run_cli):
    Path("edges.csv").write_text(
        "source,target,Type,relationship_type\na,b,Undirected,KNOWS\nb,c,Directed,LIKES\n"
    )
    Path("nodes.csv").write_text("node,label\na,Person:Actor\nd,Film\n")
    for expected_created_count in (2, 0):
        result = run_cli("load", "edges.csv", "--nodes", "nodes.csv")
        assert result == {
            "nodes": 4,
            "relationships": 2,
            "relationships_created": expected_created_count,
        }
    node_rows = db.query("MATCH (n) RETURN n.id, labels(n) ORDER BY n.id")
    assert [(key, sorted(labels)) for key, labels in node_rows] == [
        ("a", ["Actor", "Node", "Person"]),
        ("b", ["Node"]),
        ("c", ["Node"]),
        ("d", ["Film", "Node"]),
    ]
    rows = db.query("MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id ORDER BY a.id")
    assert rows == [("a", "KNOWS", "b"), ("b", "LIKES", "c")]


def test_load_warns_of_labels_and_timestamps_that_it_omits(db, run_cli, caplog):
    db.query("CREATE (:Node {id: 'a'})")
    Path("edges.csv").write_text("source,target,timestamp\na,b,2026-01-31\n")
    Path("nodes.csv").write_text("node,label\na,Person\nb,Film\n")
    run_cli("load", "edges.csv", "--nodes", "nodes.csv")
    assert "exist already, and keep their labels: 1" in caplog.text
    assert "timestamp is not loaded" in caplog.text


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("1,2\n3,\n", ["--label", "New"], "Line 2 has no target"),
        ("1,2\n", [], "keys of another type"),
        ("1,2\n", ["--label", "New", "--type", "TDNE_PREDICTED"], "reserved for predictions"),
    ],
)
def test_invalid_load_changes_nothing(db, capsys, content, flags, message):
    db.load_edges(build_karate_graph())
    initial_dump = db.dump()
    Path("edges.csv").write_text(content)
    assert main(["load", "edges.csv", *flags]) == 2
    assert message in capsys.readouterr().err
    assert db.dump() == initial_dump


def test_init_generates_runnable_job_and_does_not_overwrite(db):
    db.load_edges(build_karate_graph().assign(weight=2), 'no: "x" #', "yes")
    db.load_edges(build_karate_graph(), "Other", "1e5", constraint=False)
    assert main(["init", "job.yaml"]) == 0
    template = Path("job.yaml").read_text()
    assert tdne_ops.Job.load("job.yaml", {}).relationship_types == ["1e5", "yes"]
    assert main(["init", "job.yaml"]) == 2
    assert Path("job.yaml").read_text() == template
    prefixes = ("node_labels:", "  - ", "relationship_weight", "node_id_", "target_", "top_")
    lines = [line[2:] if line[2:].startswith(prefixes) else line for line in template.splitlines()]
    Path("job.yaml").write_text("\n".join(lines))
    assert main(["run", "job.yaml", "--no-vector-indexes"]) == 0
    assert len(db.read_links()) == 34 * 5


def test_run_over_memory_limit_is_rejected_with_estimate_note(db, run_cli, capsys, monkeypatch):
    db.load_edges(edges := generate_communities())
    baseline_bytes = resources.MEMORY_COSTS.interpreter_bytes / resources.SUGGESTED_MEMORY_FRACTION
    monkeypatch.setattr(resources, "get_memory_limit", lambda: int(baseline_bytes + 2e6))
    flags = ["--rank", "1024", "--n-steps", "32", "--links", "reconstructed"]
    estimate = run_cli("estimate", *flags)
    assert (estimate["nodes"], estimate["relationships"]) == (400, len(edges))
    assert not estimate["fits_in_memory"]
    assert main(["run", *flags]) == 2
    assert estimate["note"] in capsys.readouterr().err
    assert not db.read_vectors()


def test_export_writes_published_run(db):
    db.load_edges(build_karate_graph())
    db.publish_run(top_n=5)
    db.publish_run(top_n=9)
    assert main(["rollback"]) == 0
    for table in ("vectors", "links"):
        assert main(["export", table, "-o", f"{table}.parquet"]) == 0
    links = pd.read_parquet("links.parquet")
    assert len(links) == 5
    assert list_pairs(links) == [(str(source), str(target)) for source, target in db.read_links()]
    vectors = pd.read_parquet("vectors.parquet")
    stored_vectors = db.read_vectors()
    expected_vectors = [stored_vectors[int(key)] for key in vectors["node"]]
    np.testing.assert_array_equal(vectors.filter(like="feature_"), expected_vectors)
    assert list(vectors)[:3] == ["node", "labels", "source_1"]
    link_columns = ["source", "target", "score", "probability", "rank", "reason", "via"]
    assert list(links) == [*link_columns, "source_labels", "target_labels"]
    assert {*vectors["labels"], *links["source_labels"], *links["target_labels"]} == {"Node"}


def test_job_on_external_driver_reuses_fit_of_unchanged_graph(db):
    db.load_edges(build_karate_graph())
    with db.server.connection.open_driver() as driver:

        def run_job(**settings):
            return tdne_ops.run(driver, database="neo4j", vector_indexes=False, **settings)

        assert not run_job(top_n=3)["cached"]
        for top_n in (3, 4):
            assert run_job(top_n=top_n)["cached"]
            assert len(db.read_links()) == top_n
        assert not run_job(random_state=1)["cached"]
        db.query(
            "MATCH ({id: 0})-[r:LINK]->(b {id: 1}), (a {id: 9}) DELETE r CREATE (a)-[:LINK]->(b)"
        )
        assert not run_job(random_state=1)["cached"]
        with pytest.raises(tdne_ops.TDNEError, match="Did you mean 'top_k'"):
            run_job(topk=1)
        driver.verify_connectivity()


def list_labels_and_edges(snapshot, keys):
    """Return the labels by key, and the sorted (source, target, type, timestamp) rows."""
    nodes, edges = snapshot.nodes, snapshot.edges
    labels = [sorted(nodes.label_sets[label_set_id]) for label_set_id in nodes.label_set_ids]
    keys = np.asarray(keys, object)
    types = [edges.type_names[type_id] for type_id in edges.type_id]
    timestamps = [None if np.isnan(timestamp) else timestamp for timestamp in edges.timestamp]
    rows = zip(keys[edges.source], keys[edges.target], types, timestamps, strict=True)
    return dict(zip(keys, labels, strict=True)), sorted(rows)


def test_file_python_and_neo4j_give_equal_snapshots(db):
    Path("edges.csv").write_text(
        "source,target,relationship_type,timestamp\n"
        "ann,bob,KNOWS,2026-01-31\n"
        "ann,up,WATCHED,2026-02-01T01:00:00.250+01:00\n"
        "bob,up,WATCHED,\n"
    )
    Path("nodes.csv").write_text("node,label\nann,Person:Actor\nbob,Person\nup,\n")
    db.query("""
        CREATE (ann:Person:Actor {id: 'ann'}), (bob:Person {id: 'bob'}), (up {id: 'up'}),
            (ann)-[:KNOWS {timestamp: date('2026-01-31')}]->(bob),
            (ann)-[:WATCHED {timestamp: datetime('2026-02-01T01:00:00.250+01:00')}]->(up),
            (bob)-[:WATCHED]->(up)""")
    expected = (
        {"ann": ["Actor", "Person"], "bob": ["Person"], "up": []},
        [
            ("ann", "bob", "KNOWS", 1_769_817_600_000),
            ("ann", "up", "WATCHED", 1_769_904_000_250),
            ("bob", "up", "WATCHED", None),
        ],
    )

    snapshot = read_snapshot("edges.csv", ReadOptions(), nodes_path="nodes.csv")
    assert list_labels_and_edges(snapshot, snapshot.nodes.keys) == expected

    labels = [["Person", "Actor"], "Person", None]
    nodes = pd.DataFrame({"node": ["ann", "bob", "up"], "label": labels})
    snapshot = build_snapshot(pd.read_csv("edges.csv"), True, nodes)
    assert list_labels_and_edges(snapshot, snapshot.nodes.keys) == expected

    job = db.build_job(node_id_property="id")
    projection = resolve_job_projection(db.database, job, "timestamp")
    graph = read_graph(db.database, job.source, projection, "timestamp")
    graph = assign_seeds(db.database, graph, previous_run=None)
    keys = graph.nodes.get_keys(range(len(graph.nodes)))
    assert list_labels_and_edges(build_seeded_snapshot(graph, True), keys) == expected
