"""The JSON files of a run directory, as one model for each.

`RunMetrics` and `RunSummary` describe the fields that users see. In each stage's metadata,
`seconds` is the duration of the stage.
"""

from typing import ClassVar, Literal, Self

from pydantic import Field

from tdne_ops.config.job import Job
from tdne_ops.storage import schemas
from tdne_ops.storage.base import StoredModel, configure_keys
from tdne_ops.storage.metrics import EvaluationMetadata, RunMetrics
from tdne_ops.storage.model_metadata import EmbeddingModelMetadata

type QualityStatus = Literal["passed", "warning", "failed"]

VERDICTS: dict[QualityStatus, str] = {"passed": "Yes", "warning": "With care", "failed": "No"}


class MetadataFile(StoredModel):
    """A model that is stored as the file `file_name` of a run directory."""

    file_name: ClassVar[str]


class RunManifest(MetadataFile):
    """The origin of a run. It is written once, before any stage."""

    model_config = configure_keys(schemas.MANIFEST_KEYS)
    file_name = schemas.MANIFEST_FILE

    format_version: int
    """The format that the run was created in."""
    database_id: str | None
    database_address: str | None
    """None in format 1. A restored copy has the same `database_id` at another address."""
    dag_id: str | None
    scheduled_at: int | None
    """The logical date of the scheduler's run, in epoch milliseconds."""
    job: Job


class ProjectionMetadata(StoredModel):
    """The part of the database that was read, and the properties that identify its nodes."""

    model_config = configure_keys(schemas.PROJECTION_KEYS)

    labels: list[str] | None
    relationship_types: list[str]
    id_property: str | None
    unique_keys: dict[str, str]
    """The unique property of each label that has one."""


class ExtractMetadata(MetadataFile):
    """The result of the extract stage."""

    model_config = configure_keys(schemas.EXTRACT_KEYS)
    file_name = schemas.EXTRACT_FILE

    node_count: int
    relationship_count: int
    label_sets: list[list[str]]
    """Indexed by the nodes' `label_set_id`."""
    type_names: list[str]
    """Indexed by the edges' `type_id`."""
    projection: ProjectionMetadata
    previous_run_id: str | None
    """The run that was published when the graph was read, if its directory was intact."""
    has_predecessor: bool
    """Whether the job had published results, even if their run directory is lost."""
    read_at: int
    """The server's time when the graph was read, in epoch milliseconds."""
    observed_read_at: int | None
    """The job state's `read_at` when this run started."""
    fingerprint: str
    history: list[RunMetrics]
    """The metrics of the runs that were published before, oldest first."""
    seconds: float = 0.0


class EmbedMetadata(EmbeddingModelMetadata, MetadataFile):
    """The result of the embed stage. `save_embedding_model` creates it."""

    model_config = configure_keys(schemas.EMBED_KEYS)
    file_name = schemas.EMBED_FILE

    rank: int
    warm_start: bool
    aligned: bool = False
    alignment_lost: bool = False
    cached: bool = False
    seconds: float = 0.0


class PredictMetadata(MetadataFile):
    """The result of the predict stage."""

    model_config = configure_keys(schemas.PREDICT_KEYS)
    file_name = schemas.PREDICT_FILE

    link_count: int
    evaluation: EvaluationMetadata | None = None
    note: str | None = None
    precision_at_n: float | None = None
    confirmed_link_count: int | None = None
    previous_link_count: int | None = None
    cached: bool = False
    seconds: float = 0.0


class WriteCounts(StoredModel):
    """What a write changed in the database or, in a dry run, would change."""

    model_config = configure_keys(schemas.WRITE_COUNT_KEYS)

    embedding_written: int = 0
    """The number of role vectors that were written."""
    embedding_unchanged: int = 0
    """The number of role vectors that were within tolerance of the stored ones."""
    features_written: int = 0
    """The number of feature vectors that were written."""
    features_unchanged: int = 0
    """The number of feature vectors that were within tolerance of the stored ones."""
    vectors_removed: int = 0
    """The number of obsolete vectors that were removed."""
    links_created: int = 0
    """The number of predicted relationships that were created."""
    links_changed: int = 0
    """The number of predicted relationships whose properties were updated."""
    links_removed: int = 0
    """The number of predicted relationships that were deleted."""
    links_unchanged: int = 0
    """The number of predicted relationships that needed no update."""
    indexes_created: int = 0
    """The number of indexes that were created."""
    indexes_removed: int = 0
    """The number of indexes that were dropped."""
    nodes_skipped: int = 0
    """The number of nodes that were not written, because they changed after the read."""
    links_skipped: int = 0
    """The number of links that were not written, because an endpoint changed after the read."""

    def __add__(self, other: "WriteCounts") -> Self:
        addends = dict(other)
        return self.model_copy(update={name: count + addends[name] for name, count in self})

    @property
    def has_changes(self) -> bool:
        """Whether anything was created, updated or removed."""
        change_counts = (
            self.embedding_written,
            self.features_written,
            self.vectors_removed,
            self.links_created,
            self.links_changed,
            self.links_removed,
            self.indexes_created,
            self.indexes_removed,
        )
        return any(change_counts)


class WriteMetadata(MetadataFile):
    """The result of the write stage."""

    model_config = configure_keys(schemas.WRITE_KEYS)
    file_name = schemas.WRITE_FILE

    counts: WriteCounts
    dry_run: bool
    """True for a preview too."""
    seconds: float = 0.0


class QualityReport(MetadataFile):
    """The result of the report stage."""

    model_config = configure_keys(schemas.QUALITY_REPORT_KEYS)
    file_name = schemas.REPORT_FILE

    status: QualityStatus
    """The most severe status of the quality checks."""
    warnings: list[str] = Field(default_factory=list)
    """The messages of the checks that did not pass, most severe first."""
    seconds: float = 0.0

    @property
    def verdict(self) -> str:
        """`status` as the answer to the report's question, "Can I trust this run?"."""
        return VERDICTS[self.status]


class StopMetadata(MetadataFile):
    """Exists only if the last attempt to write the run was refused."""

    model_config = configure_keys(schemas.STOP_KEYS)
    file_name = schemas.STOP_FILE

    reason: str


class DisplayNames(MetadataFile):
    """The `name` or `title` properties of the nodes in the report's links."""

    model_config = configure_keys(schemas.DISPLAY_NAMES_KEYS)
    file_name = schemas.DISPLAY_NAMES_FILE

    names: dict[int, str]
    """By row index in the table of nodes."""
