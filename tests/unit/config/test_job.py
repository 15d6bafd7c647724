import json

import numpy as np
import pytest

from tdne_ops import Job, TDNEError
from tdne_ops.cli import main
from tdne_ops.storage.run_store import RunStore


def test_settings_override_file_and_file_overrides_defaults(tmp_path):
    file = tmp_path / "films.yaml"
    file.write_text("node_labels: Person\ntop_k: 3\nrank: 8\norientation: UNDIRECTED\n")
    job = Job.load(file, {"rank": "16"}, {"name": "dag", "runs_path": "home"})
    assert (job.name, job.runs_path, job.rank, job.top_k) == ("films", "home", 16, 3)
    assert (job.node_labels, job.orientation) == (["Person"], "undirected")


@pytest.mark.parametrize("key", sorted(Job.model_fields.keys() - {"dask_scheduler"}))
def test_empty_string_does_not_select_default(key):
    with pytest.raises(TDNEError, match=r"empty|cannot be ''"):
        Job.load(None, {key: ""})


def test_empty_job_file_name_does_not_select_default_job():
    with pytest.raises(TDNEError, match="job_file is empty"):
        Job.load("", {})


@pytest.mark.parametrize(
    "key", ["n_steps", "rank", "random_state", "n_jobs", "top_n", "top_k", "threshold"]
)
def test_boolean_is_rejected_as_number(key, capsys):
    for value in (True, False, np.True_):
        with pytest.raises(TDNEError, match=f"{key} cannot be .*should be a number"):
            Job.from_mapping({key: value})
    assert main(["estimate", "--size", "9", "9", f"--{key.replace('_', '-')}=true"]) == 2
    assert f"{key} cannot be 'true'" in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{}, {"threshold": 1.0, "runs_path": "", "query": ""}])
def test_job_of_stored_manifest_is_valid(settings):
    stored = json.loads(Job().model_dump_json()) | settings
    assert stored["node_labels"] is None
    assert Job.from_mapping(stored).model_dump() == stored


@pytest.mark.parametrize("name", ["..", "../x", "/etc", "a:b+c", "*", "é" * 250])
def test_any_name_maps_to_one_directory_under_runs_path(tmp_path, name):
    run = RunStore(str(tmp_path), name).create_run(Job(name=name))
    assert [path.parents[2] for path in tmp_path.rglob("manifest.json")] == [tmp_path]
    assert run.job.name == name


def test_job_of_newer_manifest_format_is_rejected(tmp_path):
    store = RunStore(str(tmp_path), "job")
    run = store.create_run(Job())
    run.write_file("manifest.json", json.dumps({"format": 99}))
    with pytest.raises(TDNEError, match="Upgrade"):
        _ = store.get_run(run.id).job
