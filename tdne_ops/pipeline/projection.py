"""Resolve a job's projection for the commands that read the database and create no run."""

from tdne_ops.config.job import Job
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import fetch_job_states
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.neo4j.read.projection import resolve_projection
from tdne_ops.neo4j.read.statistics import count_projection


def resolve_job_projection(
    database: Database, job: Job, time_property: str | None = None
) -> GraphProjection:
    """Check the names in `job` against the database, and return what the job would read."""
    job_states = fetch_job_states(database)
    return resolve_projection(
        database, job.source, job.prediction, job.output, job_states, time_property
    )


def count_database_graph(job: Job, connection: Connection) -> tuple[int, int]:
    """Return upper bounds on the numbers of nodes and relationships that `job` would read."""
    with connection.open() as database:
        return count_projection(database, resolve_job_projection(database, job))
