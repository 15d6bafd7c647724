"""A write changes only managed data, on the nodes that were read, and removes stale results."""

import time

import pytest

from tdne_ops import TDNEError
from tdne_ops.pipeline.lifecycle import clean_job
from tests.support.graphs import build_karate_graph, generate_communities

OTHER_JOB = {"name": "other", "write_property": "role", "features_property": "position"}


def test_write_preserves_unmanaged_data_and_clean_removes_managed_data(db):
    db.drop_constraints()
    db.load_edges(generate_communities().assign(weight=2))
    db.query("MATCH (n:Node) SET n.score = 1, n.vector = [1.0, 2.0]")
    db.query("CREATE VECTOR INDEX user_index FOR (n:Node) ON n.vector")
    initial_dump = db.dump()
    db.publish_run(vector_indexes=True)
    assert db.dump(include_managed=False) == initial_dump
    db.publish_run(**OTHER_JOB, write_relationship_type="MAYBE", vector_indexes=True)
    for name in ("tdne", "other"):
        clean_job(db.build_job(name=name), db.server.connection)
    assert db.dump() == initial_dump


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"write_property": "name"}, "'name' holds data"),
        ({"features_property": "id"}, "reads 'id' as a key"),
        ({"write_relationship_type": "LINK"}, "'LINK' holds relationships"),
        ({"write_relationship_type": "TDNE_REJECTED"}, "'TDNE_REJECTED' holds"),
        ({"name": "other"}, "belongs to the job 'tdne'"),
    ],
)
def test_write_refuses_unmanaged_names(db, settings, message):
    db.load_edges(build_karate_graph())
    db.query("MATCH (n {id: 5}) SET n.name = 'five'")
    db.publish_run()
    initial_dump = db.dump()
    with pytest.raises(TDNEError, match=message):
        db.publish_run(**settings)
    assert db.dump() == initial_dump


def test_user_data_added_under_managed_names_is_preserved(db):
    db.load_edges(build_karate_graph())
    db.publish_run(**OTHER_JOB, write_relationship_type="MAYBE")
    run = db.prepare_run(**OTHER_JOB, write_relationship_type="MAYBE")
    db.query("CREATE (:Note {role: [1.0]})-[:MAYBE]->(:Note)")
    with pytest.raises(TDNEError, match="'role' holds data"):
        db.write_run(run)
    clean_job(db.build_job(name="other"), db.server.connection)
    assert db.query("MATCH (n)-[:MAYBE]->() RETURN n.role") == [([1.0],)]
    assert len(db.read_vectors("role")) == 1


def test_jobs_do_not_change_each_others_results(db):
    db.load_edges(build_karate_graph())
    db.publish_run(top_n=5)
    nodes, relationships, _ = db.dump()
    db.publish_run(**OTHER_JOB, top_n=9)
    db.publish_run(**OTHER_JOB, top_n=3)
    assert len(db.read_links()) == 8
    clean_job(db.build_job(name="other"), db.server.connection)
    assert db.dump()[:2] == (nodes, relationships)


def replace_node(db, key):
    """Delete a node, and create others until one gets its element id."""
    deleted_id = db.query_value(
        "MATCH (n {id: $key}) WITH n, elementId(n) AS id DETACH DELETE n RETURN id", key=key
    )
    create_query = """
        MATCH (hub {id: 33}) UNWIND range(1, 2000) AS i
        CREATE (n:Node {replacement: true})-[:LINK]->(hub) RETURN collect(elementId(n))"""
    for _ in range(100):
        if deleted_id in db.query_value(create_query):
            return
        time.sleep(0.3)
    pytest.fail("the server did not reuse the id")


@pytest.mark.parametrize("identity", ["property", "constraint", "relationship"])
def test_write_skips_node_with_reused_element_id(db, identity):
    db.load_edges(build_karate_graph(), constraint=identity == "constraint")
    run = db.prepare_run(top_k=3, node_id_property="id" if identity == "property" else None)
    replace_node(db, 11)  # a leaf
    summary = db.write_run(run)
    assert not db.query(
        "MATCH (n {replacement: true}) WHERE size(keys(n)) > 1 OR (n)-[:TDNE_PREDICTED]-() RETURN n"
    )
    # Without keys, the leaf's neighbor may have lost its identity relationship too.
    assert summary["nodes_skipped"] in ((1, 2) if identity == "relationship" else (1,))
    assert len(db.read_vectors()) == 34 - summary["nodes_skipped"]
    assert summary["links_skipped"] == 3 * 34 - len(db.read_links()) >= 3


