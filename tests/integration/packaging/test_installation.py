"""Install the package into new virtual environments, and run a job outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tdne_ops.sandbox.airflow_home import AirflowHome
from tests.support.graphs import build_karate_graph, generate_communities
from tests.support.servers import default_server_only
from tests.support.tools import ROOT

pytestmark = [pytest.mark.long, default_server_only]

UV = Path(sys.executable).with_name("uv")
OLDEST_PYTHON = "3.12"
MANAGED_AIRFLOW_PINS = ["numpy==1.26.4", "pandas==2.1.4", "pyarrow==18.1.0", "neo4j==5.28.1"]


def run_uv(*arguments):
    return subprocess.check_output([UV, "--quiet", *arguments], text=True)


def install_packages(*arguments, python=sys.executable):
    """Install into the virtual environment ./env, and return the lines of its `pip freeze`."""
    run_uv("venv", "--allow-existing", "--python", python, "env")
    run_uv("pip", "install", "--python", "env", *arguments)
    return set(run_uv("pip", "freeze", "--python", "env").splitlines())


def assert_job_succeeds(db, command_prefix=(), **variables):
    db.load_edges(generate_communities(node_count=100))
    command = [*command_prefix, "env/bin/tdne", "run", "--json"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["links_created"] == len(db.read_links()) > 0


def test_wheel_runs_without_extras_or_writable_home(db):
    run_uv("build", "--wheel", "--out-dir", "dist", ROOT)
    packages = install_packages(*Path("dist").glob("*.whl"))
    assert not any("airflow" in package or "jgo" in package for package in packages)
    assert list(Path("env").glob("**/tdne_ops/py.typed"))

    subprocess.run(["chmod", "-R", "a-w", "env"], check=True)
    # Without this prefix, root would ignore the permissions.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    try:
        assert_job_succeeds(db, prefix, HOME=str(Path("env").absolute()), XDG_CACHE_HOME="")
        assert not list(Path("env").rglob("*.nbi"))  # Numba's cache index files
    finally:
        subprocess.run(["chmod", "-R", "u+w", "env"], check=True)

    for command, extra in (
        (["env/bin/tdne", "sandbox"], "sandbox"),
        (["env/bin/python", "-c", "import tdne_ops.airflow"], "airflow"),
    ):
        stderr = subprocess.run(command, capture_output=True, text=True).stderr
        assert f'pip install "tdne-ops[{extra}]"' in stderr


def test_git_install_runs_with_oldest_dependencies(db):
    oldest = ["--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml"]
    install_packages("pip>=25", *oldest, python=OLDEST_PYTHON)
    subprocess.run(
        ["env/bin/python", "-m", "pip", "install", "-q", f"git+file://{ROOT}"], check=True
    )
    assert_job_succeeds(db)
    build_karate_graph().to_csv("edges.txt", sep=" ", header=False, index=False)
    for arguments in (["embed", "edges.txt"], ["export", "links"], ["run", "--help"]):
        assert subprocess.check_output(["env/bin/tdne", *arguments]).count(b"\n") > 30


def test_install_keeps_airflow_3_0_dependencies_and_runs_dag(db, monkeypatch):
    # Airflow 3.0.6 does not run on the current releases of its own dependencies.
    airflow_3_0 = ["apache-airflow==3.0.6", "--exclude-newer", "2025-09-01"]
    initial_packages = install_packages(*airflow_3_0, *MANAGED_AIRFLOW_PINS, python=OLDEST_PYTHON)
    assert initial_packages <= install_packages(ROOT, python=OLDEST_PYTHON)

    db.load_edges(build_karate_graph())
    monkeypatch.setattr(sys, "executable", str(Path("env/bin/python").absolute()))
    airflow = AirflowHome(Path("airflow").absolute(), ROOT / "dags", db.server.connection)
    airflow.run_command("db", "migrate")
    airflow.run_command("dags", "test", "tdne_nightly")
    assert len(db.read_links()) == 7
