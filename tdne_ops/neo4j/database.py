"""Run transactions, and retry them after transient errors."""

import re
from collections.abc import Callable
from functools import cached_property
from threading import Event
from typing import Any, NamedTuple

import neo4j
from tenacity import (
    Retrying,
    retry_if_exception,
    stop_after_delay,
    stop_when_event_set,
    wait_random_exponential,
)

from tdne_ops.neo4j.batches import can_split_batch, open_thread_pool
from tdne_ops.neo4j.driver_errors import is_retryable, is_splittable

Transaction = neo4j.Transaction
type Row = dict[str, Any]

TRANSACTION_TIMEOUT = 600.0  # seconds
# A write that waits for one lock blocks other writers on all the locks that it holds. The server
# checks timeouts every 2 s, so it blocks them for at most 4 s.
LOCK_TIMEOUT = 2.0
RETRY_TIMEOUT = 60.0  # long enough for a server restart
INITIAL_BACKOFF = 0.1
MAX_BACKOFF = 4.0
FETCH_SIZE = 10_000  # rows


class DatabaseInfo(NamedTuple):
    """The identity and the clock of a database."""

    id: str  # a copy that is restored from a backup has the same id
    address: str  # host:port/name, which distinguishes such copies
    server_time: int  # epoch milliseconds


class Database:
    """An open database. Transactions are retried, so each must be idempotent.

    Parameters
    ----------
    driver : neo4j.Driver
    name : str or None
        The name of the database, or None for the user's home database.
    """

    def __init__(self, driver: neo4j.Driver, name: str | None) -> None:
        self._driver = driver
        self._name = name
        self._retries_canceled = Event()
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()

    @cached_property
    def version(self) -> tuple[int, ...]:
        """The server's major and minor version."""
        query = "CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN *"
        version_text = self.read(query)[0]["versions"][0]
        return tuple(map(int, re.findall(r"\d+", version_text)[:2]))

    def fetch_info(self) -> DatabaseInfo:
        """Return the database's id, address and current time."""
        [row] = self.read("CALL db.info() YIELD id, name RETURN id, name, timestamp() AS now")
        address = f"{get_server_address(self._driver)}/{row['name']}"
        return DatabaseInfo(row["id"], address, row["now"])

    def fetch_leader_bookmark(self) -> None:
        """Make later reads see all committed writes, even on a cluster member that lags."""
        self.write("RETURN 1")

    def cancel_retries(self) -> None:
        """Stop the retries of all transactions, including those of other threads."""
        self._retries_canceled.set()

    def execute_transaction[T](
        self,
        callback: Callable[[Transaction], T],
        *,
        write: bool,
        timeout: float = TRANSACTION_TIMEOUT,
        retry_timeout: float = RETRY_TIMEOUT,
    ) -> T:
        """Run `callback` in a transaction, and retry it after transient errors.

        The driver's managed transactions are not used: they do not retry after a lost commit
        reply, and they keep retrying a batch that cannot fit in memory.

        Parameters
        ----------
        callback : callable
            Takes the transaction. It must be idempotent, even after a successful commit.
        write : bool
            Whether the transaction may write.
        timeout : float
            The seconds after which the server terminates one attempt.
        retry_timeout : float
            The seconds after which no further attempt starts.

        Returns
        -------
        object
            The result of `callback`.
        """

        def run_attempt() -> T:
            with (
                self._driver.session(
                    database=self._name,
                    default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
                    bookmark_manager=self._bookmarks,
                    fetch_size=FETCH_SIZE,
                ) as session,
                session.begin_transaction({"app": "tdne-ops"}, timeout) as transaction,
            ):
                return callback(transaction)

        can_split = can_split_batch.get()

        def should_retry(error: BaseException) -> bool:
            will_be_split = can_split and is_splittable(error)
            return is_retryable(error) and not will_be_split

        retrying = Retrying(
            retry=retry_if_exception(should_retry),
            wait=wait_random_exponential(INITIAL_BACKOFF, MAX_BACKOFF),
            stop=stop_after_delay(retry_timeout) | stop_when_event_set(self._retries_canceled),
            reraise=True,
        )
        # After an interrupt in the calling thread, the driver would wait for its query to end.
        with open_thread_pool(1) as pool:
            return pool.submit(retrying, run_attempt).result()

    def read(self, query: str, **parameters: Any) -> list[Row]:
        """Run `query` in a read transaction, and return its rows."""
        return self.execute_transaction(lambda tx: run_query(tx, query, **parameters), write=False)

    def write(self, query: str, **parameters: Any) -> list[Row]:
        """Run the idempotent `query` in a write transaction, and return its rows."""
        return self.execute_transaction(lambda tx: run_query(tx, query, **parameters), write=True)

    def write_with_lock_timeout(self, query: str, **parameters: Any) -> list[Row]:
        """Run a short write that takes locks which the user's application may need too."""
        return self.execute_transaction(
            lambda tx: run_query(tx, query, **parameters), write=True, timeout=LOCK_TIMEOUT
        )

    def exists(self, pattern: str, condition: str, **parameters: Any) -> bool:
        """Return whether a match of the Cypher `pattern` satisfies `condition`."""
        return bool(self.read(f"MATCH {pattern} WHERE {condition} RETURN 1 LIMIT 1", **parameters))


class _RedactedList(list[Any]):
    """The driver formats each parameter for a debug line, which is slow and would log user data."""

    def __repr__(self) -> str:
        return f"<{len(self)} values>"


def run_query(tx: Transaction, query: str, **parameters: Any) -> list[Row]:
    """Run `query` in the transaction `tx`, and return its rows."""
    redacted_parameters = {
        name: _RedactedList(value) if isinstance(value, list) else value
        for name, value in parameters.items()
    }
    return [dict(record) for record in tx.run(query, redacted_parameters)]


def get_server_address(driver: Any) -> str:
    """Return the normalized host:port of a direct or a routing driver."""
    address = driver.address if hasattr(driver, "address") else driver.initial_addresses[0]
    host = address.host.lower()
    return f"{'127.0.0.1' if host == 'localhost' else host}:{address.port}"