def test_write_is_refused_if_nodes_no_longer_exist(db):
    db.load_edges(build_karate_graph())
    run = db.prepare_run()
    db.query("MATCH (n:Node) SET n.id = n.id + 100")
    with pytest.raises(TDNEError, match="not in the database"):
        db.write_run(run)
    assert not db.read_vectors()


def test_write_removes_stale_results(db):
    db.load_edges(generate_communities())
    db.publish_run(node_labels=["Node"], top_k=2)
    source, target = next(pair for pair in db.read_links() if not {1, 2} & set(pair))
    db.query("MATCH (a {id: $a}), (b {id: $b}) CREATE (a)-[:LINK]->(b)", a=source, b=target)
    db.query("MATCH (n {id: 1}) REMOVE n:Node")
    db.query("MATCH ({id: 2})-[r:LINK]-() DELETE r")
    db.publish_run(node_labels=["Node"], top_k=2)
    assert (
        set(db.read_vectors()) == set(db.read_vectors("tdne_embedding")) == set(range(400)) - {1, 2}
    )
    assert (source, target) not in db.read_links()
    assert not {1, 2} & {key for pair in db.read_links() for key in pair}


def test_results_move_when_output_names_change(db):
    db.load_edges(build_karate_graph())
    db.publish_run(vector_indexes=True)
    links = db.read_links()
    db.publish_run(
        features_property="position", write_relationship_type="MAYBE", vector_indexes=True
    )
    assert (db.read_links(), db.read_links("MAYBE")) == ([], links)
    assert (len(db.read_vectors()), len(db.read_vectors("position"))) == (0, 34)
    index_names = db.query("SHOW VECTOR INDEXES YIELD name ORDER BY name")
    assert index_names == [("tdne_embedding_Node",), ("tdne_position_Node",)]


SPECIAL_NAMES = ["a b", "x`) DETACH DELETE n //", "'\"{$i}", "节点 ü"]


@pytest.mark.parametrize(
    "name",
    [
        "".join(SPECIAL_NAMES),
        *(pytest.param(name, marks=pytest.mark.long) for name in SPECIAL_NAMES),
    ],
)
@pytest.mark.parametrize("constraint", [True, False])
def test_special_characters_in_names_are_escaped(db, name, constraint):
    db.drop_constraints()
    db.load_edges(build_karate_graph(), name, name, name, constraint)
    source_settings = {
        "node_labels": [name],
        "relationship_types": [name],
        "target_relationship_type": name,
    }
    output_settings = {"write_property": f"{name}1", "features_property": f"{name}2", "name": name}
    initial_dump = db.dump()
    for expected_count in (34, 0):
        summary = db.publish_run(
            **source_settings,
            **output_settings,
            write_relationship_type=f"{name}3",
            vector_indexes=True,
        )
        assert summary["features_written"] == expected_count
    assert len(db.read_links(f"{name}3")) == 7
    clean_job(db.build_job(name=name), db.server.connection)
    assert db.dump() == initial_dump


def test_vectors_overwritten_by_user_are_preserved(db):
    db.load_edges(build_karate_graph())
    db.publish_run(**OTHER_JOB, rank=8)
    run = db.prepare_run(**OTHER_JOB, rank=8, random_state=1)
    db.query("MATCH (n:Node) WHERE n.id < 3 SET n.position = [x IN n.position | -x]")
    db.query("MATCH (n:Node {id: 3}) SET n.position = n.position[..4] + [0.5] + n.position[5..]")
    db.query("MATCH (n:Node {id: 4}) SET n.position = 'text'")
    query = "MATCH (n:Node) WHERE n.position IS NOT NULL RETURN n.id, n.position ORDER BY n.id"
    user_values = db.query(query)[:5]
    for action in (lambda: db.write_run(run), lambda: db.publish_run(**OTHER_JOB, force=True)):
        with pytest.raises(TDNEError, match="'position' holds data"):
            action()
    result = clean_job(db.build_job(**OTHER_JOB), db.server.connection)
    assert result.to_dict()["vectors_removed"] == 34 + 29
    assert db.query(query) == user_values
    assert db.query("MATCH (n) UNWIND keys(n) AS k RETURN DISTINCT k ORDER BY k") == [
        ("id",),
        ("position",),
    ]
