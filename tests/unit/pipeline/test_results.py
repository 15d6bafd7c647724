from tdne_ops.pipeline.results import ChangeResult, JobStatus, LoadResult
from tdne_ops.storage.metadata import WriteCounts
from tdne_ops.storage.metrics import RunMetrics


def test_status_has_metrics_at_top_level():
    metrics = RunMetrics(run_id="first", node_count=3, relationship_count=2)
    status = JobStatus(job="job", run_id="first", metrics=metrics, writing_run_id="second")
    assert status.to_dict() == {
        "job": "job",
        "run": "first",
        "nodes": 3,
        "relationships": 2,
        "seconds": {},
        "writing_run": "second",
    }
    assert "3 nodes, 2 relationships" in status.format_text()
    assert "write of run second" in status.format_text()


def test_status_without_published_run_has_null_run():
    assert JobStatus(job="job", run_id=None).to_dict() == {"job": "job", "run": None}


def test_change_result_has_every_count_at_top_level():
    result = ChangeResult(job="job", dry_run=True, counts=WriteCounts(links_removed=5))
    zero_counts = dict.fromkeys(WriteCounts.model_fields, 0)
    assert result.to_dict() == {"job": "job", "dry_run": True, **zero_counts, "links_removed": 5}
    assert "5 removed" in result.format_text()
    assert "dry run" in result.format_text()


def test_load_result_uses_summary_keys():
    result = LoadResult(node_count=3, relationship_count=2, relationships_created=1)
    assert result.to_dict() == {"nodes": 3, "relationships": 2, "relationships_created": 1}
