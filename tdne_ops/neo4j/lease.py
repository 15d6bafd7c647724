"""A lease on a job's `TdneJob` node, so that one run at a time writes the job's results."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from uuid import uuid4

from neo4j.exceptions import DriverError, Neo4jError

from tdne_ops.errors import TransientError
from tdne_ops.neo4j.database import Database, Transaction, run_query
from tdne_ops.neo4j.job_state import JOB_CONSTRAINT_NAME, LOCK_JOB_NODE, MAX_CLOCK_SKEW
from tdne_ops.storage import schemas

log = logging.getLogger(__name__)

LEASE_DURATION = 30  # seconds
POLL_INTERVAL = 0.5  # seconds
RELEASE_TIMEOUT = 5.0  # seconds

_JOB_PATTERN = f"(job:{schemas.JOB_LABEL} {{{schemas.JOB_NAME}: $job_name}})"
_OWNER = f"job.{schemas.JOB_OWNER}"
_EXPIRES = f"job.{schemas.JOB_EXPIRES}"


@dataclass(frozen=True)
class Lease:
    """The exclusive right to write a job's results. It expires unless transactions renew it.

    Parameters
    ----------
    job_name : str
    owner : str, optional
        A token that is unique to the holder.
    """

    job_name: str
    owner: str = field(default_factory=lambda: uuid4().hex)

    def try_acquire(self, tx: Transaction) -> bool:
        """Acquire the lease unless another run holds it, and return whether that succeeded."""
        query = f"MERGE {_JOB_PATTERN} ON CREATE SET job.{schemas.JOB_FORMAT} = $version"
        run_query(tx, query, job_name=self.job_name, version=schemas.FORMAT_VERSION)
        is_available = f"""
            {_OWNER} IS NULL OR {_OWNER} = $owner OR {_EXPIRES} < timestamp()
            OR {_EXPIRES} > timestamp() + 1000 * $duration + {MAX_CLOCK_SKEW}"""
        return self._extend_if(tx, is_available)

    def renew(self, tx: Transaction) -> None:
        """Extend the lease, and lock the job's node until `tx` ends.

        The lock ensures that `tx` cannot commit after another run has acquired the lease.

        Raises
        ------
        TransientError
            If the lease has expired and another run has acquired it.
        """
        if not self._extend_if(tx, f"{_OWNER} = $owner"):
            raise TransientError(
                f"The lease of job {self.job_name!r} expired, and another run took over. "
                "Let it finish."
            )

    def release(self, tx: Transaction) -> None:
        """Release the lease, and delete the job's node if the job owns no properties."""
        query = f"""
            MATCH {_JOB_PATTERN} {LOCK_JOB_NODE}
            WITH job WHERE {_OWNER} = $owner REMOVE {_OWNER}, {_EXPIRES}
            WITH job WHERE coalesce(job.{schemas.JOB_PROPERTIES}, []) = [] DELETE job"""
        run_query(tx, query, job_name=self.job_name, owner=self.owner)

    def _extend_if(self, tx: Transaction, condition: str) -> bool:
        query = f"""
            MATCH {_JOB_PATTERN} {LOCK_JOB_NODE}
            WITH job WHERE {condition}
            SET {_OWNER} = $owner, {_EXPIRES} = datetime.realtime().epochMillis + 1000 * $duration
            RETURN 1"""
        rows = run_query(
            tx, query, job_name=self.job_name, owner=self.owner, duration=LEASE_DURATION
        )
        return bool(rows)


@contextmanager
def hold_lease(database: Database, job_name: str) -> Iterator[Lease]:
    """Acquire a job's lease, and release it after the block.

    Raises
    ------
    TransientError
        If another run still holds the lease after a terminated run's lease would have expired.
    """
    database.write(
        f"CREATE CONSTRAINT {JOB_CONSTRAINT_NAME} IF NOT EXISTS "
        f"FOR (job:{schemas.JOB_LABEL}) REQUIRE job.{schemas.JOB_NAME} IS UNIQUE"
    )
    lease = Lease(job_name)
    deadline = time.monotonic() + 2 * LEASE_DURATION
    if not database.execute_transaction(lease.try_acquire, write=True):
        log.info("Waiting for another run of job %r to finish its write", job_name)
        while not database.execute_transaction(lease.try_acquire, write=True):
            if time.monotonic() > deadline:
                raise TransientError(
                    f"Another run of job {job_name!r} is writing. Try again after it finishes."
                )
            time.sleep(POLL_INTERVAL)
    try:
        yield lease
    finally:
        with suppress(DriverError, Neo4jError):  # if the server is unavailable, the lease expires
            database.execute_transaction(
                lease.release, write=True, timeout=RELEASE_TIMEOUT, retry_timeout=0
            )
