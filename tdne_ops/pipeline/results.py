"""The results of the commands, as JSON for programs and as text for terminals."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from tdne_ops.config.stages import Stage
from tdne_ops.link_prediction.metrics import UNTRAINED_NOTE, Evaluation
from tdne_ops.report import text
from tdne_ops.storage.metadata import QualityStatus, WriteCounts
from tdne_ops.storage.metrics import EvaluationMetadata, RunMetrics

if TYPE_CHECKING:  # it imports Numba
    from tdne_ops.graph.snapshot import GraphSnapshot

BYTES_PER_GIGABYTE = 1e9


class CommandResult(BaseModel):
    """The base class of the commands' results. JSON keys are spelled as in `RunSummary`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON, without the fields that are None."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    @abstractmethod
    def format_text(self) -> str:
        """Return the result as text for a terminal."""


class JobStatus(CommandResult):
    """The result of `tdne status`. In JSON, the keys of `metrics` are at the top level."""

    job: str
    """The job's name."""
    run_id: str | None = Field(serialization_alias="run")
    """The id of the published run, or null if it is unknown."""
    metrics: RunMetrics | None = None
    """The published run's metrics."""
    writing_run_id: str | None = Field(default=None, serialization_alias="writing_run")
    """The id of a run whose write is in progress or was interrupted."""
    note: str | None = None
    """Why the published run is unknown."""

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        metrics = values.pop("metrics", {})
        return {"job": self.job, **metrics, "run": self.run_id, **values}

    def format_text(self) -> str:
        rows = {"job": self.job}
        if self.run_id:
            rows["run"] = self.run_id
        if self.writing_run_id:
            rows["unfinished"] = (
                f"the write of run {self.writing_run_id} is in progress or was interrupted"
            )
        if self.note:
            rows["note"] = self.note
        if self.metrics:
            rows |= text.describe_metrics(self.metrics)
        return text.format_lines(rows)


class ChangeResult(CommandResult):
    """The result of `tdne rollback` and `tdne clean`.

    In JSON, the keys of `counts` are at the top level.
    """

    job: str
    """The job's name."""
    run_id: str | None = Field(default=None, serialization_alias="run")
    """The id of the run that a rollback published."""
    dry_run: bool
    """Whether the changes were only counted."""
    counts: WriteCounts
    """The numbers of vectors, relationships and indexes that were changed."""

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        counts = values.pop("counts")
        return values | counts

    def format_text(self) -> str:
        rows = {"job": self.job}
        if self.run_id:
            rows["run"] = self.run_id
        return text.format_lines(rows | text.describe_write(self.counts, self.dry_run))


class GraphResult(CommandResult):
    """The base class of the results that state the size of a graph."""

    node_count: int = Field(serialization_alias="nodes")
    """The number of nodes."""
    relationship_count: int = Field(serialization_alias="relationships")
    """The number of relationships."""

    def _describe_graph(self) -> dict[str, str]:
        return text.describe_graph(self.node_count, self.relationship_count)


class LoadResult(GraphResult):
    """The result of `tdne load`."""

    relationships_created: int
    """The number of relationships that were not in the database before."""

    def format_text(self) -> str:
        rows = self._describe_graph()
        rows["created"] = f"{self.relationships_created:,} relationships"
        return text.format_lines(rows)


class EstimateResult(GraphResult):
    """The result of `tdne estimate`."""

    link_count: int = Field(serialization_alias="links")
    """The maximum number of predicted links."""
    memory_bytes: int
    """The estimated peak memory of a run."""
    memory_limit_bytes: int
    """The memory of the machine, or of the container if that is less."""
    fits_in_memory: bool
    """Whether a run would pass its memory check."""
    estimated_seconds: dict[Stage, int]
    """The approximate duration of each stage. That of write is for the job's first write."""
    note: str | None = None
    """If the job does not fit in memory, the setting to change."""

    def format_text(self) -> str:
        rows = {"note": self.note} if self.note else {}
        rows |= self._describe_graph()
        required_gigabytes = self.memory_bytes / BYTES_PER_GIGABYTE
        available_gigabytes = self.memory_limit_bytes / BYTES_PER_GIGABYTE
        rows["memory"] = f"{required_gigabytes:.1f} GB of {available_gigabytes:.1f}"
        for stage, seconds in self.estimated_seconds.items():
            heading = "first write" if stage is Stage.WRITE else stage.value
            rows[heading] = f"about {max(seconds, 1):,} s"
        rows["links"] = f"{self.link_count:,}"
        return text.format_lines(rows)


class EvaluationResult(GraphResult):
    """The result of `tdne evaluate`."""

    evaluation: EvaluationMetadata
    """Precision and recall on the held-out edges, for the model and two baselines."""
    note: str | None = None
    """Present if the graph has too few edges to train a ranker."""

    @classmethod
    def from_evaluation(cls, snapshot: "GraphSnapshot", evaluation: Evaluation) -> Self:
        """Combine the size of `snapshot` with the metrics that were measured on it."""
        return cls(
            node_count=len(snapshot.nodes.keys),
            relationship_count=len(snapshot.edges),
            evaluation=EvaluationMetadata.from_evaluation(evaluation),
            note=None if evaluation.is_trained else UNTRAINED_NOTE,
        )

    def format_text(self) -> str:
        rows = {"note": self.note} if self.note else {}
        rows |= self._describe_graph()
        return text.format_lines(rows | text.describe_evaluation(self.evaluation))


class ExportResult(CommandResult):
    """The result of a command that writes a table: `tdne export`, `embed` and `predict`."""

    run_id: str | None = Field(default=None, serialization_alias="run")
    """The id of the exported run. Absent for an edge list."""
    path: str
    """The output file."""
    row_count: int
    """The number of rows in the output file."""

    def format_text(self) -> str:
        return text.format_lines({"path": self.path, "rows": f"{self.row_count:,}"})


class ReportResult(CommandResult):
    """The result of `tdne report`."""

    run_id: str = Field(serialization_alias="run")
    """The id of the reported run."""
    path: str
    """The HTML file."""
    status: QualityStatus
    """The outcome of the quality checks: passed, warning or failed."""
    verdict: str
    """The same outcome as the report words it: Yes, With care or No."""

    def format_text(self) -> str:
        return self.path
