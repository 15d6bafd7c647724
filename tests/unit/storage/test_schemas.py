"""Golden test: the names that format 2 writes. A failure means that the format has changed."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from tdne_ops.config.job import Job
from tdne_ops.storage import schemas
from tdne_ops.storage.base import StoredModel, configure_keys
from tdne_ops.storage.metadata import (
    DisplayNames,
    QualityReport,
    StopMetadata,
    WriteCounts,
    WriteMetadata,
)
from tdne_ops.storage.model_file import SavedModel, save_model_file
from tdne_ops.storage.model_metadata import ModelParameters
from tdne_ops.storage.publications import Publication, write_publication
from tdne_ops.storage.snapshot import load_snapshot, save_alignment_sample
from tdne_ops.storage.summary import RunSummary
from tests.support.runs import build_embedding_model, build_link_model, generate_matrix

METRICS_KEYS = """run nodes relationships rank iterations explained_variance aligned alignment_lost
    warm_start cached links evaluation note precision_at_n confirmed_link_count previous_link_count
    seconds"""
COUNT_KEYS = """embedding_written embedding_unchanged features_written features_unchanged
    vectors_removed links_created links_changed links_removed links_unchanged indexes_created
    indexes_removed nodes_skipped links_skipped"""
WARM_START_KEYS = """step_factor explained_variance total_degree min_component_norm method n_steps
    random_state rank basis_dimension directed"""
EMBEDDING_MODEL_KEYS = "method step_factor explained_variance iterations warm_start_parameters"
LINK_MODEL_ARRAYS = """header ranker.feature_scale ranker.hidden_weights ranker.hidden_biases
    ranker.output_weights ranker.output_bias calibrator.knots calibrator.coefficients
    calibrator.score_shifts"""
RUN_FILES = {
    "manifest.json": "format database_id database_address dag_id scheduled_at job",
    "extract.json": """format nodes relationships label_sets type_names projection previous_run_id
        has_predecessor read_at observed_read_at fingerprint history seconds""",
    "embed.json": f"""format {EMBEDDING_MODEL_KEYS} rank warm_start aligned alignment_lost cached
        seconds""",
    "predict.json": """format links evaluation note precision_at_n confirmed_link_count
        previous_link_count cached seconds""",
    "write.json": "format counts dry_run seconds",
    "report.json": "format status warnings seconds",
    "stopped.json": "format reason",
    "display_names.json": "format names",
    "link_model.npz": LINK_MODEL_ARRAYS,
    "nodes/part-000000.parquet": """id element_id key identity_relationship_id identity_neighbor_id
        label_set_id name seed""",
    "edges/part-000000.parquet": "source target weight type_id timestamp",
    "rejected/part-000000.parquet": "source target",
    "alignment_sample/part-000000.parquet": "seed features",
    "vectors/part-000000.parquet": "embedding features",
    "factors/part-000000.parquet": "source target",
    "warm_start/part-000000.parquet": "target_factor feature_basis degrees",
    "links/part-000000.parquet": "source target score probability rank reason via",
}


def read_names(path):
    if path.suffix == ".json":
        return set(json.loads(path.read_text()))
    if path.suffix == ".npz":
        with np.load(str(path)) as archive:
            return set(archive.files)
    return set(pq.read_schema(str(path)).names)


def assert_names(actual, expected):
    assert set(actual) == set(expected.split())


def test_run_directory_has_the_names_of_format_2(run):
    save_alignment_sample(run, np.zeros(2, np.uint64), generate_matrix(2, 4))
    run.write_metadata(WriteMetadata(counts=WriteCounts(), dry_run=False))
    run.write_metadata(QualityReport(status="passed"))
    run.write_metadata(StopMetadata(reason=""))
    run.write_metadata(DisplayNames(names={}))

    files = [path for path in run.path.rglob("*") if path.is_file()]
    actual = {path.relative_to(run.path).as_posix(): read_names(path) for path in files}
    assert actual == {name: set(names.split()) for name, names in RUN_FILES.items()}

    manifest, extract, embed, predict, write = (
        json.loads(run.read_file(f"{name}.json"))
        for name in ("manifest", "extract", "embed", "predict", "write")
    )
    assert manifest["format"] == extract["format"] == 2
    assert manifest["job"].keys() == Job.model_fields.keys()
    assert_names(extract["projection"], "labels relationship_types id_property unique_keys")
    assert_names(extract["history"][0], METRICS_KEYS)
    assert_names(embed["warm_start_parameters"], WARM_START_KEYS)
    assert_names(
        predict["evaluation"], "held_out_count calibration tdne adamic_adar degree_product"
    )
    assert_names(predict["evaluation"]["tdne"], "precision recall")
    assert_names(write["counts"], COUNT_KEYS)
    assert schemas.REPORT_PAGE_FILE == "report.html"


def test_model_file_has_the_names_of_format_2(run, tmp_path):
    parameters = ModelParameters(
        n_steps=3, rank=2, method="weighted", directed=True, random_state=0, n_jobs=None
    )
    saved = SavedModel(parameters, load_snapshot(run), build_embedding_model(), build_link_model())
    save_model_file(tmp_path / "model.npz", saved)

    with np.load(tmp_path / "model.npz") as archive:
        header = json.loads(archive["header"].tobytes())
        assert_names(
            archive.files,
            f"""nodes.label_set_id nodes.seed edges.source edges.target edges.weight edges.type_id
            edges.timestamp rejected.source rejected.target vectors.embedding vectors.features
            factors.source factors.target warm_start.target_factor warm_start.feature_basis
            warm_start.degrees {LINK_MODEL_ARRAYS}""",
        )
    assert header["format"] == 2
    assert_names(header, "format parameters snapshot embedding_model link_model")
    assert_names(header["parameters"], "n_steps rank method directed random_state n_jobs")
    assert_names(header["snapshot"], "node_keys label_sets type_names directed")
    assert_names(header["embedding_model"], EMBEDDING_MODEL_KEYS)
    assert_names(header["link_model"], "feature_groups logit_offset")
    assert_names(header["link_model"]["feature_groups"][0], "name column_names")


def test_publication_has_the_names_of_format_2(run, store):
    write_publication(store, Publication(database_address="a", database_id="b", run_ids=[run.id]))
    names = read_names(store.path / "published-7e18f737311b.json")
    assert_names(names, "format database_address database_id runs")


def test_job_state_has_the_names_of_format_2():
    assert_names(
        [value for name, value in vars(schemas).items() if name.startswith("JOB_")],
        """TdneJob format name properties types runs read_at scheduled_at metrics writing owner
        expires""",
    )


def test_summary_has_the_keys_of_format_2():
    keys = RunSummary.model_json_schema()["properties"]
    assert_names(keys, f"job path dry_run {METRICS_KEYS} {COUNT_KEYS} status verdict warnings")


def test_field_without_a_stored_key_is_an_error():
    with pytest.raises(KeyError, match="renamed_reason"):

        class RenamedMetadata(StoredModel):
            model_config = configure_keys(schemas.STOP_KEYS)

            renamed_reason: str

        RenamedMetadata(renamed_reason="")
