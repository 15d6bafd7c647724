"""The thread pool: result order, concurrency and error propagation."""

import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.backends.factory import open_cpu_backend

BARRIER_TIMEOUT = 30


@given(st.integers(1, 5), st.integers(0, 60))
def test_results_are_in_task_order(n_jobs, task_count):
    def negate_number(number):
        time.sleep(number % 3 / 10_000)
        return -number

    with open_cpu_backend(n_jobs) as backend:
        results = backend.pool.starmap(negate_number, zip(range(task_count)))
    assert results == [-number for number in range(task_count)]


def test_pool_uses_n_jobs_threads_including_the_caller():
    barrier = threading.Barrier(3, timeout=BARRIER_TIMEOUT)

    def get_thread_id():
        barrier.wait()
        return threading.get_ident()

    with open_cpu_backend(3) as backend:
        thread_ids = set(backend.pool.starmap(get_thread_id, [()] * 12))
    assert len(thread_ids) == 3
    assert threading.get_ident() in thread_ids


def test_nested_starmap_does_not_deadlock():
    with open_cpu_backend(2) as backend:
        tasks = [(abs, [(-number,), (-number - 1,)]) for number in range(3)]
        assert backend.pool.starmap(backend.pool.starmap, tasks) == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize("error_type", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("failing_task", range(3))
def test_error_on_any_thread_stops_the_other_threads(error_type, failing_task):
    started_tasks, finished_tasks = [], []

    def run_task(task_index):
        started_tasks.append(task_index)
        time.sleep(0.005)
        if task_index == failing_task:
            raise error_type
        finished_tasks.append(task_index)

    with open_cpu_backend(3) as backend:
        with pytest.raises(error_type):
            backend.pool.starmap(run_task, zip(range(2000)))
        assert len(finished_tasks) == len(started_tasks) - 1, "no task is still running"
    assert len(started_tasks) < 2000
