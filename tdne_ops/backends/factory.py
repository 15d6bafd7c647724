"""Context managers that create a backend. Dask is imported only if a cluster is requested."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from typing import Any

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.backends.blas import limit_blas_threads
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.pool import ThreadPool
from tdne_ops.errors import InputError
from tdne_ops.resources import count_threads


@contextmanager
def open_cpu_backend(n_jobs: int | None) -> Iterator[CpuBackend]:
    """Yield a backend with `count_threads(n_jobs)` threads, and limit BLAS to one thread."""
    thread_count = count_threads(n_jobs)
    helper_count = max(thread_count - 1, 1)  # the executor starts a thread only when it is needed
    with limit_blas_threads(), ThreadPoolExecutor(helper_count, "tdne") as helper_executor:
        yield CpuBackend(ThreadPool(thread_count, helper_executor))


def open_backend(n_jobs: int | None, cluster: Any = None) -> AbstractContextManager[ArrayBackend]:
    """Return a context manager for a Dask backend, or without `cluster` for a CPU backend.

    Parameters
    ----------
    n_jobs : int or None
        The number of threads of a CPU backend, as in `count_threads`.
    cluster : distributed.Client or str, optional
        An open client, or the address of a scheduler.

    Raises
    ------
    InputError
        If Dask is not installed, `cluster` is invalid, or a worker has another version.
    TransientError
        If the scheduler is unreachable, has no workers, or fails while the context is open.
    """
    if cluster is None:
        return open_cpu_backend(n_jobs)
    if not find_spec("distributed"):
        raise InputError('A cluster needs Dask: pip install "tdne-ops[dask]"')
    from tdne_ops.backends.dask_connection import open_dask_backend

    return open_dask_backend(cluster)
