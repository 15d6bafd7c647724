"""`tdne demo` and `tdne sandbox`, as subprocesses."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tdne_ops.neo4j.connection import Connection
from tests.support.tools import ROOT, wait_until

TDNE_EXECUTABLE = Path(sys.executable).with_name("tdne")
DAGS_DIRECTORY = ROOT / "dags"
SIGINT_EXIT_CODE = 130


def restore_sigint_handler():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores SIGINT


def start_tdne(temporary_directory, *arguments):
    return subprocess.Popen(
        [TDNE_EXECUTABLE, *arguments],
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=restore_sigint_handler,
    )


def find_leaked_processes(temporary_directory):
    """Return the descendants of `start_tdne`, identified by TMPDIR, that run for 5 s more."""
    processes = [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("TMPDIR") == str(temporary_directory)
    ]
    _, running_processes = psutil.wait_procs(processes, timeout=5)
    return running_processes


def test_demo_prints_query_results_and_cleans_up(tmp_path):
    demo = start_tdne(tmp_path, "demo", DAGS_DIRECTORY)
    stdout, _ = demo.communicate()
    assert demo.returncode == 0
    assert "Valjean" in stdout
    assert "TDNE_PREDICTED" in stdout
    assert not find_leaked_processes(tmp_path)
    assert not list(tmp_path.glob("tdne-*"))


def test_demo_cleans_up_after_sigint_during_airflow_command(tmp_path):
    def has_airflow_started():
        assert demo.poll() is None
        return any(tmp_path.glob("*/airflow/airflow.cfg"))

    with start_tdne(tmp_path, "demo", DAGS_DIRECTORY) as demo:
        wait_until(has_airflow_started, timeout=300)
        os.killpg(demo.pid, signal.SIGINT)
    assert demo.returncode == SIGINT_EXIT_CODE
    assert not find_leaked_processes(tmp_path)
    assert not list(tmp_path.glob("tdne-*"))


def test_sandbox_listens_on_loopback_and_stops_when_parent_is_killed(tmp_path):
    with start_tdne(tmp_path, "sandbox") as sandbox:
        try:
            export_lines = [sandbox.stdout.readline().strip() for _ in range(3)]
            uri, username, password = (line.partition("=")[2] for line in export_lines)
            with Connection(uri, username, password).open() as database:
                rows = database.read("MATCH (n:Character) RETURN count(n) AS node_count")
            children = psutil.Process(sandbox.pid).children(recursive=True)
            listening_addresses = {
                socket.laddr.ip.removeprefix("::ffff:")
                for child in children
                for socket in child.net_connections()
                if socket.status == psutil.CONN_LISTEN
            }
        finally:
            sandbox.kill()
    assert rows == [{"node_count": 77}]
    assert listening_addresses == {"127.0.0.1"}
    assert not find_leaked_processes(tmp_path)
