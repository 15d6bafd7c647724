import pytest

from tdne_ops.storage.metadata import QualityReport, WriteCounts


def test_write_counts_add_by_field():
    total = WriteCounts(links_created=1, nodes_skipped=2) + WriteCounts(links_created=3)
    assert total == WriteCounts(links_created=4, nodes_skipped=2)


@pytest.mark.parametrize("field_name", WriteCounts.model_fields)
def test_unchanged_and_skipped_counts_are_not_changes(field_name):
    expected = not field_name.endswith(("_unchanged", "_skipped"))
    assert WriteCounts(**{field_name: 1}).has_changes is expected


@pytest.mark.parametrize(
    ("status", "verdict"), [("passed", "Yes"), ("warning", "With care"), ("failed", "No")]
)
def test_verdict_follows_status(status, verdict):
    assert QualityReport(status=status).verdict == verdict
