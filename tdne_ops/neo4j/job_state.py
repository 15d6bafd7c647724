"""A job's `TdneJob` node: which names the job owns, and which runs it has published."""

import logging
import time
from dataclasses import dataclass, field
from typing import Self

from tdne_ops.errors import check_format_version
from tdne_ops.neo4j.database import Database, Row, Transaction, run_query
from tdne_ops.storage import schemas
from tdne_ops.storage.metrics import RunMetrics
from tdne_ops.storage.migrations import OBSOLETE_JOB_PROPERTIES, migrate_job_state

log = logging.getLogger(__name__)

JOB_CONSTRAINT_NAME = "tdne_job_name"
MAX_CLOCK_SKEW = 60_000  # milliseconds; a stored time further in the future is from a wrong clock
# A write that changes nothing, and locks the node `job` until the transaction ends.
LOCK_JOB_NODE = f"SET job.{schemas.JOB_FORMAT} = job.{schemas.JOB_FORMAT}"


@dataclass(frozen=True)
class JobState:
    """The state of a job in one database.

    Parameters
    ----------
    name : str
    properties : list of str
        All node properties that may hold the job's vectors.
    relationship_types : list of str
        All types that may hold the job's links.
    run_ids : list of str
        The published runs, with the current one last.
    read_at : int
        When the newest run that began to write had read the graph, in the server's epoch
        milliseconds.
    scheduled_at : int
        The latest logical date of a scheduled run, in epoch milliseconds.
    metrics : RunMetrics, optional
        The metrics of the current run.
    writing_run_id : str, optional
        A run whose write has begun and not finished.
    """

    name: str
    properties: list[str] = field(default_factory=list)
    relationship_types: list[str] = field(default_factory=list)
    run_ids: list[str] = field(default_factory=list)
    read_at: int = 0
    scheduled_at: int = 0
    metrics: RunMetrics | None = None
    writing_run_id: str | None = None

    @property
    def is_empty(self) -> bool:
        """Whether the job owns nothing, as when its node holds only a lease."""
        return not self.properties and not self.relationship_types

    @property
    def valid_scheduled_at(self) -> int:
        """`scheduled_at`, or 0 if the scheduler's clock was ahead when it was stored."""
        is_valid = self.scheduled_at <= 1000 * time.time() + MAX_CLOCK_SKEW
        return self.scheduled_at if is_valid else 0

    @classmethod
    def _from_properties(cls, properties: Row) -> Self:
        name = properties[schemas.JOB_NAME]
        version = properties.get(schemas.JOB_FORMAT, 1)
        check_format_version(
            f"The {schemas.JOB_LABEL} node of job {name!r}", version, schemas.FORMAT_VERSION
        )
        properties = migrate_job_state(properties)
        return cls(
            name=name,
            properties=properties.get(schemas.JOB_PROPERTIES, []),
            relationship_types=properties.get(schemas.JOB_TYPES, []),
            run_ids=properties.get(schemas.JOB_RUNS, []),
            read_at=properties.get(schemas.JOB_READ_AT, 0),
            scheduled_at=properties.get(schemas.JOB_SCHEDULED_AT, 0),
            metrics=_parse_metrics(name, properties.get(schemas.JOB_METRICS)),
            writing_run_id=properties.get(schemas.JOB_WRITING),
        )

    def _to_properties(self) -> Row:
        return {
            schemas.JOB_FORMAT: schemas.FORMAT_VERSION,
            schemas.JOB_PROPERTIES: self.properties,
            schemas.JOB_TYPES: self.relationship_types,
            schemas.JOB_RUNS: self.run_ids,
            schemas.JOB_READ_AT: self.read_at,
            schemas.JOB_SCHEDULED_AT: self.scheduled_at,
            schemas.JOB_METRICS: self.metrics.to_json() if self.metrics else None,
            schemas.JOB_WRITING: self.writing_run_id,
        }


def _parse_metrics(job_name: str, text: str | None) -> RunMetrics | None:
    """One job's damaged metrics must not block every job, since each reads all the states."""
    try:
        return RunMetrics.from_json(text) if text else None
    except ValueError:
        log.warning("The metrics of job %r are damaged, and are ignored", job_name)
        return None


def fetch_job_states(database: Database) -> dict[str, JobState]:
    """Return the states of all jobs by name, in a read transaction."""
    return database.execute_transaction(read_job_states, write=False)


def read_job_states(tx: Transaction, *, lock: bool = False) -> dict[str, JobState]:
    """Return the states of all jobs by name. With `lock`, lock their nodes until `tx` ends."""
    # All transactions lock the nodes in the same order, so that they do not deadlock.
    query = f"""
        MATCH (job:{schemas.JOB_LABEL}) WITH job ORDER BY job.{schemas.JOB_NAME}
        {LOCK_JOB_NODE if lock else ""}
        RETURN properties(job) AS properties"""
    states = [JobState._from_properties(row["properties"]) for row in run_query(tx, query)]
    return {state.name: state for state in states}


def write_job_state(tx: Transaction, state: JobState) -> None:
    """Store `state` in the current format. The job's lease must have been renewed in `tx`."""
    changes = dict.fromkeys(OBSOLETE_JOB_PROPERTIES) | state._to_properties()  # null removes a key
    query = f"MATCH (job:{schemas.JOB_LABEL} {{{schemas.JOB_NAME}: $name}}) SET job += $changes"
    run_query(tx, query, name=state.name, changes=changes)


def list_existing_jobs(job_states: dict[str, JobState]) -> list[str]:
    """Return the names of the jobs that own results."""
    return [name for name, state in job_states.items() if not state.is_empty]
