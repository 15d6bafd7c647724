import json
from datetime import timedelta

import pytest

from tdne_ops.config.job import Job
from tdne_ops.errors import DamagedRunError
from tdne_ops.storage.metadata import PredictMetadata, StopMetadata, WriteCounts, WriteMetadata
from tdne_ops.storage.publications import Publication, write_publication
from tdne_ops.storage.retention import prune_runs
from tests.support.runs import create_run

WITHIN_GRACE_PERIOD, PAST_GRACE_PERIOD = timedelta(days=29), timedelta(days=31)


def create_dry_runs(store):
    return [create_run(store, Job(dry_run=True)) for _ in range(6)]


def create_writable_run(store, age=timedelta(0), is_previewed=False):
    run = create_run(store, age=age)
    run.write_metadata(PredictMetadata(link_count=0))
    if is_previewed:
        run.write_metadata(WriteMetadata(counts=WriteCounts(), dry_run=True))
    return run


def test_published_and_five_newest_runs_are_kept(store):
    runs = [create_run(store) for _ in range(9)]
    other = Publication(database_address="other", database_id="id", run_ids=[runs[1].id])
    write_publication(store, other)
    prune_runs(runs[-1], [runs[0].id])
    assert store.list_runs() == [*runs[:2], *runs[-5:]]


def test_dry_runs_do_not_evict_a_run_in_progress(store):
    run = create_run(store)
    dry_runs = create_dry_runs(store)
    prune_runs(dry_runs[-1], [])
    assert store.list_runs() == [run, *dry_runs[-5:]]


def test_failed_runs_do_not_evict_a_writable_run_unless_it_was_stopped(store):
    writable, stopped = create_writable_run(store), create_writable_run(store)
    stopped.write_metadata(StopMetadata(reason="quality gate"))
    failed_runs = [create_run(store) for _ in range(5)]
    prune_runs(failed_runs[-1], [])
    assert store.list_runs() == [writable, *failed_runs]


def test_previewed_run_is_kept_for_the_grace_period(store):
    create_writable_run(store, PAST_GRACE_PERIOD, is_previewed=True)
    previewed = create_writable_run(store, WITHIN_GRACE_PERIOD, is_previewed=True)
    newer_runs = [create_writable_run(store) for _ in range(5)]
    prune_runs(newer_runs[-1], [])
    assert store.list_runs() == [previewed, *newer_runs]


def test_pending_run_older_than_the_published_run_is_pruned(store):
    create_writable_run(store, is_previewed=True)
    published = create_run(store)
    dry_runs = create_dry_runs(store)
    prune_runs(dry_runs[-1], [published.id])
    assert store.list_runs() == [published, *dry_runs[-5:]]


def test_runs_of_other_databases_and_later_formats_are_kept(store):
    other_runs = [
        create_run(store, age=PAST_GRACE_PERIOD, **fields)
        for fields in ({"database_id": "other"}, {"database_address": "other"}, {})
    ]
    other_runs[-1].write_file("manifest.json", '{"format": 3}')
    own_runs = [create_run(store) for _ in range(6)]
    prune_runs(own_runs[-1], [])
    assert store.list_runs() == [*other_runs, *own_runs[-5:]]


def test_run_of_unreleased_format_2_is_damaged_and_pruned_after_the_grace_period(store):
    manifest = {"format": 2, "database": "id", "address": "address", "dag_id": None, "due": None}
    expired, recent = (create_run(store, age=a) for a in (PAST_GRACE_PERIOD, WITHIN_GRACE_PERIOD))
    for run in (expired, recent):
        run.write_file("manifest.json", json.dumps(manifest | {"job": {}}))
        run.write_file("predict.json", '{"links": 0, "precision_at_n": 1, "seconds": 1}')
    with pytest.raises(DamagedRunError):
        recent.check_integrity()
    assert recent.find_metadata(PredictMetadata) is None
    current = create_run(store)
    prune_runs(current, [])
    assert store.list_runs() == [recent, current]


def test_failure_is_logged_and_deletes_nothing(store, caplog):
    runs = create_dry_runs(store)
    (store.path / "published-0.json").write_text('{"format": 3}')
    prune_runs(runs[-1], [])
    assert "Old runs were not pruned" in caplog.text
    assert store.list_runs() == runs
