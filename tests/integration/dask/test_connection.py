"""Errors when connecting to a Dask cluster, and the lazy import of Dask."""

import subprocess
import sys
import time

import pytest

from tdne_ops import TDNE, TDNEError
from tdne_ops.backends.factory import open_backend
from tdne_ops.cli import main
from tdne_ops.sandbox.server import find_free_port
from tests.support.cluster import start_local_cluster
from tests.support.graphs import build_karate_graph


def test_cpu_backend_does_not_import_dask():
    script = (
        "import sys\n"
        "from tdne_ops.backends.factory import open_backend\n"
        "with open_backend(2): print({'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_unreachable_scheduler_gives_a_one_line_error(tmp_path, capsys):
    path = tmp_path / "edges.csv"
    build_karate_graph().to_csv(path, index=False)
    start_time = time.monotonic()
    assert main(["embed", str(path), "--dask-scheduler", f"127.0.0.1:{find_free_port()}"]) == 1
    assert capsys.readouterr().err.startswith("tdne: Cannot reach the Dask scheduler")
    assert time.monotonic() - start_time < 30


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:1", "tcp://127.0.0.1:1x", "tcp://127.0.0.1"])
def test_malformed_address_is_rejected(address):
    with pytest.raises(TDNEError, match="an address like"), open_backend(None, address):
        pass


def test_worker_with_another_version_is_rejected(tmp_path):
    metadata_directory = tmp_path / "tdne_ops-0.0.1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: tdne-ops\nVersion: 0.0.1\n")
    with (
        start_local_cluster(1, PYTHONPATH=str(tmp_path)) as client,
        pytest.raises(TDNEError, match=r"has tdne-ops 0\.0\.1"),
    ):
        TDNE(client=client).fit(build_karate_graph())
