"""A temporary AIRFLOW_HOME, in which the `airflow` command runs DAGs."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tdne_ops.errors import TDNEError
from tdne_ops.neo4j.connection import Connection
from tdne_ops.sandbox.process import SupervisedProcess

LOG_TAIL_LENGTH = 6000  # characters in an error message


@dataclass(frozen=True)
class AirflowHome:
    """An Airflow home that is isolated from the user's own Airflow configuration.

    Parameters
    ----------
    path : Path
        The directory to use as AIRFLOW_HOME.
    dags_directory : Path
        The directory of the DAG files.
    connection : Connection
        The server that the Airflow connection `neo4j_default` points to.
    """

    path: Path
    dags_directory: Path
    connection: Connection

    def run_command(self, *arguments: str) -> str:
        """Run `airflow` with `arguments`, and return its output.

        Raises
        ------
        TDNEError
            If the exit code is not 0.
        """
        self.path.mkdir(exist_ok=True)
        log_path = self.path / "command.log"
        command = [sys.executable, "-m", "airflow", *arguments]
        process = SupervisedProcess(command, log_path, self.build_environment())
        try:
            exit_code = process.wait()
        finally:
            process.kill()
        output = log_path.read_text()
        if exit_code:
            raise TDNEError(f"airflow {' '.join(arguments)} failed:\n{output[-LOG_TAIL_LENGTH:]}")
        return output

    def build_environment(self) -> dict[str, str]:
        """Return the environment variables of an Airflow process that uses this home."""
        address = urlsplit(self.connection.uri)
        airflow_connection = {
            "conn_type": "neo4j",
            "host": address.hostname,
            "port": address.port,
            "login": self.connection.username,
            "password": self.connection.password,
        }
        # The user's AIRFLOW* variables could point to their production metadata database.
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")
        }
        return inherited | {
            "AIRFLOW_HOME": str(self.path),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags_directory.absolute()),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW_CONN_NEO4J_DEFAULT": json.dumps(airflow_connection),
        }
