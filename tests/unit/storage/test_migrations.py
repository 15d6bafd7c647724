"""Format 1, from the files that release 0.1.1 wrote. Edits add the cases that they lack."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from tdne_ops.config.stages import Stage
from tdne_ops.errors import DamagedRunError
from tdne_ops.graph.keys import hash_keys
from tdne_ops.storage.metadata import (
    DisplayNames,
    EmbedMetadata,
    ExtractMetadata,
    PredictMetadata,
    QualityReport,
    StopMetadata,
    WriteCounts,
    WriteMetadata,
)
from tdne_ops.storage.metrics import RunMetrics
from tdne_ops.storage.migrations import migrate_job_state
from tdne_ops.storage.model_file import load_model_file, save_model_file
from tdne_ops.storage.models import load_warm_start, save_embedding_model
from tdne_ops.storage.publications import Publication, read_publications, write_publication
from tdne_ops.storage.run_store import RunStore
from tdne_ops.storage.snapshot import load_alignment_sample, load_seeds, load_snapshot
from tdne_ops.storage.summary import load_run_metrics, load_run_summary
from tests.support.runs import (
    FORMAT_1_DIRECTORY,
    assert_deep_equal,
    build_embedding_model,
    create_run,
)

JOB_STATE = json.loads((FORMAT_1_DIRECTORY / "database.json").read_text())["job_state"][0]
FIRST_RUN_ID, SECOND_RUN_ID = JOB_STATE["runs"]


@pytest.fixture
def store(tmp_path):
    shutil.copytree(FORMAT_1_DIRECTORY / "tdne-runs", tmp_path / "runs")
    return RunStore(str(tmp_path / "runs"), "job")


@pytest.fixture
def run(store):
    return store.get_run(SECOND_RUN_ID)


def get_part_path(run, table_name):
    return str(run.path / table_name / "part-000000.parquet")


def update_document(run, file_name, **changes):
    run.write_file(file_name, json.dumps(json.loads(run.read_file(file_name)) | changes))


def test_metadata_is_migrated(run):
    run.check_integrity()
    manifest, extract = run.manifest, run.read_metadata(ExtractMetadata)
    assert (manifest.format_version, manifest.database_address, run.job.rank) == (1, None, 8)
    assert manifest.database_id.startswith("7A66229A")
    assert (extract.previous_run_id, extract.has_predecessor) == (FIRST_RUN_ID, True)
    assert (extract.label_sets, extract.type_names) == ([["Node"], ["TdneJob"]], ["LINK"])
    assert extract.projection.relationship_types == ["LINK"]
    assert extract.projection.unique_keys == {"Node": "id"}
    [previous] = extract.history
    assert (previous.run_id, previous.iteration_count) == (FIRST_RUN_ID, 2)
    assert (previous.warm_start, previous.evaluation.held_out_count) == (False, 33)

    summary = load_run_summary(run)
    assert (summary.iteration_count, summary.warm_start, summary.cached) == (1, True, False)
    assert summary.explained_variance == 0.6691880230607116
    assert (summary.confirmed_link_count, summary.previous_link_count) == (0, 12)
    assert (summary.links_changed, summary.vectors_removed) == (7, 0)
    assert summary.seconds == {"extract": 0.788, "embed": 0.026, "predict": 0.787, "write": 2.364}
    assert run.is_written()


def test_optional_files_and_keys_are_migrated(run):
    run.write_file("report.json", '{"verdict": "With care", "doubts": ["Text."], "seconds": 1}')
    run.write_file("captions.json", '{"3": "Alice"}')
    run.write_file("stopped.json", '{"reason": "Text."}')
    update_document(run, "manifest.json", due=5)
    update_document(run, "embed.json", unchanged=True, anchor=None)
    update_document(run, "predict.json", evaluation={"hidden": 0})
    expected_report = QualityReport(status="warning", warnings=["Text."], seconds=1)
    assert run.read_metadata(QualityReport) == expected_report
    assert run.read_metadata(DisplayNames).names == {3: "Alice"}
    assert run.read_metadata(StopMetadata).reason == "Text."
    assert run.manifest.scheduled_at == 5
    assert run.read_metadata(EmbedMetadata).cached and load_warm_start(run) is None
    assert run.read_metadata(PredictMetadata).evaluation.held_out_count == 0


@pytest.mark.parametrize(
    ("file_name", "changes"),
    [
        ("extract.json", {"selection": None}),
        ("extract.json", {"history": [7]}),
        ("embed.json", {"anchor": {"step": []}}),
        ("predict.json", {"evaluation": []}),
        ("manifest.json", {"job": None}),
    ],
)
def test_malformed_document_is_a_damaged_run(run, file_name, changes):
    update_document(run, file_name, **changes)
    with pytest.raises(DamagedRunError, match=file_name):
        run.check_integrity()


def test_node_columns_are_renamed_and_seeds_are_hashes_of_names(run):
    stored, nodes = pq.read_table(get_part_path(run, "nodes")), run.read_table("nodes")
    assert nodes["identity_relationship_id"] == stored["witness"]
    assert nodes["identity_neighbor_id"] == stored["witness_end"]
    assert nodes["label_set_id"] == stored["kind"]
    expected_seeds = hash_keys(pd.Index(stored["name"].to_pylist())).tolist()
    assert load_seeds(run).tolist() == nodes["seed"].to_pylist() == expected_seeds
    assert load_snapshot(run).graph.node_hashes.tolist() == expected_seeds


def test_target_type_flag_becomes_a_type_id(run):
    job = json.loads(run.read_file("manifest.json"))["job"]
    update_document(run, "manifest.json", job=job | {"target_relationship_type": "LINK"})
    path, is_target_type = get_part_path(run, "edges"), np.arange(384) % 3 == 0
    pq.write_table(pq.read_table(path).append_column("wanted", pa.array(is_target_type)), path)
    edges = load_snapshot(run).edges
    assert edges.type_id.dtype == np.int32
    assert edges.match_type("LINK").tolist() == is_target_type.tolist()


def test_alignment_sample_is_migrated(run):
    assert load_alignment_sample(run) is None
    columns = {
        "name": run.read_table("nodes")["name"],
        "features": run.read_table("vectors")["features"],
    }
    (run.path / "stored").mkdir()
    pq.write_table(pa.table(columns)[:9], get_part_path(run, "stored"))
    seeds, feature_vectors = load_alignment_sample(run)
    assert seeds.equals(load_seeds(run)[:9]) and feature_vectors.shape == (9, 8)


def test_warm_start_is_migrated_and_copied_in_the_current_format(run, store):
    state = load_warm_start(run)
    assert (state.target_factor.shape, state.degrees.shape) == ((60, 8), (60, 2))
    assert state.target_factor[0, 0] == 0x3D9D and state.feature_basis[0, 0] == 0x3A20
    assert (state.parameters.total_degree, state.parameters.basis_dimension) == (760, 8)
    assert state.parameters.min_component_norm == 1.2380467370680668

    copy = create_run(store)
    copy.copy_stage(Stage.EMBED, run)
    copy.write_metadata(run.read_metadata(EmbedMetadata))
    assert_deep_equal(load_warm_start(copy), state)


def test_stages_that_run_again_are_read_in_the_current_format(run):
    model = build_embedding_model(node_count=60)
    run.delete_stage(Stage.EMBED)
    run.write_metadata(save_embedding_model(run, model))
    run.write_metadata(WriteMetadata(counts=WriteCounts(links_created=99), dry_run=True))
    run.write_metadata(DisplayNames(names={1: "Bob"}))

    run.check_integrity()
    assert_deep_equal(load_warm_start(run), model.warm_start)
    assert run.read_metadata(DisplayNames).names == {1: "Bob"}
    summary = load_run_summary(run)
    assert (summary.rank, summary.links_created) == (2, 99)  # format 2
    assert (summary.node_count, summary.evaluation.held_out_count) == (60, 34)  # format 1


def test_publication_is_migrated_and_replaced_only_by_its_own_database(run, store):
    database_id = run.manifest.database_id
    run_ids = [FIRST_RUN_ID, SECOND_RUN_ID]
    legacy = Publication(database_address=None, database_id=database_id, run_ids=run_ids)
    assert read_publications(store) == [legacy]
    write_publication(store, Publication(database_address="a", database_id="other", run_ids=[]))
    assert read_publications(store) == [legacy]
    current = Publication(database_address="a", database_id=database_id, run_ids=run_ids[:1])
    write_publication(store, current)
    assert read_publications(store) == [current]


@pytest.mark.parametrize("run_id", [None, "../other", "abc"])
def test_publication_without_a_valid_run_is_skipped(store, run_id):
    (store.path / "published.json").write_text(json.dumps({"format": 1, "run": run_id}))
    assert read_publications(store) == []


def test_job_state_is_migrated(run):
    properties = migrate_job_state(JOB_STATE | {"due": 5})
    assert properties.keys() == JOB_STATE.keys() - {"due", "figures"} | {"scheduled_at", "metrics"}
    assert properties["scheduled_at"] == 5
    expected = load_run_metrics(run).model_copy(update={"alignment_lost": None, "cached": None})
    assert RunMetrics.from_json(properties["metrics"]) == expected

    current = properties | {"format": 2}
    assert migrate_job_state(current) == current


@pytest.mark.parametrize("changes", [{"runs": []}, {"figures": "{}"}, {"figures": "{"}])
def test_job_state_without_a_complete_write_has_no_metrics(changes):
    assert not {"metrics", "figures"} & migrate_job_state(JOB_STATE | changes).keys()


@pytest.mark.parametrize("directed", [True, False])
def test_model_file_is_migrated(tmp_path, directed):
    with np.load(FORMAT_1_DIRECTORY / "model.npz") as archive:
        arrays = dict(archive)
    adjacency = sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]))
    if not directed:
        adjacency = sp.csr_array(adjacency + adjacency.T + sp.eye_array(60))
        header = json.loads(arrays["header"].tobytes()) | {"directed": False}
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        arrays.update(data=adjacency.data, indices=adjacency.indices, indptr=adjacency.indptr)
    np.savez(path := tmp_path / "model.npz", **arrays)

    saved = load_model_file(path)
    model = saved.embedding_model
    assert (saved.parameters.rank, saved.link_model) == (8, None)
    assert saved.snapshot.directed is directed
    assert (saved.snapshot.graph.adjacency != adjacency).nnz == 0
    assert_deep_equal(model.role_vectors, arrays["embedding"])
    assert_deep_equal(model.feature_vectors, arrays["features"])
    assert_deep_equal(model.factors.target, arrays["target"])
    assert_deep_equal(model.factors.step, arrays["step"])
    assert_deep_equal(model.warm_start.feature_basis, arrays["anchor_basis"])

    save_model_file(path, saved)
    assert_deep_equal(load_model_file(path), saved)
