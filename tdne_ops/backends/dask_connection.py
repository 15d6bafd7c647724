"""Connection to a Dask cluster: validation, and translation of its exceptions."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

import dask
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError, get_address_host_port

from tdne_ops.backends.blas import limit_blas_threads
from tdne_ops.backends.dask import DaskBackend
from tdne_ops.errors import InputError, TransientError

CONNECT_TIMEOUT = 5  # seconds
WORKER_TIMEOUT = 20  # seconds
# The sparse matrices are deliberately part of the task graph, so that a lost one is sent again.
DASK_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


@contextmanager
def open_dask_backend(cluster: Any) -> Iterator[DaskBackend]:
    """Yield a backend on an open `Client`, or on the scheduler at an address.

    A client that is opened here is closed on exit, which cancels its tasks. See `open_backend`
    for the exceptions.
    """
    with ExitStack() as stack:
        client = stack.enter_context(_open_client(cluster)) if isinstance(cluster, str) else cluster
        if not isinstance(client, Client) or client.status != "running":
            raise InputError("client must be an open dask.distributed.Client.")
        _check_workers(client)
        stack.enter_context(dask.config.set(DASK_CONFIG, scheduler=client))
        # The small matrices are computed here, and must round as they do with a CPU backend.
        stack.enter_context(limit_blas_threads())
        try:
            yield DaskBackend(client)
        except KilledWorker:
            raise TransientError(
                "Dask workers were killed repeatedly, most likely for lack of memory. "
                "Increase their memory limit."
            ) from None
        except (CancelledError, CommClosedError):
            raise TransientError(
                "The Dask scheduler closed the connection or canceled the tasks."
            ) from None


def _open_client(address: str) -> Client:
    if "@" in address:
        raise InputError(
            "dask_scheduler must not contain credentials. Give an address like tcp://host:8786."
        )
    try:
        # Parse it first: a client with a malformed address closes slowly and logs tracebacks.
        get_address_host_port(address)
        return Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"dask_scheduler cannot be {address!r} ({error}). Give an address like tcp://host:8786."
        ) from None
    except OSError:
        raise TransientError(
            f"Cannot reach the Dask scheduler at {address}. Start it, or check dask_scheduler."
        ) from None


def _check_workers(client: Client) -> None:
    """Check that there is a worker, and that every worker has this version of the package."""
    try:
        client.wait_for_workers(1, WORKER_TIMEOUT)
    except TimeoutError:
        raise TransientError(
            f"The Dask scheduler has no workers after {WORKER_TIMEOUT} s. Start at least one."
        ) from None
    client_version = version("tdne-ops")
    for address, result in client.run(version, "tdne-ops", on_error="return").items():
        if result != client_version:
            installed = f"tdne-ops {result}" if isinstance(result, str) else "no tdne-ops"
            raise InputError(
                f"The Dask worker {address} has {installed}. Install {client_version} there."
            )
