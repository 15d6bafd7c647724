import pytest

from tdne_ops.report.quality import build_quality_report, run_quality_checks
from tdne_ops.storage.metrics import EvaluationMetadata
from tests.support.runs import build_evaluation, build_metrics, build_summary

PREVIOUS_RUN = build_metrics()  # 10,000 relationships, and precision 0.5 on 1,000 held-out edges


def check_run(previous=PREVIOUS_RUN, stop_reason=None, **fields):
    return build_quality_report(run_quality_checks(build_summary(**fields), previous, stop_reason))


def build_evaluation_fields(**fields):
    return {"evaluation": build_evaluation(**fields)}


@pytest.mark.parametrize(
    ("passing_fields", "warning_fields", "message"),
    [
        (
            build_evaluation_fields(held_out_count=100),
            build_evaluation_fields(held_out_count=99),
            "too few edges",
        ),
        ({}, {"evaluation": EvaluationMetadata(held_out_count=0)}, "too few edges"),
        ({}, {"note": "no ranker"}, "too few edges"),
        (  # one standard error is 0.0311
            build_evaluation_fields(baseline_precision=0.468),
            build_evaluation_fields(baseline_precision=0.469),
            "the best baseline has 46.9%",
        ),
        (
            build_evaluation_fields(precision=0.351),
            build_evaluation_fields(precision=0.349),
            "dropped from 50.0% to 34.9%",
        ),
        (  # the limit of 0.05, plus a standard error of 0.05
            build_evaluation_fields(calibration=[(0.5, 0.599)] * 10),
            build_evaluation_fields(calibration=[(0.5, 0.601), (0.5, 0.399)] * 5),
            "by 10.1 percentage points",
        ),
        (
            {"evaluation": None, "precision_at_n": 0.5},
            {"evaluation": None, "precision_at_n": 0.49},
            "49% of the reconstructed pairs",
        ),
        ({"relationship_count": 11_990}, {"relationship_count": 12_010}, "by +20.1%"),
        ({"relationship_count": 8010}, {"relationship_count": 7990}, "by -20.1%"),
        ({"nodes_skipped": 10}, {"nodes_skipped": 11}, "11 nodes changed"),
        ({"alignment_lost": False}, {"alignment_lost": True}, "not aligned"),
        ({"links_created": 0}, {"links_created": None}, "not finished its write"),
    ],
)
def test_check_warns_only_beyond_its_threshold(passing_fields, warning_fields, message):
    passing_report, warning_report = check_run(**passing_fields), check_run(**warning_fields)
    assert (passing_report.status, passing_report.warnings) == ("passed", [])
    assert warning_report.status == "warning"
    [warning] = warning_report.warnings
    assert message in warning


def test_first_run_and_empty_calibration_pass():
    report = check_run(
        previous=None, relationship_count=1, **build_evaluation_fields(calibration=[])
    )
    assert report.status == "passed"


def test_stop_reason_fails_and_precedes_the_warnings():
    report = check_run(stop_reason="Stopped.", alignment_lost=True)
    assert (report.status, report.warnings[0], len(report.warnings)) == ("failed", "Stopped.", 2)
