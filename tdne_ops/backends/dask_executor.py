"""Execution of coarse tasks on the workers of a Dask cluster."""

import pickle
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Lock
from typing import Any

from distributed import Client, Future, Worker, get_worker

from tdne_ops.backends.blas import limit_blas_threads
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.pool import ThreadPool

PICKLE_PROTOCOL = 5

_helper_executors = weakref.WeakKeyDictionary[Worker, ThreadPoolExecutor]()
_helper_executors_lock = Lock()


class DaskExecutor:
    """A `TaskExecutor` whose handles are Dask futures.

    Parameters
    ----------
    client : distributed.Client
    partition_count : int
        The total number of worker threads.
    """

    def __init__(self, client: Client, partition_count: int) -> None:
        self.partition_count = partition_count
        self._client = client
        self._broadcast_futures: dict[int, Future] = {}  # by the id of the value

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Start `function(*arguments, cpu_backend)` on a worker."""
        return self._client.submit(_run_task, function, *arguments, pure=False)

    def gather(self, handle: Future) -> Any:
        """Wait for `handle`, and return its result."""
        return handle.result()

    def broadcast(self, value: Any) -> Future:
        """Send `value` to the cluster once. The future is cached until `value` is finalized.

        It is sent as a task, which the scheduler can run again. Data from `Client.scatter` would
        be lost with its worker.
        """
        key = id(value)
        if key not in self._broadcast_futures:
            payload = pickle.dumps(value, PICKLE_PROTOCOL)
            self._broadcast_futures[key] = self._client.submit(pickle.loads, payload, pure=False)
            weakref.finalize(value, self._broadcast_futures.pop, key)
        return self._broadcast_futures[key]


class _WorkerThreadPool(ThreadPool):
    """The thread pool of one Dask task. Create it on the thread that runs the task."""

    def __init__(self, worker: Worker) -> None:
        super().__init__(worker.state.nthreads, _get_helper_executor(worker))
        self._worker_state = worker.state
        self._task_state = worker.state.tasks[worker.get_current_task()]

    def starmap[T](
        self, function: Callable[..., T], argument_tuples: Iterable[Sequence[Any]]
    ) -> list[T]:
        # Dask cannot interrupt a running task, so the task polls for its cancellation.
        if self._task_state.state == "cancelled":
            raise CancelledError
        # Use only the threads that the worker's other tasks leave idle.
        idle_thread_count = self._worker_state.nthreads - self._worker_state.executing_count
        self.thread_count = 1 + max(idle_thread_count, 0)
        return super().starmap(function, argument_tuples)


def _get_helper_executor(worker: Worker) -> ThreadPoolExecutor:
    """Return the helper threads that all tasks on `worker` share.

    A worker with T threads runs up to T tasks, so an executor for each task would start T² threads.
    """
    with _helper_executors_lock:
        if worker not in _helper_executors:
            helper_count = max(worker.state.nthreads - 1, 1)
            _helper_executors[worker] = ThreadPoolExecutor(helper_count, "tdne")
        return _helper_executors[worker]


def _run_task(function: Callable[..., Any], *arguments: Any) -> Any:
    with limit_blas_threads():
        return function(*arguments, CpuBackend(_WorkerThreadPool(get_worker())))
