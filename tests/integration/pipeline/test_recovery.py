"""A job recovers from a deleted state node, damaged run directories and wrong clocks."""

import shutil
import time
from pathlib import Path

import pytest

from tdne_ops import TDNEError
from tdne_ops.cli import main
from tdne_ops.pipeline.lifecycle import clean_job, rollback_job
from tdne_ops.pipeline.stages.embed import run_embed
from tdne_ops.pipeline.stages.extract import SchedulerContext, run_extract
from tdne_ops.pipeline.stages.predict import run_predict
from tdne_ops.storage.metadata import ExtractMetadata
from tests.support.graphs import build_karate_graph

# A common maintenance query, which also deletes the TdneJob node.
DELETE_ISOLATED_NODES = "MATCH (n) WHERE NOT (n)--() DELETE n"
CUSTOM_NAMES = {
    "name": "custom",
    "write_property": "role",
    "features_property": "position",
    "write_relationship_type": "MAYBE",
}
MILLISECONDS_PER_DAY = 86_400_000


@pytest.fixture(autouse=True)
def karate_graph(db):
    db.load_edges(build_karate_graph())


def dump_graph(db):
    """Return the nodes and the relationships, without the indexes."""
    dump = db.dump()
    return dump.nodes, dump.relationships


@pytest.mark.parametrize("directory", [pytest.param("kept", marks=pytest.mark.long), "deleted"])
@pytest.mark.parametrize("settings", [{"top_n": 5}, {"top_n": 0}, CUSTOM_NAMES])
def test_run_and_clean_recover_deleted_state_node(db, settings, directory):
    def delete_state():
        db.query(DELETE_ISOLATED_NODES)
        assert db.query_value("MATCH (j:TdneJob) RETURN count(j)") == 0
        if directory == "deleted":
            shutil.rmtree("tdne-runs")

    before = dump_graph(db)
    db.publish_run(**settings)
    delete_state()
    summary = db.publish_run(**settings)
    assert (summary["relationships"], summary["aligned"]) == (78, True)
    assert summary["features_written"] == summary["links_created"] == 0
    delete_state()
    clean_job(db.build_job(**settings), db.server.connection)
    assert dump_graph(db) == before


def test_status_rollback_and_clean_recover_by_name_alone(db, run_cli):
    before = dump_graph(db)
    first_run_id, second_run_id = (
        db.publish_run(**CUSTOM_NAMES, top_n=top_n)["run"] for top_n in (3, 9)
    )
    db.query(DELETE_ISOLATED_NODES)
    assert run_cli("status", "--name", "custom")["run"] == second_run_id
    assert run_cli("rollback", "--name", "custom")["run"] == first_run_id
    assert len(db.read_links("MAYBE")) == 3
    db.query(DELETE_ISOLATED_NODES)
    run_cli("clean", "--name", "custom")
    assert dump_graph(db) == before


@pytest.mark.parametrize("relationship_type", ["MAYBE", "TDNE_PREDICTED"])
def test_two_jobs_recover_without_reading_or_claiming_each_others_results(db, relationship_type):
    other_settings = CUSTOM_NAMES | {"write_relationship_type": relationship_type}
    db.publish_run()
    db.publish_run(**other_settings)
    before = db.dump().relationships
    db.query(DELETE_ISOLATED_NODES)
    with pytest.raises(TDNEError, match="holds data"):
        db.publish_run(name="third")
    assert (
        db.publish_run()["relationships"] == db.publish_run(**other_settings)["relationships"] == 78
    )
    assert db.dump().relationships == before


@pytest.mark.parametrize(
    ("settings", "user_query"),
    [
        ({}, "CREATE (:Note {tdne_features: 'text'})"),
        ({}, "CREATE (:Note {tdne_embedding: [1.0, 2.0]})"),
        ({}, "CREATE (:Note)-[:TDNE_PREDICTED]->(:Note)"),
        (CUSTOM_NAMES, "MATCH (n {id: 0}) SET n.position = [x IN n.position | -x]"),
    ],
)
def test_recovery_still_rejects_unmanaged_data(db, settings, user_query):
    db.publish_run(**settings)
    db.query(DELETE_ISOLATED_NODES)
    db.query(user_query)
    before = db.dump()
    with pytest.raises(TDNEError, match=r"that (this job did not write|no job wrote)"):
        db.publish_run(**settings, force=True)
    assert db.dump() == before


def test_cleaned_job_does_not_claim_unmanaged_vectors(db):
    db.publish_run()
    clean_job(db.build_job(), db.server.connection)
    db.query("CREATE CONSTRAINT tdne_job_name FOR (j:TdneJob) REQUIRE j.name IS UNIQUE")
    db.query("MATCH (n:Node) SET n.tdne_embedding = [1.0, 0.0]")
    with pytest.raises(TDNEError, match="holds data"):
        db.publish_run()


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


