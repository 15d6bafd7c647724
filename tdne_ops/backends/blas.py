"""A process-wide limit of one BLAS thread.

The backends run BLAS calls in parallel themselves, and idle BLAS threads would busy-wait against
theirs. One BLAS thread also makes rounding independent of the number of cores.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController


@cache
def _get_controller() -> ThreadpoolController:
    """Scan the loaded libraries once. SciPy has its own BLAS, which Numba's kernels call."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


@contextmanager
def _set_limit() -> Iterator[None]:
    with _get_controller().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def _set_limit_on_dedicated_thread() -> Iterator[None]:
    """Any thread may exit this context. threadpoolctl lets only the setting thread restore."""
    with ThreadPoolExecutor(1, "tdne-blas") as executor:
        limit = ExitStack()
        executor.submit(limit.enter_context, _set_limit()).result()
        try:
            yield
        finally:
            executor.submit(limit.close).result()


class _SharedLimit:
    """Counts references, because contexts on different threads can exit in any order."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._reference_count = 0
        self._exit_stack = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._exit_stack.enter_context(_set_limit_on_dedicated_thread())
            self._reference_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._exit_stack.close()


_shared_limit = _SharedLimit()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread until the last such context in this process exits."""
    _get_controller()  # on this thread, which may hold an import lock
    # The second limit is for libraries whose setting is thread-local, such as MKL.
    with _shared_limit, _set_limit():
        yield
