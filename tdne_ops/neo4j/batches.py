"""Process batches on a few threads, and halve those that exceed the server's limits."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from neo4j.exceptions import Neo4jError

from tdne_ops.neo4j.driver_errors import is_splittable

# Two threads keep the server busy while one unpacks a result. More would slow its other clients.
READER_THREAD_COUNT = 3

# Tells `Database.execute_transaction` to raise a splittable error, and not to retry it.
can_split_batch = ContextVar("can_split_batch", default=False)


def map_batches[T](
    function: Callable[[Any], T], batches: Iterable[Any], thread_count: int = READER_THREAD_COUNT
) -> Iterator[T]:
    """Apply `function` to each batch, and yield the results in order.

    A batch that runs out of memory or times out is halved, and so has several results. A batch of
    one item is retried with backoff.

    Parameters
    ----------
    function : callable
        Takes a batch, and runs idempotent transactions.
    batches : iterable
        Each batch supports `len` and slicing.
    thread_count : int
    """

    def process_batch(batch: Any) -> list[T]:
        can_split_batch.set(len(batch) > 1)
        try:
            return [function(batch)]
        except Neo4jError as error:
            if not is_splittable(error) or len(batch) <= 1:
                raise
        middle = len(batch) // 2
        return process_batch(batch[:middle]) + process_batch(batch[middle:])

    with open_thread_pool(thread_count) as pool:
        for results in pool.map(process_batch, batches):
            yield from results


@contextmanager
def open_thread_pool(thread_count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool that joins its threads after an error, but not after an interrupt.

    Interrupts, such as a task timeout or a signal, do not derive from `Exception`.
    """
    pool = ThreadPoolExecutor(thread_count)
    try:
        yield pool
    except Exception:
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
