import pytest

from tdne_ops.link_prediction.traversal.limits import SearchLimits


@pytest.mark.parametrize(
    ("node_count", "expected"),
    [
        (1, SearchLimits(1024, 32, 24, 1024, rank=2, teacher_count=8)),
        (10_000, SearchLimits(1024, 32, 24, 1024, rank=64, teacher_count=8)),
        (100_000, SearchLimits(167, 20, 13, 668, rank=64, teacher_count=2)),
        (10**9, SearchLimits(64, 8, 5, 256, rank=32, teacher_count=2)),
    ],
)
def test_limits_decrease_with_node_count(node_count, expected):
    assert SearchLimits.for_node_count(node_count) == expected
