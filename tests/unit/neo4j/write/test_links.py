"""The condition under which a predicted link is not written."""

import pytest

from tdne_ops.config.job import Job
from tdne_ops.neo4j.write.links import build_resolved_condition

REJECTED = "-[:TDNE_REJECTED]->"


@pytest.mark.parametrize(
    ("settings", "expected_patterns"),
    [
        ({}, [REJECTED, "-[:`A`|`B`]->"]),
        ({"orientation": "reverse"}, [REJECTED, "<-[:`A`|`B`]-"]),
        ({"orientation": "undirected"}, ["-[:TDNE_REJECTED]-", "-[:`A`|`B`]-"]),
        ({"target_relationship_type": "B"}, [REJECTED, "-[:`B`]->"]),
        ({"links": "reconstructed"}, [REJECTED]),
        ({"query": "MATCH (source)-[:A]->(target) RETURN *"}, [REJECTED]),
    ],
)
def test_resolved_condition_follows_settings(settings, expected_patterns):
    job = Job.from_mapping(settings)
    condition = build_resolved_condition(job.source, job.prediction, ["A", "B"])
    expected = [f"EXISTS {{ (source){pattern}(target) }}" for pattern in expected_patterns]
    assert condition.split(" OR ") == expected
