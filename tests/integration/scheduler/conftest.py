import json
import os
import secrets
import shutil
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest

from tdne_ops.sandbox.airflow_home import AirflowHome
from tdne_ops.sandbox.process import SupervisedProcess
from tdne_ops.sandbox.server import find_free_port
from tests.support.airflow_server import start_airflow
from tests.support.graphs import build_karate_graph
from tests.support.manual import PAGES, read_code_blocks
from tests.support.tools import ROOT, find_program, wait_until


class S3Login(NamedTuple):
    address: str
    user: str
    password: str


@pytest.fixture(scope="session")
def airflow_sdk(tmp_path_factory):
    """The module `airflow.sdk`. Importing it writes to AIRFLOW_HOME, so that is set first."""
    os.environ["AIRFLOW_HOME"] = str(tmp_path_factory.mktemp("airflow_home"))
    return import_module("airflow.sdk")


@pytest.fixture
def karate_db(db):
    """`db` with the karate club graph."""
    db.load_edges(build_karate_graph())
    return db


@pytest.fixture(scope="package")
def s3_login():
    return S3Login(f"127.0.0.1:{find_free_port()}", "tester", secrets.token_hex(12))


@pytest.fixture
def s3(s3_login, tmp_path):
    """The file system of a MinIO server that has the bucket `runs`."""
    import s3fs

    command = [find_program("minio"), "server", str(tmp_path / "objects")]
    command += ["--address", s3_login.address]
    command += ["--config-dir", str(tmp_path), "--certs-dir", str(tmp_path)]
    environment = os.environ | {
        "MINIO_ROOT_USER": s3_login.user,
        "MINIO_ROOT_PASSWORD": s3_login.password,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    log_path = tmp_path / "minio.log"
    process = SupervisedProcess(command, log_path, environment)
    try:
        wait_until(lambda: "API:" in log_path.read_text())
        filesystem = s3fs.S3FileSystem(
            key=s3_login.user, secret=s3_login.password, endpoint_url=f"http://{s3_login.address}"
        )
        filesystem.mkdir("runs")
        yield filesystem
    finally:
        process.kill()


def copy_dag_files(dags_directory):
    """Collect the DAGs of the project, of the tests and of the docs, and an invalid job file."""
    for source in (Path(__file__).parent / "dags", ROOT / "dags"):
        shutil.copytree(source, dags_directory, dirs_exist_ok=True)
    (dags_directory / "jobs" / "broken {{ 1 }}.yaml").write_text("top_k: [5\n")
    for index, code in enumerate(read_code_blocks("python", *PAGES)):
        if "airflow" in code:
            (dags_directory / f"docs_{index}.py").write_text(code)


def wait_until_parsed(client, dags_directory):
    expected_files = {
        path.name for path in dags_directory.glob("*.py") if "DAG(" in path.read_text()
    }

    def are_all_files_parsed():
        assert not client.get_json("importErrors")["import_errors"]
        return expected_files <= {
            dag["relative_fileloc"] for dag in client.get_json("dags")["dags"]
        }

    wait_until(are_all_files_parsed)


@pytest.fixture(scope="package")
def airflow(server, s3_login, tmp_path_factory):
    """An `AirflowClient` of one scheduler that has all DAGs, paused."""
    home_directory = tmp_path_factory.mktemp("airflow")
    home = AirflowHome(home_directory, home_directory / "dags", server.connection)
    copy_dag_files(home.dags_directory)
    aws_connection = {
        "conn_type": "aws",
        "login": s3_login.user,
        "password": s3_login.password,
        "extra": {"endpoint_url": f"http://{s3_login.address}", "region_name": "us-east-1"},
    }
    variables = {
        "AIRFLOW_CONN_STORE": json.dumps(aws_connection),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with start_airflow(home, variables) as client:
        wait_until_parsed(client, home.dags_directory)
        yield client
