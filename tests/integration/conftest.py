"""Fixtures for all integration tests.

Each imports its own dependencies, so that a test which uses no server loads no pipeline.
"""

import json
import os

import pytest

from tests.support.servers import SERVERS

# In a short-lived server, the JVM's optimizing compiler costs more time than it saves.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session", params=SERVERS)
def server(request):
    """A running `Sandbox`, shared by all tests of this worker."""
    from tdne_ops.sandbox import Sandbox

    version, settings = request.param
    with Sandbox(version, heap="512m", settings=settings) as sandbox:
        yield sandbox


@pytest.fixture
def db(server, tmp_path, monkeypatch):
    """An empty database. The NEO4J_* variables point to it, and `tmp_path` is the directory."""
    from tests.support.database import DatabaseFixture

    monkeypatch.chdir(tmp_path)
    for name, value in server.connection.to_environment().items():
        monkeypatch.setenv(name, value)
    with server.connection.open() as database:
        fixture = DatabaseFixture(server, database)
        fixture.clear()
        yield fixture


@pytest.fixture
def run_cli(capsys):
    """A function that runs `tdne` with `--json`, asserts exit code 0 and returns the result."""
    from tdne_ops.cli import main

    def run_command(*arguments):
        exit_code = main([*arguments, "--json"])
        stdout, stderr = capsys.readouterr()
        assert exit_code == 0, stderr
        return json.loads(stdout)

    return run_command
