import pytest

from tdne_ops.report.statistics import GATE_THRESHOLDS, WARNING_THRESHOLDS, is_precision_drop
from tdne_ops.storage.metrics import EvaluationMetadata
from tests.support.runs import build_evaluation


@pytest.mark.parametrize(
    ("thresholds", "held_out_count", "drop_precision", "tolerated_precision"),
    [
        # With a large sample, the relative drop from 0.4 decides.
        (GATE_THRESHOLDS, 1_000_000, 0.199, 0.2),
        (WARNING_THRESHOLDS, 1_000_000, 0.279, 0.281),
        # With a small one, the standard error does: it is 0.2 * sqrt(p * (1 - p)) for the mean p.
        (GATE_THRESHOLDS, 100, 0.06, 0.07),
        (WARNING_THRESHOLDS, 100, 0.2, 0.21),
    ],
)
def test_drop_must_be_large_and_significant(
    thresholds, held_out_count, drop_precision, tolerated_precision
):
    previous = build_evaluation(0.4, held_out_count)
    dropped = build_evaluation(drop_precision, held_out_count)
    tolerated = build_evaluation(tolerated_precision, held_out_count)
    assert is_precision_drop(dropped, previous, thresholds)
    assert not is_precision_drop(tolerated, previous, thresholds)
    assert not is_precision_drop(previous, dropped, thresholds)


@pytest.mark.parametrize("thresholds", [GATE_THRESHOLDS, WARNING_THRESHOLDS])
@pytest.mark.parametrize(
    ("current_count", "previous_count", "expected"),
    [(100, 100, True), (99, 100, False), (100, 99, False)],
)
def test_both_runs_need_enough_held_out_edges(thresholds, current_count, previous_count, expected):
    current, previous = build_evaluation(0.0, current_count), build_evaluation(0.9, previous_count)
    assert is_precision_drop(current, previous, thresholds) is expected


@pytest.mark.parametrize("missing", [None, EvaluationMetadata(held_out_count=0)])
def test_missing_evaluation_is_not_a_drop(missing):
    assert not is_precision_drop(missing, build_evaluation(), GATE_THRESHOLDS)
    assert not is_precision_drop(build_evaluation(), missing, GATE_THRESHOLDS)
