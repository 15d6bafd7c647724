"""Render a run's quality checks, tables and plots as one self-contained page."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tdne_ops.report import charts
from tdne_ops.report.data import ReportData
from tdne_ops.report.html import render_template
from tdne_ops.report.quality import build_quality_report, run_quality_checks
from tdne_ops.storage.metadata import QualityReport
from tdne_ops.storage.metrics import LinkMetricsMetadata, RunMetrics


def render_report(data: ReportData) -> tuple[str, QualityReport]:
    """Return the HTML page, and the outcome of the quality checks that it shows."""
    checks = run_quality_checks(data.summary, data.previous_metrics, data.stop_reason)
    quality_report = build_quality_report(checks)

    labels_by_frequency = [label for label, _ in Counter(data.labels).most_common()]
    legend = dict(zip(labels_by_frequency, charts.LABEL_COLORS, strict=False))
    node_colors = [legend.get(label, charts.GRAY) for label in data.labels]
    if charts.GRAY in node_colors:
        legend["others"] = charts.GRAY

    page = render_template(
        "report.html",
        data=data,
        summary=data.summary,
        quality_report=quality_report,
        checks=checks,
        images=_plot_images(data, node_colors),
        legend=legend,
    )
    return page, quality_report


def _plot_images(data: ReportData, node_colors: list[str]) -> dict[str, str]:
    images = {
        "projection": charts.plot_feature_projection(data.feature_vectors, node_colors),
        "step_factor": charts.plot_step_factor(data.step_factor),
        "role_norms": charts.plot_role_norms(data.role_vectors),
    }
    evaluation = data.summary.evaluation
    if evaluation and evaluation.calibration:
        images["calibration"] = charts.plot_calibration(evaluation.calibration)
    if data.history:
        runs = [*data.history, data.summary]
        sizes = {
            "relationships": [run.relationship_count for run in runs],
            "nodes": [run.node_count for run in runs],
        }
        images["size_trend"] = charts.plot_trend(sizes)
        images["precision_trend"] = charts.plot_trend(_collect_precisions(runs), as_percent=True)
    return images


def _collect_precisions(runs: list[RunMetrics]) -> Mapping[str, Sequence[float | None]]:
    """Return the precision series that apply to the last run."""
    if runs[-1].precision_at_n is not None:
        return {"Precision@N": [run.precision_at_n for run in runs]}
    evaluations = [run.evaluation for run in runs]
    return {
        "precision": [
            _get_precision(evaluation.tdne) if evaluation else None for evaluation in evaluations
        ],
        "Adamic-Adar": [
            _get_precision(evaluation.adamic_adar) if evaluation else None
            for evaluation in evaluations
        ],
    }


def _get_precision(metrics: LinkMetricsMetadata | None) -> float | None:
    return metrics.precision if metrics else None
