"""A password in an argument or in a job file appears in no error message."""

import shlex
import traceback
from pathlib import Path

import pytest

from tdne_ops import Job, TDNEError
from tdne_ops.cli import main
from tdne_ops.cli.commands import COMMANDS

SECRET = "hunter2"
URI = f"neo4j://me:{SECRET}@127.0.0.1"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NEO4J_URI", raising=False)
    Path("edges.csv").write_text("source,target\n1,2\n")


def assert_rejected_without_secret(arguments, capsys):
    assert main(arguments) == 2
    output, error = capsys.readouterr()
    assert (output, error.count("\n")) == ("", 1)
    assert SECRET not in error and "NEO4J_URI is not set" not in error
    return error


@pytest.mark.parametrize("command", ["", *(command.name for command in COMMANDS)])
def test_usage_error_omits_password(command, capsys, subtests):
    for arguments in (
        *(f"--password={SECRET}", f"--password {SECRET}", f"-p{SECRET}", f"-p {SECRET}"),
        *(f"--pasword={SECRET}", f"--pasword {SECRET}", f"--auth=me/{SECRET}", f"-a{SECRET}"),
        *(f"--uri={URI}", f"--uri {URI}", URI, f"neo4j://127.0.0.1?password={SECRET}"),
        f"edges.csv --pasword {SECRET}",
        f"edges.csv extra {SECRET}",
    ):
        with subtests.test(arguments):
            assert_rejected_without_secret([*command.split(), *arguments.split()], capsys)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"run --password={SECRET}", "NEO4J_PASSWORD"),
        (f"run --topk={SECRET}", "Unknown option: --topk. Did you mean --top-k?"),
        (f"embed --pasword={SECRET}", "Unknown option: --pasword."),
        (f"embed edges.csv --nodes --pasword={SECRET}", "Unknown option: --pasword."),
        (f"run --top-k --pasword={SECRET}", "--top-k"),
        (f"run me:{SECRET}@127.0.0.1", "me:***@127.0.0.1"),
        (f"run NEO4J_PASSWORD={SECRET}", "NEO4J_PASSWORD=***"),
        (f"run --name 'neo4j://me:a {SECRET}@127.0.0.1'", "Argument 3 holds credentials"),
        (f"load edges.csv --label {URI}", "Argument 4 holds credentials"),
        (f"run --dask-scheduler {SECRET}@127.0.0.1:1", "dask_scheduler holds a login"),
    ],
)
def test_redacted_message_names_invalid_argument(arguments, message, capsys):
    assert message in assert_rejected_without_secret(shlex.split(arguments), capsys)


@pytest.mark.parametrize(
    "text",
    [
        *(f"password: {prefix}{SECRET}" for prefix in ("", "*", "!", "@", "'", "[", "|", "!!")),
        f"password: !{SECRET}!x",
        f"password: {SECRET}: x",
        f"password:{SECRET}",
        f"top_k: 1\npassword={SECRET}",
        f"{{password:{SECRET}}}",
        f"neo4j:\n  password: {SECRET}",
        f"top_k:\n  password: {SECRET}",
        f"top_k: 1\n  password: {SECRET}",
        f"{URI}: x",
        f"uri: {URI}",
        f"node_labels: [A, '{URI}']",
    ],
)
def test_job_file_error_omits_password(text, capsys):
    Path("job.yaml").write_text(text)
    assert_rejected_without_secret(["run", "job.yaml"], capsys)
    with pytest.raises(TDNEError) as error_info:
        Job.load("job.yaml", {})
    assert SECRET not in "".join(traceback.format_exception(error_info.value))
