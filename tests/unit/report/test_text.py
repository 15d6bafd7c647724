from tdne_ops.report.text import describe_evaluation, describe_metrics, format_summary
from tdne_ops.storage.metrics import EvaluationMetadata, RunMetrics
from tests.support.runs import RUN_ID, build_metrics, build_summary


def test_summary_lists_each_result_and_the_first_warning():
    summary = build_summary(
        warm_start=True,
        alignment_lost=True,
        confirmed_link_count=0,
        previous_link_count=1100,
        embedding_written=1000,
        features_unchanged=999,
        links_removed=7,
        indexes_created=0,
        nodes_skipped=1,
        status="warning",
        warnings=["First.", "Second."],
        dry_run=True,
    )
    assert format_summary(summary).splitlines() == [
        "job              nightly",
        f"run              {RUN_ID}",
        "path             /runs/nightly",
        "graph            1,000 nodes, 10,000 relationships",
        "model            rank 8, explains 50% of the tensor, warm start",
        "features         not aligned with the previous run's: retrain any model that uses them",
        "links            1,200",
        "held-out edges   1,000",
        "precision        0.500 (Adamic-Adar 0.100, degree product 0.000)",
        "recall           0.600 (Adamic-Adar 0.400, degree product 0.200)",
        "confirmed links  0 of the previous run's 1,100",
        "role vectors     1,000 written",
        "feature vectors  999 unchanged",
        "relationships    1,200 created, 7 removed",
        "skipped          1 nodes and 0 links: changed since the read",
        "quality          warning. First.",
        "dry run          nothing was written; the counts show what would be",
    ]


def test_absent_results_have_no_rows():
    metrics = RunMetrics(run_id=RUN_ID, node_count=2, relationship_count=1)
    assert describe_metrics(metrics) == {"graph": "2 nodes, 1 relationships"}
    assert describe_evaluation(EvaluationMetadata(held_out_count=0)) == {"held-out edges": "0"}


def test_cached_reconstruction_has_its_own_rows():
    rows = describe_metrics(build_metrics(evaluation=None, precision_at_n=0.0, cached=True))
    assert rows["Precision@N"] == "0.000"
    assert "fit was skipped" in rows["cached"]
