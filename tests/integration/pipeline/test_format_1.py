"""The data of release 0.1.1 remains usable. `fixtures/format_1/generate.py` wrote the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNE
from tdne_ops.cli import main
from tdne_ops.config.stages import Stage
from tdne_ops.pipeline.stages.embed import run_embed
from tdne_ops.pipeline.stages.predict import run_predict
from tdne_ops.pipeline.stages.report import run_report
from tdne_ops.storage.run_store import RunStore
from tdne_ops.storage.summary import load_run_summary
from tdne_ops.storage.tables import decode_matrix
from tests.support.graphs import build_edge_frame, list_pairs
from tests.support.runs import FORMAT_1_DIRECTORY

DATABASE_DUMP = json.loads((FORMAT_1_DIRECTORY / "database.json").read_text())
JOB_STATE = DATABASE_DUMP["job_state"][0]
FIRST_RUN_ID, SECOND_RUN_ID = JOB_STATE["runs"]
STORED_FEATURES = np.array([node["position"] for node in DATABASE_DUMP["nodes"]])


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A copy of the fixture files, in the working directory."""
    shutil.copytree(FORMAT_1_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return RunStore("tdne-runs", "job")


@pytest.fixture
def restored_db(db, store):
    """The database as release 0.1.1 left it."""
    db.load_edges(build_edge_frame(DATABASE_DUMP["edges"]))
    db.query(
        "UNWIND $nodes AS row MATCH (n:Node {id: row.id}) SET n = row", nodes=DATABASE_DUMP["nodes"]
    )
    db.query(
        """UNWIND $links AS row MATCH (a:Node {id: row.source}), (b:Node {id: row.target})
        CREATE (a)-[r:TDNE_PREDICTED]->(b) SET r = row.properties""",
        links=DATABASE_DUMP["links"][-1],
    )
    db.query("CREATE (j:TdneJob) SET j = $state", state=JOB_STATE)
    return db


def get_link_pairs(run_index):
    return [(link["source"], link["target"]) for link in DATABASE_DUMP["links"][run_index]]


def test_saved_model_loads_predicts_and_warm_starts(tmp_path):
    model = TDNE.load(FORMAT_1_DIRECTORY / "model.npz")
    expected = pd.read_parquet(FORMAT_1_DIRECTORY / "model_vectors.parquet")
    pd.testing.assert_frame_equal(model.to_frame(), expected, check_exact=True)
    assert (model.rank, [len(factor) for factor in model.factors_.factors]) == (8, [60, 60, 3])
    edges = build_edge_frame(DATABASE_DUMP["edges"])
    links = model.predict_links(top_n=9)
    assert len(set(list_pairs(links)) - set(list_pairs(edges))) == 9

    model.save(tmp_path / "model.npz")
    reloaded = TDNE.load(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(reloaded.to_frame(), expected, check_exact=True)
    pd.testing.assert_frame_equal(reloaded.predict_links(top_n=9), links, check_exact=True)

    refitted = TDNE(rank=8).fit(edges[1:], previous=model)
    assert refitted.n_iter_ == 1 < model.n_iter_
    assert np.sum(refitted.features_ * model.features_, axis=1).min() > 0.98


def test_run_directories_export_and_report_without_database(store, run_cli):
    for flags, run_index in ([], 1), (["--run", FIRST_RUN_ID], 0):
        run_cli("export", "links", "job.yaml", "-o", "links.parquet", *flags)
        links = pd.read_parquet("links.parquet").astype({"source": int, "target": int})
        assert list_pairs(links) == get_link_pairs(run_index)
        expected = [link["properties"]["probability"] for link in DATABASE_DUMP["links"][run_index]]
        assert links["probability"].tolist() == expected
    result = run_cli("export", "vectors", "job.yaml", "-o", "vectors.parquet")
    assert result["run"] == SECOND_RUN_ID
    vectors = pd.read_parquet("vectors.parquet").astype({"node": int}).sort_values("node")
    assert np.sum(vectors.filter(like="feature_") * STORED_FEATURES, axis=1).min() >= 0.99
    page = Path(run_cli("report", "job.yaml")["path"]).read_text()
    assert SECOND_RUN_ID in page and "The top 12 of 12 links" in page and ">+4<" in page


def test_interrupted_run_is_retried_and_written_after_the_upgrade(restored_db, store):
    run = store.get_run(SECOND_RUN_ID)
    # The fixture's run read another server, and a write checks the database id.
    manifest = json.loads(run.read_file("manifest.json"))
    database_id = restored_db.database.fetch_info().id
    run.write_file("manifest.json", json.dumps(manifest | {"database": database_id}))
    restored_db.query("MATCH ()-[r:TDNE_PREDICTED]->() DELETE r")

    # An approval that waited through the upgrade: only write and report run.
    run.delete_stage(Stage.WRITE)
    assert restored_db.write_run(run)["links_created"] == 12
    assert restored_db.read_links() == get_link_pairs(1)

    # A retry: embed and predict write format 2 beside the format 1 files of extract.
    old_features = decode_matrix(run.read_table("vectors")["features"])
    run_embed(run)
    run_predict(run)
    restored_db.write_run(run)
    run_report(run)
    run.check_integrity()
    summary = load_run_summary(run)
    assert summary.warm_start and summary.features_written == 0 and run.has_report()
    assert summary.link_count == len(restored_db.read_links()) == 12
    new_features = decode_matrix(run.read_table("vectors")["features"])
    np.testing.assert_allclose(new_features, old_features, atol=1e-3)


@pytest.mark.parametrize("has_state_node", [True, False])
def test_published_job_rolls_back_and_cleans(restored_db, run_cli, has_state_node):
    if not has_state_node:
        restored_db.query("MATCH (j:TdneJob) DELETE j")
    status = run_cli("status", "job.yaml")
    assert (status["run"], status["relationships"], status["links"]) == (SECOND_RUN_ID, 384, 12)
    assert status["evaluation"]["held_out_count"] == 34
    assert run_cli("rollback", "job.yaml")["run"] == FIRST_RUN_ID
    assert restored_db.read_links() == get_link_pairs(0) != get_link_pairs(1)
    assert run_cli("export", "links", "job.yaml", "-o", "links.csv")["run"] == FIRST_RUN_ID
    assert run_cli("clean", "job.yaml")["vectors_removed"] == 120
    assert restored_db.query("MATCH (n) RETURN DISTINCT keys(n)") == [(["id"],)]


def test_next_run_warm_starts_and_migrates_the_database(restored_db, run_cli, capsys):
    summary = run_cli("run", "job.yaml")
    assert summary["warm_start"] and summary["aligned"] and summary["features_written"] == 0
    assert (summary["confirmed_link_count"], summary["previous_link_count"]) == (0, 12)
    state = restored_db.query_value("MATCH (j:TdneJob) RETURN properties(j)")
    assert state["format"] == 2
    assert state.keys() == JOB_STATE.keys() - {"due", "figures"} | {"scheduled_at", "metrics"}
    restored_db.query("MATCH (n {id: 0}) SET n.position = [x IN n.position | -x]")
    assert main(["run", "job.yaml"]) == 2
    assert "'position' holds data" in capsys.readouterr().err
