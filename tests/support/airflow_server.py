"""Run Airflow's API server, scheduler and DAG processor on loopback."""

import json
import secrets
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx

from tdne_ops.sandbox.process import SupervisedProcess
from tdne_ops.sandbox.server import find_free_port
from tests.support.airflow_client import LOG_TAIL_LENGTH, AirflowClient
from tests.support.tools import ROOT, wait_until

# No task is deferred, so there is no triggerer. A log server would listen on every interface.
COMPONENTS = [["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"]]
# Each task is forked from a process that has imported these, and does not import them again.
# The package's own modules are not preloaded. The demo's test covers a task with no preloading.
PRELOADED_MODULES = [
    "airflow.dag_processing.dagbag",
    "airflow.executors.local_executor",
    "airflow.sdk.execution_time.task_runner",
    "matplotlib.figure",
    "neo4j",
    "numba",
    "pandas",
    "pyarrow.parquet",
    "scipy.optimize",
    "scipy.sparse.linalg",
    "sklearn.linear_model",
]


@contextmanager
def start_airflow(home, variables):
    """Yield an `AirflowClient` for an `AirflowHome`, with the environment `variables` added."""
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    password = secrets.token_hex(12)
    passwords_path = home.path / "passwords.json"
    passwords_path.write_text(json.dumps({"admin": password}))
    environment = {
        **home.build_environment(),
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(passwords_path),
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "3600",
        "AIRFLOW__SCHEDULER__MP_START_METHOD": "forkserver",
        "AIRFLOW__SCHEDULER__MP_FORKSERVER_PRELOAD": ",".join(PRELOADED_MODULES),
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
        **variables,
    }
    home.run_command("db", "migrate")

    with ExitStack() as stack:
        processes = {}
        for arguments in COMPONENTS:
            log_path = home.path / f"{arguments[0]}.log"
            command = [sys.executable, "-m", "airflow", *arguments]
            processes[log_path] = SupervisedProcess(command, log_path, environment)
            stack.callback(processes[log_path].kill)
        http = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

        def request_token():
            for log_path, process in processes.items():
                assert process.poll() is None, log_path.read_text()[-LOG_TAIL_LENGTH:]
            with suppress(httpx.TransportError):
                login = {"username": "admin", "password": password}
                return http.post("/auth/token", json=login).json()["access_token"]

        http.headers["Authorization"] = f"Bearer {wait_until(request_token)}"
        yield AirflowClient(home.path, url, password, http)
