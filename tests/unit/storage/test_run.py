import json
import shutil
import stat
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from tdne_ops.config.stages import Stage
from tdne_ops.errors import DamagedRunError, InputError
from tdne_ops.storage import tables
from tdne_ops.storage.metadata import (
    EmbedMetadata,
    ExtractMetadata,
    PredictMetadata,
    QualityReport,
    WriteCounts,
    WriteMetadata,
)
from tdne_ops.storage.models import load_link_model, load_warm_start
from tdne_ops.storage.run_store import RunStore
from tests.support.runs import RUN_ID, assert_deep_equal, create_predicted_run, create_run


def update_document(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"[]", b"\xff\xfe", b"{}", b'{"format": 2}', b'{"format": "2", "links": 2}'],
)
def test_invalid_metadata_is_a_damaged_run(run, content):
    run.write_file("predict.json", content)
    assert run.find_metadata(PredictMetadata) is None
    assert not run.has_stage(Stage.PREDICT)
    with pytest.raises(DamagedRunError, match=r"damaged predict\.json"):
        run.check_integrity()


@pytest.mark.parametrize(
    ("file_name", "changes"),
    [
        ("manifest.json", {"job": {"rank": "many"}}),
        ("manifest.json", {"job": {"write_property": "same", "features_property": "same"}}),
        ("manifest.json", {"format": None}),
        ("extract.json", {"nodes": "many"}),
        ("extract.json", {"history": [{}]}),
        ("embed.json", {"explained_variance": float("nan")}),
        ("embed.json", {"warm_start_parameters": {}}),
    ],
)
def test_invalid_field_is_a_damaged_run(run, file_name, changes):
    update_document(run.path / file_name, **changes)
    with pytest.raises(DamagedRunError, match=file_name):
        run.store.get_run(run.id).check_integrity()


@pytest.mark.parametrize("damage", ["deleted", "truncated", "bit flip", "columns", "row count"])
def test_damaged_table_fails_the_integrity_check(run, damage):
    run.check_integrity()
    path = run.path / "vectors" / "part-000000.parquet"
    content = path.read_bytes()
    match damage:
        case "deleted":
            path.unlink()
        case "truncated":
            path.write_bytes(content[:-9])
        case "bit flip":
            path.write_bytes(content[:99] + bytes([content[99] ^ 1]) + content[100:])
        case "columns":
            path.write_bytes(run.read_file("factors/part-000000.parquet"))
        case "row count":
            run.write_table("vectors", run.read_table("vectors")[1:])
    with pytest.raises(DamagedRunError, match="vectors"):
        run.check_integrity()


def test_missing_directory_is_named_in_the_error(store):
    with pytest.raises(DamagedRunError, match=f"{RUN_ID} does not exist"):
        store.get_run(RUN_ID).check_integrity()


@pytest.mark.parametrize("file_name", ["manifest.json", "extract.json"])
def test_later_format_is_refused(run, file_name):
    (run.path / file_name).write_text('{"format": 3}')
    with pytest.raises(InputError, match=r"format 3.*Upgrade") as error_info:
        run.store.get_run(run.id).check_integrity()
    assert not isinstance(error_info.value, DamagedRunError)


def test_large_table_is_split_into_parts(run, monkeypatch):
    monkeypatch.setattr(tables, "MAX_PART_BYTES", 160)
    table = pa.table({"source": np.arange(25), "target": -np.arange(25)})
    run.write_table("edges", table)
    assert [len(part) for part in run.iterate_parts("edges")] == [10, 10, 5]
    assert run.read_table("edges") == table
    assert run.read_table("edges", ["target"]) == table.select(["target"])
    assert run.take_rows("edges", np.array([0, 9, 10, 24])) == table.take([0, 9, 10, 24])

    run.write_table("edges", table[:0])
    assert [len(part) for part in run.iterate_parts("edges")] == [0]


def test_table_with_unknown_columns_is_not_written(run):
    with pytest.raises(ValueError, match="storage format requires"):
        run.write_table("rejected", pa.table({"source": [0], "destination": [1]}))


def test_delete_stage_leaves_the_other_stages(run):
    run.delete_stage(Stage.PREDICT)
    assert [stage for stage in Stage if run.has_stage(stage)] == [Stage.EXTRACT, Stage.EMBED]


def test_copy_stage_copies_tables_and_models(run, store):
    copy = create_run(store)
    copy.copy_stage(Stage.EMBED, run)
    copy.copy_stage(Stage.PREDICT, run)
    assert not copy.has_stage(Stage.EMBED)
    copy.write_metadata(run.read_metadata(EmbedMetadata))
    assert copy.read_table("links") == run.read_table("links")
    assert_deep_equal(load_warm_start(copy), load_warm_start(run))
    assert_deep_equal(load_link_model(copy), load_link_model(run))


@pytest.mark.parametrize("dry_run", [True, False])
def test_run_is_written_only_after_a_real_write(run, dry_run):
    assert not run.is_written()
    run.write_metadata(WriteMetadata(counts=WriteCounts(), dry_run=dry_run))
    assert run.is_written() is not dry_run


def test_report_needs_metadata_and_a_complete_page(run):
    run.write_file("report.html", "<html></html>\n")
    assert not run.has_report()
    run.write_metadata(QualityReport(status="passed"))
    assert run.has_report()
    run.write_file("report.html", "<html>")
    assert not run.has_report()


def test_moved_run_uses_its_new_runs_path(run, tmp_path):
    shutil.move(tmp_path / "runs", tmp_path / "moved")
    moved_run = RunStore(str(tmp_path / "moved"), "tdne").get_run(run.id)
    assert moved_run.job.runs_path == str(tmp_path / "moved")
    assert moved_run.read_metadata(ExtractMetadata).node_count == 6


def test_run_with_a_future_timestamp_is_listed_first(store):
    ages = [timedelta(days=1), timedelta(minutes=-4), timedelta(minutes=-6)]
    past, within_skew, future = (create_run(store, age=age) for age in ages)
    assert store.list_runs() == [future, past, within_skew]


@pytest.mark.parametrize(("parent_mode", "expected_mode"), [(0o755, 0o700), (0o2775, 0o770)])
def test_run_directories_are_not_world_readable(store, parent_mode, expected_mode):
    job_directory = Path(store.path)
    job_directory.mkdir(0o755, parents=True)  # as release 0.1.1 created it
    job_directory.parent.chmod(parent_mode)
    run = create_predicted_run(store)
    copy = create_run(store)
    copy.copy_stage(Stage.EMBED, run)
    copy.copy_stage(Stage.PREDICT, run)
    paths = [job_directory, *job_directory.rglob("*")]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode) & 0o777) for path in paths}
    assert modes == {(True, expected_mode), (False, expected_mode & 0o666)}
