"""Open a run store whose credentials are in an Airflow connection."""

from typing import Any
from urllib.parse import urlsplit

from airflow.sdk import ObjectStoragePath
from upath import UPath

from tdne_ops.airflow.connection import fetch_airflow_connection
from tdne_ops.storage.run_store import RunStore


def open_run_store(runs_path: str, job_name: str) -> RunStore:
    """Open a job's runs. As elsewhere in Airflow, `s3://conn_id@bucket` names a connection."""
    return RunStore(runs_path, job_name, path_factory=_create_path)


def _create_path(uri: str) -> Any:
    """Return a UPath, or an ObjectStoragePath, which is not a UPath in every Airflow version."""
    conn_id = urlsplit(uri).username
    if not conn_id:
        return UPath(uri)
    fetch_airflow_connection(conn_id)  # if it is missing, the store would try other credentials
    path = ObjectStoragePath(uri)
    _ = path.fs  # raises if the store's provider is not installed
    return path