CORRUPTIONS = [
    *((truncate_file, f"{name}.json") for name in ("manifest", "extract", "embed", "predict")),
    *(
        (truncate_file, f"{name}/part-000000.parquet")
        for name in ("nodes", "edges", "warm_start", "links")
    ),
    (flip_byte, "vectors/part-000000.parquet"),
    (Path.unlink, "factors/part-000000.parquet"),
    (lambda path: path.write_text("{}"), "manifest.json"),
]


def test_damaged_run_directory_is_treated_as_missing(db, subtests):
    summary = db.publish_run()
    for corrupt_file, file_name in CORRUPTIONS:
        with subtests.test(file_name):
            corrupt_file(Path(summary["path"], file_name))
            run = db.prepare_run()
            summary = db.write_run(run)
            assert (summary["cached"], summary["aligned"]) == (False, True)
            assert summary["features_written"] == summary["links_created"] == 0


def test_damage_to_unneeded_files_does_not_prevent_cache_hit(db, run_cli):
    old_directory, _ = (Path(db.publish_run(top_n=top_n)["path"]) for top_n in (3, 4))
    current_directory = Path(db.run_job(top_n=5)["path"])
    for path in (old_directory / "manifest.json", *old_directory.parent.glob("published*.json")):
        path.write_text("")
    truncate_file(current_directory / "report.html")
    assert Path(run_cli("report")["path"]).read_text().endswith("</html>")
    assert db.publish_run(top_n=5)["cached"]
    assert run_cli("export", "links", "-o", "links.csv")["row_count"] == 5


def test_export_without_publication_file_returns_no_unpublished_run(db, run_cli, monkeypatch):
    published_run_id = db.publish_run(top_n=5)["run"]
    db.publish_run(top_n=3, dry_run=True)
    truncate_file(*Path("tdne-runs/tdne").glob("published*.json"))
    assert run_cli("export", "links", "-o", "links.csv")["run"] == published_run_id
    monkeypatch.delenv("NEO4J_URI")
    assert main(["export", "links"]) == 2


def test_export_and_report_ignore_malformed_uri(db, run_cli, monkeypatch, caplog, subtests):
    published_run_id = db.publish_run()["run"]
    for uri in ("not a uri", "neo4j://127.0.0.1:port", "neo4j://user:secret@127.0.0.1"):
        with subtests.test(uri):
            caplog.clear()
            monkeypatch.setenv("NEO4J_URI", uri)
            assert run_cli("export", "links", "-o", "links.csv")["run"] == published_run_id
            assert run_cli("report")["run"] == published_run_id
            assert caplog.text.count("NEO4J_URI is ignored") == 2
            assert "secret" not in caplog.text


def test_orphaned_predictions_among_other_relationships_are_not_read(db):
    db.publish_run(**CUSTOM_NAMES)
    db.query("MATCH (a:Node {id: 0}), (b:Node {id: 9}) CREATE (a)-[:MAYBE]->(b)")
    db.query(DELETE_ISOLATED_NODES)
    with pytest.raises(TDNEError, match="'MAYBE' mostly holds predictions"):
        db.extract_run()
    assert (
        db.extract_run(relationship_types="LINK").read_metadata(ExtractMetadata).relationship_count
        == 78
    )


def test_damaged_run_is_never_published(db):
    first_directory = db.publish_run(top_n=3)["path"]
    db.publish_run(top_n=5)
    pending_run = db.prepare_run(top_n=9, rank=4)
    before = db.dump()
    for directory in (first_directory, pending_run.path):
        flip_byte(Path(directory, "vectors", "part-000000.parquet"))
    with pytest.raises(TDNEError, match="damaged vectors"):
        rollback_job(db.build_job(), db.server.connection)
    with pytest.raises(TDNEError, match="damaged vectors"):
        db.write_run(pending_run)
    assert db.dump() == before


def test_future_timestamps_do_not_block_a_run(db):
    db.publish_run(top_n=3)
    stale_run = db.prepare_run(top_n=4)
    metadata = stale_run.read_metadata(ExtractMetadata)
    future_read_at = metadata.read_at + MILLISECONDS_PER_DAY
    stale_run.write_metadata(metadata.model_copy(update={"read_at": future_read_at}))
    db.query(
        """MATCH (job:TdneJob) WITH job, timestamp() + $offset AS future
        SET job.read_at = future, job.scheduled_at = future, job.expires = future,
            job.owner = 'killed'""",
        offset=MILLISECONDS_PER_DAY,
    )
    context = SchedulerContext("dag", int(1000 * time.time()))
    run = run_extract(db.build_job(top_n=5), db.server.connection, context=context)
    run_embed(run)
    run_predict(run)
    db.write_run(run)
    assert db.query_value("MATCH (job:TdneJob) RETURN job.scheduled_at") == context.scheduled_at
    with pytest.raises(TDNEError, match="read the graph before"):
        db.write_run(stale_run)
    assert len(db.read_links()) == 5


def test_write_to_a_different_database_is_rejected(db):
    run = db.prepare_run()
    run.write_metadata(run.manifest.model_copy(update={"database_id": "other"}))
    with pytest.raises(TDNEError, match="read a different database"):
        db.write_run(run.store.get_run(run.id))
    assert not db.read_vectors()
