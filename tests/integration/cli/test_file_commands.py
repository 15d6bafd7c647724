"""embed, predict, evaluate and estimate on files."""

import io
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNE
from tdne_ops.cli import main
from tdne_ops.cli.commands import COMMANDS
from tests.support.graphs import build_karate_graph, generate_communities, list_pairs

EXECUTABLE = Path(sys.executable).with_name("tdne")


@pytest.fixture(autouse=True)
def karate(tmp_path, monkeypatch):
    """The edges of karate.csv, which is in the working directory, with text keys."""
    monkeypatch.chdir(tmp_path)
    edges = build_karate_graph()
    edges.to_csv("karate.csv", index=False)
    return edges.astype(str)


@pytest.fixture
def predict_links(capsys):
    """A function that runs `tdne predict`, and returns the links."""

    def run_predict(*arguments):
        assert main(["predict", *arguments, "--json"]) == 0
        return pd.DataFrame(map(json.loads, capsys.readouterr().out.splitlines()))

    return run_predict


@pytest.fixture
def shop():
    """The edges and nodes of edges.csv and nodes.csv: 60 users who buy and view 40 products."""
    rng = np.random.default_rng(0)
    users = [f"user{index}" for index in range(60)]
    products = [f"product{index}" for index in range(40)]
    edges = pd.DataFrame({"source": rng.choice(users, 900), "target": rng.choice(products, 900)})
    edges["relationship_type"] = rng.choice(["BOUGHT", "VIEWED"], len(edges))
    labels = ["User"] * 60 + ["Book"] * 20 + ["Film"] * 20
    nodes = pd.DataFrame({"node": users + products, "label": labels})
    edges.to_csv("edges.csv", index=False)
    nodes.to_csv("nodes.csv", index=False)
    return edges, nodes


@pytest.mark.parametrize("name", ["vectors.csv", "vectors.tsv.gz", "vectors.parquet"])
def test_embed_equals_python_api(karate, run_cli, name):
    assert run_cli("embed", "karate.csv", "-o", name, "--rank", "5")["row_count"] == 34
    if name.endswith(".parquet"):
        vectors = pd.read_parquet(name)
    else:
        vectors = pd.read_csv(name, sep="\t" if "tsv" in name else ",", dtype={"node": str})
    expected = TDNE(rank=5).fit(karate).to_frame()
    assert list(vectors.node) == list(expected.index)
    assert list(vectors.columns[1:]) == list(expected.columns)
    np.testing.assert_array_equal(vectors.iloc[:, 1:].astype("float32"), expected)


@pytest.mark.parametrize(("flags", "directed"), [([], False), (["--orientation", "natural"], True)])
def test_predict_on_gephi_file_equals_python_api(karate, predict_links, flags, directed):
    karate.assign(Type="Undirected").to_csv("gephi.csv", index=False)
    links = predict_links("gephi.csv", "--top-k", "2", *flags)
    expected = TDNE(directed=directed).fit(karate).predict_links(top_k=2)
    assert list_pairs(links) == list_pairs(expected)
    assert list(links.via) == list(expected.via)


def test_reconstructed_links_equal_python_api(karate, capsys):
    assert main(["predict", "karate.csv", "--links", "reconstructed", "--method", "paper"]) == 0
    links = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str)
    assert list_pairs(links) == list_pairs(TDNE(method="paper").fit(karate).reconstruct(7))


def test_isolated_node_is_embedded_and_counted(karate, run_cli):
    nodes = pd.DataFrame({"node": ["0", "isolated"]})
    nodes.to_parquet("nodes.parquet")
    run_cli("embed", "karate.csv", "--nodes", "nodes.parquet", "-o", "vectors.parquet")
    vectors = pd.read_parquet("vectors.parquet").set_index("node")
    expected = TDNE().fit(karate, nodes=nodes).to_frame()
    assert "isolated" in vectors.index
    np.testing.assert_array_equal(vectors, expected)
    assert run_cli("estimate", "karate.csv", "--nodes", "nodes.parquet")["nodes"] == 35


def test_labels_constrain_links_as_in_python_api(shop, predict_links):
    edges, nodes = shop
    links = predict_links("edges.csv", "--nodes", "nodes.csv", "--orientation", "undirected")
    assert links.source.str.startswith("user").all()
    assert links.target.str.startswith("product").all()
    expected = TDNE(directed=False).fit(edges, nodes=nodes).predict_links()
    assert list_pairs(links) == list_pairs(expected)


