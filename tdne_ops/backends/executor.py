"""Execution of coarse tasks, each of which runs on one machine."""

from collections.abc import Callable
from typing import Any, Protocol


class TaskExecutor(Protocol):
    """Runs tasks in this process or on the workers of a cluster.

    `submit` and `broadcast` return opaque handles. A handle can be passed to `submit`, also
    inside a list, and the task then receives its value.
    """

    @property
    def partition_count(self) -> int:
        """The number of tasks that can run concurrently."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start `function(*arguments, cpu_backend)` on one machine, and return a handle.

        The result must not reference `cpu_backend`, which is valid only during the call.
        """

    def gather(self, handle: Any) -> Any:
        """Wait for the task of `handle`, and return its result."""

    def broadcast(self, value: Any) -> Any:
        """Return a handle to a large argument, so that it is serialized once for all tasks."""


class LocalExecutor:
    """A `TaskExecutor` that calls each task immediately. A handle is the value itself."""

    partition_count = 1

    def __init__(self, cpu_backend: object) -> None:
        self._cpu_backend = cpu_backend

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(*arguments, cpu_backend)`."""
        return function(*arguments, self._cpu_backend)

    def gather(self, handle: Any) -> Any:
        """Return `handle`."""
        return handle

    def broadcast(self, value: Any) -> Any:
        """Return `value`."""
        return value
