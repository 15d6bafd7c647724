"""Evaluate link prediction on a job's graph, without a run directory or a write."""

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.config.job import Job
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.read.snapshot import read_graph
from tdne_ops.pipeline.node_seeds import assign_seeds, build_seeded_snapshot
from tdne_ops.pipeline.projection import resolve_job_projection
from tdne_ops.pipeline.results import EvaluationResult


def evaluate_job(
    job: Job, connection: Connection, time_property: str | None = None
) -> EvaluationResult:
    """Measure precision and recall on a held-out tenth of the edges.

    Parameters
    ----------
    job : Job
    connection : Connection
    time_property : str, optional
        A relationship property. With it, the latest tenth is held out, and not a random one.

    Returns
    -------
    EvaluationResult
    """
    with connection.open() as database:
        projection = resolve_job_projection(database, job, time_property)
        graph = read_graph(database, job.source, projection, time_property)
        graph = assign_seeds(database, graph, previous_run=None)
    snapshot = build_seeded_snapshot(graph, job.directed)
    with open_cpu_backend(job.n_jobs) as backend:
        predictor = LinkPredictor(snapshot, job.prediction, job.random_state, backend)
        evaluation = predictor.evaluate(by_time=bool(time_property))
    return EvaluationResult.from_evaluation(snapshot, evaluation)
