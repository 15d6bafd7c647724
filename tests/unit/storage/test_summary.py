import json

import pytest

from tdne_ops.config.job import Job
from tdne_ops.config.stages import Stage
from tdne_ops.errors import DamagedRunError
from tdne_ops.storage.metadata import (
    DisplayNames,
    QualityReport,
    WriteCounts,
    WriteMetadata,
)
from tdne_ops.storage.metrics import EvaluationMetadata, LinkMetricsMetadata, RunMetrics
from tdne_ops.storage.summary import RunSummary, load_run_metrics, load_run_summary
from tests.support.runs import create_predicted_run


def test_summary_of_extract_has_no_later_keys(run):
    run.delete_stage(Stage.PREDICT)
    run.delete_stage(Stage.EMBED)
    assert load_run_summary(run).to_dict() == {
        "job": "tdne",
        "path": str(run.path),
        "dry_run": False,
        "run": run.id,
        "nodes": 6,
        "relationships": 6,
        "seconds": {"extract": 1.0},
    }
    with pytest.raises(DamagedRunError, match=r"embed\.json"):
        load_run_metrics(run)


def test_zero_counts_appear_once_the_write_has_run(run):
    summary = load_run_summary(run)
    assert summary.write_counts is None
    assert "links_removed" not in summary.to_dict()

    counts = WriteCounts(links_created=2)
    run.write_metadata(WriteMetadata(counts=counts, dry_run=True, seconds=4))
    summary = load_run_summary(run)
    values = summary.to_dict()
    assert summary.write_counts == counts
    assert (values["links_created"], values["links_removed"], values["dry_run"]) == (2, 0, True)
    assert list(values["seconds"]) == ["extract", "embed", "predict", "write"]


def test_summary_is_plain_json_with_the_quality_report(run):
    run.write_metadata(QualityReport(status="warning", warnings=["Check it."]))
    values = load_run_summary(run).to_dict()
    assert json.loads(json.dumps(values)) == values
    assert (values["status"], values["verdict"]) == ("warning", "With care")
    assert values["warnings"] == ["Check it."]
    assert (values["rank"], values["iterations"], values["links"]) == (2, 5, 2)
    assert values["evaluation"]["tdne"] == {"precision": 0.5, "recall": 0.6}


def test_summary_omits_keys_settings_and_unlisted_values(store):
    run = create_predicted_run(store, Job(query="MATCH (source {token: 'secret'})-->(target)"))
    run.write_metadata(DisplayNames(names={0: "secret"}))
    document = json.loads(run.read_file("predict.json")) | {"unlisted": "secret"}
    run.write_file("predict.json", json.dumps(document))
    values = load_run_summary(run).to_dict()
    assert values.pop("path") and values["links"] == 2
    for text in ("secret", "key-", "address", "fingerprint"):
        assert text not in json.dumps(values)


def test_metrics_round_trip_through_json(run):
    metrics = load_run_metrics(run)
    assert RunMetrics.from_json(metrics.to_json()) == metrics
    assert "null" not in metrics.to_json()


@pytest.mark.parametrize("model_class", [RunSummary, EvaluationMetadata, LinkMetricsMetadata])
def test_every_public_field_has_a_description(model_class):
    fields = model_class.model_fields
    assert fields and [name for name, field in fields.items() if not field.description] == []
