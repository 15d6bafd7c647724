"""Vector indexes get unique names, and unmanaged indexes keep working."""

import pytest

from tdne_ops import TDNEError
from tdne_ops.pipeline.lifecycle import clean_job, rollback_job
from tests.support.graphs import build_karate_graph

SHOW_INDEXES = "SHOW VECTOR INDEXES YIELD name, properties RETURN properties[0], name"


@pytest.fixture(autouse=True)
def karate_graph(db):
    db.load_edges(build_karate_graph())


def test_each_job_gets_indexes_and_existing_ones_keep_their_names(db):
    second_job = {"name": "second", "write_property": "embedding", "features_property": "features"}
    db.query("CREATE INDEX tdne_embedding_Node FOR (n:Node) ON n.age")
    db.publish_run(vector_indexes=True)
    first_names = dict(db.query(SHOW_INDEXES))
    assert db.publish_run(**second_job, vector_indexes=True)["indexes_created"] == 2
    names = dict(db.query(SHOW_INDEXES))
    assert len(names) == 4 and names["tdne_features"] == "tdne_features_Node"
    assert first_names.items() < names.items()
    clean_job(db.build_job(), db.server.connection)
    assert db.publish_run(**second_job, vector_indexes=True, rank=8)["indexes_created"] == 1
    assert dict(db.query(SHOW_INDEXES)) == {key: names[key] for key in ("embedding", "features")}
    assert ("tdne_embedding_Node",) in db.query("SHOW RANGE INDEXES YIELD name")


def test_dimension_mismatch_with_unmanaged_index_is_refused(db):
    db.publish_run(rank=4)
    db.publish_run(rank=8)
    pending_run = db.prepare_run(rank=16)
    db.query("""CREATE VECTOR INDEX user_index FOR (n:Node) ON n.tdne_features OPTIONS
        {indexConfig: {`vector.dimensions`: 8, `vector.similarity_function`: 'cosine'}}""")
    initial_dump = db.dump()
    for action in (
        lambda: db.extract_run(rank=16),
        lambda: db.write_run(pending_run),
        lambda: rollback_job(db.build_job(), db.server.connection),
    ):
        with pytest.raises(
            TDNEError, match="index 'user_index' on 'tdne_features' has 8 dimensions"
        ):
            action()
    assert db.dump() == initial_dump
    assert db.publish_run(rank=8, vector_indexes=True)["indexes_created"] == 1


def test_label_with_backslash_is_embedded_without_index(db, run_cli, caplog):
    db.query(r"MATCH (n:Node) WHERE n.id < 9 SET n:`App\Model`")
    db.query(r"CREATE CONSTRAINT FOR (n:`App\Model`) REQUIRE n.id IS UNIQUE")
    assert run_cli("run")["features_written"] == 34
    assert sorted(name for _, name in db.query(SHOW_INDEXES)) == [
        "tdne_embedding_Node",
        "tdne_features_Node",
    ]
    assert "gets no index" in caplog.text
    db.query(r"MATCH (n:Node {id: 0}) CREATE (n)-[:`A\B`]->(n)")
    with pytest.raises(TDNEError, match="list the other types"):
        db.publish_run()
    assert db.publish_run(relationship_types="LINK")["relationships"] == 78


def test_index_recreated_by_user_under_managed_name_is_kept(db):
    db.publish_run(vector_indexes=True, rank=8)
    db.query("DROP INDEX tdne_features_Node")
    db.query("""CREATE VECTOR INDEX tdne_features_Node FOR (n:Node) ON n.tdne_features OPTIONS
        {indexConfig: {`vector.dimensions`: 8, `vector.similarity_function`: 'euclidean',
                       `vector.hnsw.m`: 32}}""")
    query = "SHOW VECTOR INDEXES YIELD id, name, options ORDER BY name"
    initial_indexes = db.query(query)
    summary = db.publish_run(vector_indexes=True, rank=8, random_state=1)
    assert (summary["indexes_created"], summary["indexes_removed"]) == (0, 0)
    assert db.query(query) == initial_indexes
    assert initial_indexes[1][2]["indexConfig"]["vector.hnsw.m"] == 32
