"""Run the transactions of a write, fenced by the job's lease."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import LOCK_TIMEOUT, Database, Transaction
from tdne_ops.neo4j.lease import Lease, hold_lease
from tdne_ops.neo4j.write.mode import WriteMode

WRITER_THREAD_COUNT = 2


@dataclass(frozen=True)
class WriteExecutor:
    """Runs transactions that commit only while the job's lease is held.

    Parameters
    ----------
    database : Database
    lease : Lease
        The job's lease. A dry run neither acquires nor renews it.
    mode : WriteMode
        In a dry run, all transactions are read transactions, so the server rejects any write.
    """

    database: Database
    lease: Lease
    mode: WriteMode

    def renew_lease(self, tx: Transaction | None = None) -> None:
        """Renew the lease in `tx`, or else in a transaction of its own."""
        if self.mode is WriteMode.DRY_RUN:
            return
        if tx is None:
            self.database.execute_transaction(self.lease.renew, write=True)
        else:
            self.lease.renew(tx)

    def execute_batches[T](
        self,
        callback: Callable[[Transaction, Any], T],
        batches: list[Any],
        get_timeout: Callable[[Any], float] = lambda _: LOCK_TIMEOUT,
    ) -> Iterator[T]:
        """Run one transaction for each batch, and yield the results in order.

        Parameters
        ----------
        callback : callable
            Takes the transaction and a batch. It must be idempotent.
        batches : list
            See `map_batches`, which may split a batch.
        get_timeout : callable, optional
            Returns a batch's timeout in seconds. A dry run takes no locks, and does not use it.
        """

        def execute_batch(batch: Any) -> T:
            def run_fenced(tx: Transaction) -> T:
                result = callback(tx, batch)
                self.renew_lease(tx)
                return result

            if self.mode is WriteMode.DRY_RUN:
                return self.database.execute_transaction(run_fenced, write=False)
            timeout = get_timeout(batch)
            return self.database.execute_transaction(run_fenced, write=True, timeout=timeout)

        return map_batches(execute_batch, batches, WRITER_THREAD_COUNT)


@contextmanager
def open_executor(database: Database, job_name: str, mode: WriteMode) -> Iterator[WriteExecutor]:
    """Yield an executor for a job. In the mode `APPLY`, the block holds the job's lease."""
    if mode is WriteMode.DRY_RUN:
        yield WriteExecutor(database, Lease(job_name), mode)
    else:
        with hold_lease(database, job_name) as lease:
            yield WriteExecutor(database, lease, mode)
