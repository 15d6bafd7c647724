"""The input of a write."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from tdne_ops.config.output import OutputSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.config.source import SourceSettings
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.write.vector_comparison import VectorSpec
from tdne_ops.neo4j.write.vectors import VectorPart
from tdne_ops.storage.metrics import RunMetrics


@dataclass(frozen=True, kw_only=True)
class RunResults:
    """All that is needed to publish a run.

    Parameters
    ----------
    job_name, run_id : str
    source : SourceSettings
    prediction : PredictionSettings
    output : OutputSettings
        The settings that the run was started with.
    read_at : int
        When the run read the graph, in the server's epoch milliseconds.
    observed_read_at : int or None
        The job's `JobState.read_at` when the run started.
    scheduled_at : int or None
        The logical date of a scheduled run, in epoch milliseconds.
    metrics : RunMetrics
    nodes : NodeReferences
        With their current element ids; see `relocate_nodes`.
    role_spec, feature_spec : VectorSpec
    vector_parts : iterable of VectorPart
        The vectors in the order of `nodes`. It is iterated once.
    links : pyarrow.Table
        The source and target as rows of `nodes`, and the properties of each link.
    """

    job_name: str
    run_id: str
    source: SourceSettings
    prediction: PredictionSettings
    output: OutputSettings
    read_at: int
    observed_read_at: int | None
    scheduled_at: int | None
    metrics: RunMetrics
    nodes: NodeReferences
    role_spec: VectorSpec
    feature_spec: VectorSpec
    vector_parts: Iterable[VectorPart]
    links: pa.Table

    @property
    def vector_specs(self) -> list[VectorSpec]:
        """The specs of both vectors."""
        return [self.role_spec, self.feature_spec]

    @property
    def vector_properties(self) -> list[str]:
        """The property names of both vectors."""
        return [spec.property_name for spec in self.vector_specs]
