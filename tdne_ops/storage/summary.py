"""The summary of a run, which commands print and tasks return.

It is an allowlist: a value is public only if it has a field here. It reaches logs and XComs, so no
field may hold a node key, a setting or a database address.
"""

from typing import Any

from pydantic import Field

from tdne_ops.config.stages import Stage
from tdne_ops.storage import schemas
from tdne_ops.storage.base import JsonObject, configure_keys
from tdne_ops.storage.metadata import (
    EmbedMetadata,
    ExtractMetadata,
    PredictMetadata,
    QualityReport,
    QualityStatus,
    WriteCounts,
    WriteMetadata,
)
from tdne_ops.storage.metrics import RunMetrics
from tdne_ops.storage.run import Run


def _declare_count(name: str) -> Any:
    """Declare an optional field with the description of the same field of `WriteCounts`."""
    return Field(default=None, description=WriteCounts.model_fields[name].description)


class RunSummary(RunMetrics):
    """The public results of all finished stages. The counts are None until the write has run."""

    model_config = configure_keys(schemas.RUN_SUMMARY_KEYS)

    job: str
    """The name of the job."""
    path: str
    """The run directory."""
    dry_run: bool
    """Whether the write was, or will be, a dry run or a preview."""
    embedding_written: int | None = _declare_count("embedding_written")
    embedding_unchanged: int | None = _declare_count("embedding_unchanged")
    features_written: int | None = _declare_count("features_written")
    features_unchanged: int | None = _declare_count("features_unchanged")
    vectors_removed: int | None = _declare_count("vectors_removed")
    links_created: int | None = _declare_count("links_created")
    links_changed: int | None = _declare_count("links_changed")
    links_removed: int | None = _declare_count("links_removed")
    links_unchanged: int | None = _declare_count("links_unchanged")
    indexes_created: int | None = _declare_count("indexes_created")
    indexes_removed: int | None = _declare_count("indexes_removed")
    nodes_skipped: int | None = _declare_count("nodes_skipped")
    links_skipped: int | None = _declare_count("links_skipped")
    status: QualityStatus | None = None
    """The most severe status of the quality checks: passed, warning or failed."""
    verdict: str | None = None
    """`status` as the report shows it: Yes, With care or No."""
    warnings: list[str] | None = None
    """The messages of the quality checks that did not pass, most severe first."""

    @property
    def write_counts(self) -> WriteCounts | None:
        """The counts as one object, or None until the write has run."""
        counts = self.model_dump(include=set(WriteCounts.model_fields), exclude_none=True)
        return WriteCounts(**counts) if counts else None

    def to_dict(self) -> JsonObject:
        """Return plain JSON values, in the order of the schema, without those that are None."""
        values = super().to_dict()
        return {key: values[key] for key in schemas.RUN_SUMMARY_KEYS.values() if key in values}


def load_run_metrics(run: Run) -> RunMetrics:
    """Return the metrics of a run that is ready to be written.

    Raises
    ------
    DamagedRunError
        If the metadata of extract, embed or predict is missing or damaged.
    """
    return _build_metrics(
        run.id,
        run.read_metadata(ExtractMetadata),
        run.read_metadata(EmbedMetadata),
        run.read_metadata(PredictMetadata),
    )


def load_run_summary(run: Run) -> RunSummary:
    """Return the summary of the stages that have finished.

    Raises
    ------
    DamagedRunError
        If the manifest or the metadata of extract is missing or damaged.
    """
    job = run.job
    metrics = _build_metrics(
        run.id,
        run.read_metadata(ExtractMetadata),
        run.find_metadata(EmbedMetadata),
        run.find_metadata(PredictMetadata),
    )
    seconds = dict(metrics.seconds)
    values: dict[str, Any] = dict(metrics, job=job.name, path=str(run.path), dry_run=job.dry_run)
    if write := run.find_metadata(WriteMetadata):
        values.update(write.counts, dry_run=write.dry_run)
        seconds[Stage.WRITE.value] = write.seconds
    if report := run.find_metadata(QualityReport):
        values.update(status=report.status, verdict=report.verdict, warnings=report.warnings)
        seconds[Stage.REPORT.value] = report.seconds
    values.update(seconds=seconds)
    return RunSummary(**values)


def _build_metrics(
    run_id: str,
    extract: ExtractMetadata,
    embed: EmbedMetadata | None,
    predict: PredictMetadata | None,
) -> RunMetrics:
    seconds = {Stage.EXTRACT.value: extract.seconds}
    values: dict[str, Any] = {}
    if embed:
        seconds[Stage.EMBED.value] = embed.seconds
        values.update(
            rank=embed.rank,
            iteration_count=embed.iteration_count,
            explained_variance=embed.explained_variance,
            aligned=embed.aligned,
            alignment_lost=embed.alignment_lost,
            warm_start=embed.warm_start,
            cached=embed.cached,
        )
    if predict:
        seconds[Stage.PREDICT.value] = predict.seconds
        values.update(
            link_count=predict.link_count,
            evaluation=predict.evaluation,
            note=predict.note,
            precision_at_n=predict.precision_at_n,
            confirmed_link_count=predict.confirmed_link_count,
            previous_link_count=predict.previous_link_count,
        )
    return RunMetrics(
        run_id=run_id,
        node_count=extract.node_count,
        relationship_count=extract.relationship_count,
        seconds=seconds,
        **values,
    )
