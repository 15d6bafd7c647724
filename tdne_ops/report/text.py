"""Results as aligned lines for terminals and logs. Each `describe` function returns rows."""

from collections.abc import Mapping

from tdne_ops.storage.metadata import WriteCounts
from tdne_ops.storage.metrics import EvaluationMetadata, RunMetrics
from tdne_ops.storage.summary import RunSummary

HEADING_WIDTH = 16

type Rows = dict[str, str]
"""The text of each line, by heading."""


def format_lines(rows: Mapping[str, str]) -> str:
    """Return a line for each row, with the values aligned.

    >>> print(format_lines({"job": "tdne", "links": "1,200"}))
    job              tdne
    links            1,200
    """
    return "\n".join(f"{heading:<{HEADING_WIDTH}} {value}" for heading, value in rows.items())


def format_summary(summary: RunSummary) -> str:
    """Return the results of a run's finished stages."""
    rows = {"job": summary.job, "run": summary.run_id, "path": summary.path}
    rows |= describe_metrics(summary)
    rows |= _describe_counts(summary.write_counts or WriteCounts())
    if summary.status:
        first_warning = (summary.warnings or [])[:1]
        rows["quality"] = ". ".join([summary.status, *first_warning])
    return format_lines(rows | _describe_dry_run(summary.dry_run))


def describe_graph(node_count: int, relationship_count: int) -> Rows:
    """Describe the size of a graph."""
    return {"graph": f"{node_count:,} nodes, {relationship_count:,} relationships"}


def describe_metrics(metrics: RunMetrics) -> Rows:
    """Describe the graph, the model and the links, as far as `metrics` has them."""
    rows = {"note": metrics.note} if metrics.note else {}
    rows |= describe_graph(metrics.node_count, metrics.relationship_count)
    if metrics.explained_variance is not None:
        model = f"rank {metrics.rank}, explains {metrics.explained_variance:.0%} of the tensor"
        rows["model"] = f"{model}, warm start" if metrics.warm_start else model
    if metrics.alignment_lost:
        rows["features"] = "not aligned with the previous run's: retrain any model that uses them"
    if metrics.cached:
        rows["cached"] = "the graph has not changed, so the fit was skipped"
    if metrics.link_count is not None:
        rows["links"] = f"{metrics.link_count:,}"
    if metrics.evaluation:
        rows |= describe_evaluation(metrics.evaluation)
    if metrics.confirmed_link_count is not None and metrics.previous_link_count is not None:
        rows["confirmed links"] = (
            f"{metrics.confirmed_link_count:,} of the previous run's "
            f"{metrics.previous_link_count:,}"
        )
    if metrics.precision_at_n is not None:
        rows["Precision@N"] = f"{metrics.precision_at_n:.3f}"
    return rows


def describe_evaluation(evaluation: EvaluationMetadata) -> Rows:
    """Describe precision and recall on the held-out edges, with those of the baselines."""
    rows = {"held-out edges": f"{evaluation.held_out_count:,}"}
    if evaluation.tdne and evaluation.adamic_adar and evaluation.degree_product:
        methods = (evaluation.tdne, evaluation.adamic_adar, evaluation.degree_product)
        template = "{:.3f} (Adamic-Adar {:.3f}, degree product {:.3f})"
        rows["precision"] = template.format(*(metrics.precision for metrics in methods))
        rows["recall"] = template.format(*(metrics.recall for metrics in methods))
    return rows


def describe_write(counts: WriteCounts, dry_run: bool) -> Rows:
    """Describe the counts that are not zero, and whether they are those of a dry run."""
    return _describe_counts(counts) | _describe_dry_run(dry_run)


def _describe_counts(counts: WriteCounts) -> Rows:
    rows = {
        "role vectors": _format_counts(
            written=counts.embedding_written, unchanged=counts.embedding_unchanged
        ),
        "feature vectors": _format_counts(
            written=counts.features_written, unchanged=counts.features_unchanged
        ),
        "obsolete vectors": _format_counts(removed=counts.vectors_removed),
        "relationships": _format_counts(
            created=counts.links_created,
            changed=counts.links_changed,
            removed=counts.links_removed,
            unchanged=counts.links_unchanged,
        ),
        "indexes": _format_counts(created=counts.indexes_created, removed=counts.indexes_removed),
    }
    if counts.nodes_skipped or counts.links_skipped:
        rows["skipped"] = (
            f"{counts.nodes_skipped:,} nodes and {counts.links_skipped:,} links: "
            "changed since the read"
        )
    return {heading: value for heading, value in rows.items() if value}


def _format_counts(**counts: int) -> str:
    return ", ".join(f"{count:,} {action}" for action, count in counts.items() if count)


def _describe_dry_run(dry_run: bool) -> Rows:
    return {"dry run": "nothing was written; the counts show what would be"} if dry_run else {}
