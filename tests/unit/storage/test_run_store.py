import pytest

from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.storage.run_store import RunStore


def test_manifest_round_trips(store):
    job = Job(top_k=3, node_labels=["Person"])
    created = store.create_run(job, database_id="id", dag_id="nightly", scheduled_at=5)
    [run] = store.list_runs()
    manifest = run.manifest
    assert (run.id, manifest.job, manifest.format_version) == (created.id, job, 2)
    assert (manifest.database_id, manifest.dag_id, manifest.scheduled_at) == ("id", "nightly", 5)


def test_job_names_get_distinct_directories_inside_the_root(tmp_path):
    names = ["..", "../a", "a/b", "a%2Fb", "é" * 250, "é" * 249]
    paths = {RunStore(str(tmp_path), name).path for name in names}
    assert len(paths) == len(names)
    assert {str(path.resolve().parent) for path in paths} == {str(tmp_path)}
    assert max(len(path.name) for path in paths) <= 200


def test_malformed_run_id_is_rejected(store):
    with pytest.raises(InputError, match="not the id of a run"):
        store.get_run("../other")


@pytest.mark.parametrize(
    ("root", "message"),
    [("unknown://user:secret@bucket", "holds a password"), ("unknown://bucket", "Cannot use")],
)
def test_invalid_root_is_rejected(root, message):
    with pytest.raises(InputError, match=message) as error_info:
        RunStore(root, "tdne")
    assert "secret" not in str(error_info.value)
