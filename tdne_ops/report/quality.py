"""The quality checks of a run. They inform the reader; only the quality gate stops a write."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tdne_ops.report.statistics import (
    WARNING_THRESHOLDS,
    PrecisionDropThresholds,
    is_precision_drop,
)
from tdne_ops.storage.metadata import QualityReport, QualityStatus
from tdne_ops.storage.metrics import EvaluationMetadata, RunMetrics
from tdne_ops.storage.summary import RunSummary

SEVERITY_ORDER: tuple[QualityStatus, ...] = ("failed", "warning", "passed")


@dataclass(frozen=True)
class QualityThresholds:
    """The limits at which a check gives a warning."""

    # With fewer held-out edges, precision and calibration are not assessed.
    min_held_out_count: int = 100
    # For reconstructed links: the fraction of them that must be edges.
    min_precision_at_n: float = 0.5
    # The mean absolute error of the probabilities, beyond the sampling error of one decile.
    max_calibration_error: float = 0.05
    # The relative change in the number of relationships since the published run.
    max_relationship_change: float = 0.2
    # The fraction of the nodes that the write may skip.
    max_skipped_fraction: float = 0.01
    # The drop in precision since the published run.
    precision_drop: PrecisionDropThresholds = WARNING_THRESHOLDS


DEFAULT_THRESHOLDS = QualityThresholds()


@dataclass(frozen=True)
class QualityCheck:
    """The outcome of one check, and a sentence that states what it measured."""

    status: QualityStatus
    message: str


def run_quality_checks(
    summary: RunSummary,
    previous: RunMetrics | None,
    stop_reason: str | None,
    thresholds: QualityThresholds = DEFAULT_THRESHOLDS,
) -> list[QualityCheck]:
    """Check a run's links, its change since the published run, and its write.

    Parameters
    ----------
    summary : RunSummary
        The run, which has finished at least the predict stage.
    previous : RunMetrics or None
        The run that was published before it.
    stop_reason : str or None
        Why its write was refused, if it was.
    thresholds : QualityThresholds
        The limits of the checks.

    Returns
    -------
    list of QualityCheck
        At least one, most severe first.
    """
    checks = [
        *_check_links(summary, previous, thresholds),
        *_check_change(summary, previous, thresholds),
        *_check_write(summary, stop_reason, thresholds),
    ]
    return sorted(checks, key=lambda check: SEVERITY_ORDER.index(check.status))


def build_quality_report(checks: list[QualityCheck]) -> QualityReport:
    """Summarize the result of `run_quality_checks`."""
    warnings = [check.message for check in checks if check.status != "passed"]
    return QualityReport(status=checks[0].status, warnings=warnings)


def _build_check(is_passed: bool, message: str) -> QualityCheck:
    return QualityCheck("passed" if is_passed else "warning", message)


def _check_links(
    summary: RunSummary, previous: RunMetrics | None, thresholds: QualityThresholds
) -> Iterator[QualityCheck]:
    if summary.precision_at_n is not None:
        yield _build_check(
            summary.precision_at_n >= thresholds.min_precision_at_n,
            f"{summary.precision_at_n:.0%} of the reconstructed pairs are edges. Do not use them "
            "as predictions.",
        )
        return
    evaluation = summary.evaluation
    is_trained = summary.note is None
    if not (
        is_trained
        and evaluation
        and evaluation.tdne
        and evaluation.held_out_count >= thresholds.min_held_out_count
    ):
        yield QualityCheck("warning", "The graph has too few edges to evaluate the predictions.")
        return
    precision = evaluation.tdne.precision
    yield _check_baselines(evaluation, precision)
    baseline = previous.evaluation if previous else None
    if (
        baseline
        and baseline.tdne
        and is_precision_drop(evaluation, baseline, thresholds.precision_drop)
    ):
        message = f"Precision dropped from {baseline.tdne.precision:.1%} to {precision:.1%}."
        yield QualityCheck("warning", message)
    if evaluation.calibration:
        yield _check_calibration(evaluation, precision, thresholds)


def _check_baselines(evaluation: EvaluationMetadata, precision: float) -> QualityCheck:
    """Pass if the model exceeds the best baseline by more than one standard error."""
    baselines = filter(None, (evaluation.adamic_adar, evaluation.degree_product))
    baseline_precision = max((metrics.precision for metrics in baselines), default=0.0)
    standard_error = math.sqrt((precision + baseline_precision) / evaluation.held_out_count)
    return _build_check(
        precision - baseline_precision > standard_error,
        f"On {evaluation.held_out_count:,} held-out edges, precision is {precision:.1%}; the best "
        f"baseline has {baseline_precision:.1%}.",
    )


def _check_calibration(
    evaluation: EvaluationMetadata, precision: float, thresholds: QualityThresholds
) -> QualityCheck:
    """Check the expected calibration error over the deciles of the predictions."""
    errors = [abs(predicted - observed) for predicted, observed in evaluation.calibration]
    mean_error = sum(errors) / len(errors)
    decile_size = evaluation.held_out_count / len(errors)
    standard_error = math.sqrt(precision * (1 - precision) / decile_size)
    return _build_check(
        mean_error <= thresholds.max_calibration_error + standard_error,
        f"The probabilities differ from the observed frequencies by {100 * mean_error:.1f} "
        "percentage points, on average.",
    )


def _check_change(
    summary: RunSummary, previous: RunMetrics | None, thresholds: QualityThresholds
) -> Iterator[QualityCheck]:
    if summary.alignment_lost:
        yield QualityCheck(
            "warning",
            "The features are not aligned with the previous run's: their dimension changed, or "
            "too few nodes were identified by key, element id or stored vector. Retrain any "
            "model that uses them.",
        )
    if previous is None:
        yield QualityCheck("passed", "This is the job's first run, so there is no previous run.")
    elif summary.cached:
        yield QualityCheck("passed", "The graph has not changed, so the fit was skipped.")
    else:
        change = summary.relationship_count / max(previous.relationship_count, 1) - 1
        yield _build_check(
            abs(change) < thresholds.max_relationship_change,
            f"The number of relationships changed by {change:+.1%} since the published run.",
        )


def _check_write(
    summary: RunSummary, stop_reason: str | None, thresholds: QualityThresholds
) -> Iterator[QualityCheck]:
    counts = summary.write_counts
    if stop_reason:
        yield QualityCheck("failed", stop_reason)
    elif counts is None:
        yield QualityCheck("warning", "The run has not finished its write.")
    elif counts.nodes_skipped:
        yield _build_check(
            counts.nodes_skipped <= thresholds.max_skipped_fraction * summary.node_count,
            f"{counts.nodes_skipped:,} nodes changed between the read and the write, and were "
            "skipped.",
        )
