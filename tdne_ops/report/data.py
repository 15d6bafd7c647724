"""The inputs of the HTML pages. Their size does not grow with the graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tdne_ops.storage.metrics import RunMetrics
from tdne_ops.storage.summary import RunSummary


@dataclass(frozen=True)
class ReportLink:
    """A row of the table of links, with display names in place of row indexes."""

    rank: int
    source: str
    target: str
    score: float
    probability: float | None
    reason: str | None
    via: list[str]


@dataclass(frozen=True)
class ReportData:
    """All that a run's report shows.

    Attributes
    ----------
    summary : RunSummary
        The run, which has finished at least the predict stage.
    stop_reason : str or None
        Why its write was refused, if it was.
    settings : mapping
        The job's settings that differ from their defaults.
    history : list of RunMetrics
        The runs that were published before it, oldest first.
    links : list of ReportLink
        Its top links.
    labels : list of str
        The labels of each node in a sample of the nodes.
    feature_vectors, role_vectors : numpy.ndarray
        The vectors of the same sample.
    step_factor : numpy.ndarray
        The CP factor of shape (n_steps, rank).
    """

    summary: RunSummary
    stop_reason: str | None
    settings: Mapping[str, object]
    history: list[RunMetrics]
    links: list[ReportLink]
    labels: list[str]
    feature_vectors: np.ndarray
    role_vectors: np.ndarray
    step_factor: np.ndarray

    @property
    def previous_metrics(self) -> RunMetrics | None:
        """The metrics of the last published run, if there is one."""
        return self.history[-1] if self.history else None


@dataclass(frozen=True)
class RunListRow:
    """A row of `runs.html`, which takes `dag_id` and a list of these as `runs`."""

    run_id: str
    job_name: str
    verdict: str
    relationship_count: int
    precision: float | None
    dag_run_id: str
    report_url: str
