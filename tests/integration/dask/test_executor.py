"""Tasks on a Dask worker with several threads: thread counts and cancellation.

The task functions are nested, so that they are pickled by value.
"""

import threading
import time

import numpy as np
import pytest
from distributed import Event
from threadpoolctl import threadpool_info, threadpool_limits

from tdne_ops.backends.factory import open_backend
from tests.support.cluster import start_local_cluster
from tests.support.tools import wait_until

THREAD_COUNT = 4
TIMEOUT = 60  # seconds


@pytest.fixture(scope="module")
def client():
    with start_local_cluster(1, thread_count=THREAD_COUNT) as client:
        yield client


@pytest.fixture
def backend(client):
    with open_backend(None, client) as backend:
        yield backend


def count_running_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executing_count).values())


def test_single_task_uses_all_threads_of_the_worker(backend):
    def collect_thread_ids(cpu_backend):
        barrier = threading.Barrier(THREAD_COUNT, timeout=TIMEOUT)

        def get_thread_id():
            barrier.wait()
            return threading.get_ident()

        return set(cpu_backend.pool.starmap(get_thread_id, [()] * THREAD_COUNT**2))

    executor = backend.executor
    assert executor.partition_count == THREAD_COUNT
    assert len(executor.gather(executor.submit(collect_thread_ids))) == THREAD_COUNT


@pytest.mark.parametrize(
    ("task_count", "max_thread_count"),
    [(THREAD_COUNT, THREAD_COUNT), (2, 2 + THREAD_COUNT - 1)],
    ids=["no idle threads", "shared helper threads"],
)
def test_concurrent_tasks_do_not_multiply_threads(task_count, max_thread_count, backend, client):
    def collect_thread_ids(start_event, finish_events, task_index, cpu_backend):
        def get_thread_id():
            time.sleep(0.005)
            return threading.get_native_id()

        start_event.wait(TIMEOUT)
        thread_ids = cpu_backend.pool.starmap(get_thread_id, [()] * 40)
        finish_events[task_index].set()
        for event in finish_events:  # no thread becomes idle before all tasks have finished
            event.wait(TIMEOUT)
        return thread_ids

    executor = backend.executor
    start_event = Event()
    finish_events = [Event() for _ in range(task_count)]
    handles = [
        executor.submit(collect_thread_ids, start_event, finish_events, task_index)
        for task_index in range(task_count)
    ]
    wait_until(lambda: count_running_tasks(client) == task_count, TIMEOUT)
    start_event.set()
    thread_ids = set().union(*map(executor.gather, handles))
    assert task_count <= len(thread_ids) <= max_thread_count


def test_tasks_and_array_operations_use_one_blas_thread(backend, client):
    def count_blas_threads(*_):
        libraries = [info for info in threadpool_info() if info["user_api"] == "blas"]
        return np.array(max(library["num_threads"] for library in libraries))

    def allow_two_blas_threads():
        # threadpoolctl ignores all other threads while the thread that set a limit is alive.
        thread = threading.Thread(target=threadpool_limits, args=(2, "blas"))
        thread.start()
        thread.join()

    # Dask's nanny sets one BLAS thread by default, but a worker can run without a nanny.
    client.run(allow_two_blas_threads)
    assert list(client.run(count_blas_threads).values()) == [2]
    executor = backend.executor
    assert executor.gather(executor.submit(count_blas_threads)) == 1
    assert backend.sum_row_blocks(count_blas_threads, np.ones((1, 1))) == 1
    assert list(client.run(count_blas_threads).values()) == [2]


def test_canceled_task_stops_at_its_next_parallel_operation(backend, client):
    def run_until_canceled(cpu_backend):
        deadline = time.monotonic() + 2 * TIMEOUT
        while time.monotonic() < deadline:
            cpu_backend.pool.starmap(time.sleep, [(0.01,)] * 2)

    handle = backend.executor.submit(run_until_canceled)
    wait_until(lambda: count_running_tasks(client) == 1, TIMEOUT)
    handle.cancel()
    wait_until(lambda: count_running_tasks(client) == 0, TIMEOUT)
