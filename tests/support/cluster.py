"""A temporary Dask cluster of real processes on loopback, for the tests and the benchmarks."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import Client

from tdne_ops.sandbox.process import SupervisedProcess
from tdne_ops.sandbox.server import find_free_port

LOOPBACK_FLAGS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
STARTUP_TIMEOUT = 60  # seconds


@contextmanager
def start_local_cluster(
    worker_count: int, memory_limit: str = "4GB", thread_count: int = 1, **environment: str
) -> Iterator[Client]:
    """Yield a client of a new cluster, whose processes get the additional `environment`.

    `memory_limit` and `thread_count` apply to each worker. A worker's nanny restarts it if it
    exceeds the limit or is killed.
    """
    port = str(find_free_port())
    address = f"tcp://127.0.0.1:{port}"
    with TemporaryDirectory(prefix="tdne-") as directory, ExitStack() as stack:
        scheduler_arguments = ["scheduler", "--port", port]
        worker_arguments = ["worker", address, "--local-directory", directory]
        worker_arguments += ["--nworkers", str(worker_count), "--nthreads", str(thread_count)]
        worker_arguments += ["--memory-limit", memory_limit]
        for arguments in (scheduler_arguments, worker_arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK_FLAGS]
            log_path = Path(directory, f"{arguments[0]}.log")
            stack.callback(SupervisedProcess(command, log_path, os.environ | environment).kill)
        client = stack.enter_context(Client(address, timeout=STARTUP_TIMEOUT))
        client.wait_for_workers(worker_count, STARTUP_TIMEOUT)
        yield client