def test_label_and_type_flags_restrict_predict_and_evaluate(shop, predict_links, run_cli):
    edges, nodes = shop
    arguments = ["edges.csv", "--nodes", "nodes.csv", "--target-relationship-type", "BOUGHT"]
    arguments += ["--source-labels", "User", "--target-labels", "Book"]
    books = set(nodes.node[nodes.label == "Book"])
    bought_pairs = set(list_pairs(edges[edges.relationship_type == "BOUGHT"]))

    links = predict_links(*arguments, "--top-k", "3")
    assert set(links.target) <= books
    assert not set(list_pairs(links)) & bought_pairs
    assert set(list_pairs(links)) & set(list_pairs(edges))  # a viewed book can still be bought

    bought_book_count = sum(target in books for _, target in bought_pairs)
    held_out_count = run_cli("evaluate", *arguments)["evaluation"]["held_out_count"]
    assert held_out_count == pytest.approx(bought_book_count / 10, rel=0.5)


def test_evaluate_by_time_holds_out_latest_tenth(run_cli):
    edges = generate_communities()
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(edges.index, "D")
    edges.assign(day=days).to_csv("edges.csv", index=False)
    evaluation = run_cli("evaluate", "edges.csv", "--time", "day")["evaluation"]
    assert evaluation["held_out_count"] == pytest.approx(len(edges) / 10, abs=1)
    assert evaluation["tdne"]["recall"] > 0.4


def test_evaluate_counts_rows_of_mixed_gephi_file(karate, run_cli):
    karate.assign(Type=["Directed", "Undirected"] * 39).to_csv("gephi.csv", index=False)
    assert run_cli("evaluate", "gephi.csv")["relationships"] == 78


def test_estimate_suggests_rank_that_fits(run_cli):
    count = str(run_cli("estimate", "karate.csv")["memory_limit_bytes"] // 4000)
    arguments = ["estimate", "--size", count, count, "--rank"]
    note = run_cli(*arguments, "1024")["note"]
    rank = note.split("Set rank to ")[1].split(",")[0]
    assert run_cli(*arguments, rank)["fits_in_memory"]


@pytest.mark.parametrize(
    ("arguments", "column"),
    [("embed", "feature_0"), ("predict", "score"), ("predict --links reconstructed", "score")],
)
def test_extreme_weights_give_finite_output(karate, arguments, column):
    weights = np.r_[5e-324, np.logspace(-200, 0, 76), 1.7e308]
    pd.concat([karate.assign(weight=weights)] * 2).to_csv("extreme.csv", index=False)
    assert main([*arguments.split(), "extreme.csv", "-o", "output.csv"]) == 0
    values = pd.read_csv("output.csv")[column]
    assert np.isfinite(values).all()
    assert values.nunique() > 1


def test_standard_streams_work_and_progress_bar_needs_terminal():
    command = [EXECUTABLE, "embed", "-"]
    content = Path("karate.csv").read_bytes()
    piped = subprocess.run(command, input=content, capture_output=True, check=True)
    assert piped.stdout.count(b"\n") == 35
    assert b"\x1b" not in piped.stderr

    controller, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with Path("karate.csv").open("rb") as file:
        process = subprocess.Popen(
            command, stdin=file, stdout=subprocess.PIPE, stderr=terminal, env=environment
        )
    os.close(terminal)
    terminal_output = b""
    with suppress(OSError):  # Linux raises EIO once the process has closed the terminal
        while chunk := os.read(controller, 4096):
            terminal_output += chunk
    os.close(controller)
    assert process.communicate()[0] == piped.stdout
    assert "━".encode() in terminal_output


def test_help_imports_no_heavy_module_and_file_commands_import_no_driver():
    script = f"""
import sys
from tdne_ops.cli import main

for name in {[command.name for command in COMMANDS]}:
    assert main([name, "--help"]) == 0
assert main(["--help"]) == main(["--version"]) == 0
assert main(["predict", "karate.csv", "--top-k", "0"]) == 2
assert main(["evaluate", "--nodes", "karate.csv"]) == 2
assert not {{"numpy", "pandas", "neo4j"}} & set(sys.modules)

for command in ("embed -o output.csv", "predict -o output.csv", "evaluate", "estimate"):
    assert main([*command.split(), "karate.csv", "--json"]) == 0
    assert "neo4j" not in sys.modules, command
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.count("Example") == len(COMMANDS) + 1
