"""Errors and exit codes of the commands on files."""

from pathlib import Path

import pytest

from tdne_ops.cli import main
from tdne_ops.errors import TransientError


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NEO4J_URI", raising=False)
    Path("edges.csv").write_text("source,target,relationship_type\na,b,KNOWS\nb,c,KNOWS\n")
    Path("nodes.csv").write_text("node,label\na,Person\n")
    Path("job.yaml").write_text("top_k: 1\n")
    Path("existing.csv").write_text("existing")


def read_directory():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("embed missing.csv -o existing.csv", "No such file"),
        ("embed edges.csv -o edges.csv", "is also an input file"),
        ("embed edges.csv -o missing/vectors.csv", "Cannot write missing/vectors.csv"),
        ("embed edges.csv -o vectors.xlsx", "Name it .csv"),
        ("embed edges.csv -o existing.csv --n-steps 33", "n_steps cannot be"),
        ("predict edges.csv -o existing.csv --weight sorce", "Did you mean 'source'"),
        ("predict edges.csv --links reconstructed --threshold 0.5", "have no probability"),
        ("evaluate edges.csv --node-labels A", "no effect on a file"),
        ("evaluate edges.csv --time since", "Unknown column 'since'"),
        ("export links -o existing.csv", "no finished run"),
        ("embedd edges.csv", "embed"),
        ("embed edges.csv --nodes nodes.csv -o ./nodes.csv", "is also an input file"),
        ("predict edges.csv --nodes missing.csv", "--nodes missing.csv: Cannot read"),
        ("embed - --nodes -", "cannot both be standard input"),
        ("evaluate job.yaml --nodes nodes.csv", "--nodes applies only to an edge list"),
        ("estimate --size 9 9 --nodes nodes.csv", "--nodes applies only to an edge list"),
        ("predict edges.csv --nodes nodes.csv --source-labels person", "Did you mean 'Person'"),
        ("evaluate edges.csv --target-labels Person", "give --nodes"),
        ("evaluate edges.csv --target-relationship-type knows", "Did you mean 'KNOWS'"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(capsys, arguments, message):
    files_before = read_directory()
    assert main(arguments.split()) == 2
    output, error = capsys.readouterr()
    assert message in error
    assert (output, error.count("\n")) == ("", 1)
    assert read_directory() == files_before


@pytest.mark.parametrize(
    ("error", "expected_exit_code"),
    [(TransientError("busy"), 1), (OSError("full"), 1), (MemoryError, 2), (KeyboardInterrupt, 130)],
)
def test_exception_determines_exit_code(monkeypatch, error, expected_exit_code):
    def raise_error(*_, **__):
        raise error

    monkeypatch.setattr("tdne_ops.io.snapshot.read_snapshot", raise_error)
    files_before = read_directory()
    assert main(["embed", "edges.csv", "-o", "existing.csv"]) == expected_exit_code
    assert read_directory() == files_before
