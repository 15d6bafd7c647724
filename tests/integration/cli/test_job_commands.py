"""`tdne run` and `tdne status` on a real server."""

from pathlib import Path

import numpy as np
import pytest

from tdne_ops.cli import main
from tdne_ops.sandbox.server import find_free_port
from tests.support.graphs import build_karate_graph, generate_communities, list_pairs

QUERY = "MATCH (a)-[r:LINK]->(b) {} RETURN a AS source, b AS target"


def test_default_run_writes_vectors_and_one_link_per_ten_edges(db, run_cli):
    db.load_edges(edges := generate_communities())
    db.query("CREATE (:Node {id: -1})")
    result = run_cli("run")
    embedding = db.read_vectors("tdne_embedding")
    features = db.read_vectors()
    links = db.read_links()
    assert set(embedding) == set(features) == set(range(400))
    assert {len(vector) for vector in embedding.values()} == {6}
    assert np.linalg.norm(list(features.values()), axis=1) == pytest.approx(1, abs=1e-5)
    assert len(set(links)) == len(links) == result["links_created"] == len(edges) // 10
    assert not set(links) & set(list_pairs(edges))
    assert np.mean([source // 20 == target // 20 for source, target in links]) > 0.95
    stored_links = db.query(
        "MATCH ()-[r:TDNE_PREDICTED]->() RETURN r.rank, r.job ORDER BY r.score DESC, r.rank"
    )
    assert stored_links == [(rank + 1, "tdne") for rank in range(len(links))]
    assert run_cli("status")["run"] == result["run"]


def test_second_run_replaces_results_of_first(db, run_cli):
    db.load_edges(edges := build_karate_graph())
    Path("club.yaml").write_text("method: paper\nlinks: reconstructed\nn_steps: 6\ntop_n: 40\n")
    result = run_cli("run", "club.yaml", "--rank", "2")
    assert result["precision_at_n"] == len(set(db.read_links()) & set(list_pairs(edges))) / 40
    assert len(db.read_vectors("tdne_embedding")[0]) == 12
    run_cli("run", "--name", "club", "--top-k", "1")
    assert sorted(source for source, _ in db.read_links()) == list(range(34))
    assert (len(db.read_vectors("tdne_embedding")[0]), len(db.read_vectors()[0])) == (6, 128)


# Each case is (flags, environment variables, message).
INPUT_ERRORS = [
    (["--node-labels", "Nodes"], {}, "Unknown label 'Nodes'. Did you mean 'Node'?"),
    (["--relationship-types", "link"], {}, "Did you mean 'LINK'?"),
    (["--relationship-weight-property", "stregth"], {}, "Did you mean 'strength'?"),
    (["--relationship-weight-property", "id"], {}, "None of the relationships read has 'id'"),
    (
        ["--relationship-weight-property", "strength"],
        {},
        "has the weight 'high', which is not a finite",
    ),
    (["--topk", "3"], {}, "Did you mean --top-k?"),
    (["--rank", "-3"], {}, "rank cannot be"),
    (["missing.yaml"], {}, "Cannot read the job file"),
    (["--node-labels", "Lonely"], {}, "matches no relationships"),
    (["--query", QUERY.format("WHERE false")], {}, "matches no relationships"),
    (["--query", QUERY.format("SET a.x = 1")], {}, "The query writes"),
    (["--query", QUERY.format("WHERE")], {}, "cannot plan the query"),
    (["--query", "MATCH (a)-[:LINK]->(b) RETURN a, b"], {}, "returns no source"),
    (["--query", QUERY.format("WITH a.id AS a, b")], {}, "are not nodes"),
    (["--query", QUERY.format("WITH 1 AS a, b")], {}, "are not nodes"),
    (["--query", QUERY.format("") + ", r.strength AS weight"], {}, "has the weight 'high'"),
    (["--runs-path", "/dev/null/runs"], {}, "Change runs_path"),
    ([], {"NEO4J_PASSWORD": "not-the-password"}, "refused the login of 'neo4j'"),
    ([], {"NEO4J_DATABASE": "absent"}, "no database 'absent'"),
    ([], {"NEO4J_URI": ""}, "NEO4J_URI is not set"),
    ([], {"NEO4J_URI": "127.0.0.1:7687"}, "not a Neo4j address"),
    ([], {"NEO4J_URI": "bolt://neo4j:not-the-password@127.0.0.1"}, "contains credentials"),
    (
        [],
        {"NEO4J_URI": "bolt://127.0.0.1:{open}?password=not-the-password"},
        "contains credentials",
    ),
    ([], {"NEO4J_URI": "bolt://127.0.0.1:{open}?p=not-the-password"}, "not a Neo4j address"),
    ([], {"NEO4J_URI": "bolt://127.0.0.1:not-the-password"}, "not a Neo4j address"),
]
TRANSIENT_ERRORS = [
    ([], {"NEO4J_URI": "bolt+s://127.0.0.1:{open}"}, "TLS"),
    ([], {"NEO4J_URI": "bolt://127.0.0.1:{closed}"}, "Cannot reach Neo4j"),
    ([], {"NEO4J_URI": "neo4j://127.0.0.1:{closed}"}, "Cannot reach Neo4j"),
    ([], {"NEO4J_URI": "neo4j://127.0.0.1:{closed}?p=not-the-password"}, "Cannot reach Neo4j"),
]


def test_error_prints_one_line_and_keeps_results(db, capsys, monkeypatch, subtests):
    db.load_edges(build_karate_graph())
    db.query("MATCH ()-[r]->() WITH r LIMIT 1 SET r.strength = 'high' CREATE (:Lonely)")
    db.publish_run()
    initial_dump = db.dump()
    cases = [(2, *case) for case in INPUT_ERRORS] + [(1, *case) for case in TRANSIENT_ERRORS]
    for expected_exit_code, flags, environment, message in cases:
        with subtests.test(message), monkeypatch.context() as patch:
            for key, value in environment.items():
                patch.setenv(key, value.format(closed=find_free_port(), open=db.server.port))
            exit_code = main(["run", *flags])
            output, error = capsys.readouterr()
            assert exit_code == expected_exit_code
            assert message in error
            assert (output, error.count("\n")) == ("", 1)
            assert "not-the-password" not in error
            assert db.dump() == initial_dump


def test_empty_database_is_rejected(db, capsys):
    assert main(["run"]) == 2
    assert "no relationships" in capsys.readouterr().err
    assert db.query_value("MATCH (n) RETURN count(n)") == 0


def test_password_is_absent_from_output_and_run_directory(db, capsys, caplog):
    db.load_edges(build_karate_graph())
    caplog.set_level("DEBUG", "neo4j")
    assert main(["run"]) == 0
    files = [path.read_bytes() for path in Path("tdne-runs").rglob("*") if path.is_file()]
    output = "".join([*capsys.readouterr(), caplog.text]).encode()
    assert len(files) > 5
    assert b"RUN" in output  # the driver's debug log was captured
    password = db.server.connection.password.encode()
    assert not any(password in content for content in [*files, output])
