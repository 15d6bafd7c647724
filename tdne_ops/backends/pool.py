"""A thread pool with low enough overhead for tasks of a millisecond or less."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


class ThreadPool:
    """Runs tasks on the calling thread and on the helper threads of an executor.

    The caller takes tasks too: if it only woke the helpers, the operating system could schedule
    two of them on one core.

    Parameters
    ----------
    thread_count : int
        The maximum number of threads for one `starmap` call, including the caller.
    helper_executor : ThreadPoolExecutor, optional
        Provides the other threads, and may be shared between pools. Its owner shuts it down.
        Without it, tasks run sequentially.
    """

    def __init__(
        self, thread_count: int = 1, helper_executor: ThreadPoolExecutor | None = None
    ) -> None:
        self.thread_count = thread_count
        self._helper_executor = helper_executor

    def starmap[T](
        self, function: Callable[..., T], argument_tuples: Iterable[Sequence[Any]]
    ) -> list[T]:
        """Return `[function(*arguments) for arguments in argument_tuples]`, computed in parallel.

        After an exception or an interrupt on any thread, no further task starts. The exception
        propagates when the running tasks have finished.
        """
        pending_tasks = deque(enumerate(argument_tuples))
        results: dict[int, T] = {}

        def run_pending_tasks() -> None:
            try:
                while True:
                    try:
                        task_index, arguments = pending_tasks.popleft()
                    except IndexError:
                        return
                    results[task_index] = function(*arguments)
            finally:
                pending_tasks.clear()  # after an exception, this stops the other threads

        helpers = []
        if self._helper_executor:
            helper_count = min(self.thread_count, len(pending_tasks)) - 1
            helpers = [self._helper_executor.submit(run_pending_tasks) for _ in range(helper_count)]
        try:
            run_pending_tasks()
        finally:
            # A helper that is still queued may be behind the tasks of another call.
            started_helpers = [helper for helper in helpers if not helper.cancel()]
            if started_helpers:
                wait(started_helpers)
        for helper in started_helpers:
            helper.result()  # raises the helper's exception
        return [results[task_index] for task_index in range(len(results))]
