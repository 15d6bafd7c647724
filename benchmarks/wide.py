"""Time each feature through each interface, on graph shapes that were not used for tuning."""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cyclopts
import numpy as np
import pandas as pd

import tdne_ops
from benchmarks.common import (
    BENCHMARK_DIRECTORY,
    generate_power_law_graph,
    run_in_subprocess,
    time_call,
    warm_up_kernels,
)
from tdne_ops import TDNE
from tdne_ops.sandbox import Sandbox
from tdne_ops.sandbox.airflow_home import AirflowHome

DEFAULT_EDGE_COUNTS = (100, 10**7)
LONG_KEY_PREFIX = "https://example.org/catalogue/people/by-their-number/profile-"


class Step(NamedTuple):
    """An operation to time."""

    name: str
    function: Callable[[], object]


def generate_grid(edge_count: int) -> pd.DataFrame:
    """Generate a square lattice with edges in both directions, like a road network."""
    side_length = math.isqrt(edge_count // 4) + 1
    cells = np.arange(side_length**2).reshape(side_length, side_length)
    sources = np.r_[cells[:-1].flat, cells[:, :-1].flat]
    targets = np.r_[cells[1:].flat, cells[:, 1:].flat]
    return pd.DataFrame({"source": np.r_[sources, targets], "target": np.r_[targets, sources]})


def generate_bipartite_graph(edge_count: int) -> pd.DataFrame:
    """Generate a dense graph in which sources have nonnegative keys, and targets negative ones."""
    draw_count = edge_count * 14 // 5  # most draws are duplicates at this density
    edges = generate_power_law_graph(max(edge_count // 100, 50), draw_count)[:edge_count]
    return edges.assign(target=-1 - edges["target"])


def generate_hub_graph(edge_count: int) -> pd.DataFrame:
    """Generate a power-law graph with one more node, to which every node has an edge."""
    node_count = max(edge_count // 10, 30)
    hub_edges = pd.DataFrame({"source": np.arange(node_count), "target": -1})
    return pd.concat([hub_edges, generate_power_law_graph(node_count, edge_count * 2)])[:edge_count]


def generate_long_key_graph(edge_count: int) -> pd.DataFrame:
    """Generate a power-law graph whose keys are URLs."""
    edges = generate_power_law_graph(max(edge_count // 20, 30), edge_count * 2)[:edge_count]
    return LONG_KEY_PREFIX + edges.astype(str)


GENERATORS = {
    "grid": generate_grid,
    "bipartite": generate_bipartite_graph,
    "hub": generate_hub_graph,
    "long_keys": generate_long_key_graph,
}


def build_command_step(arguments: str) -> Step:
    command = [Path(sys.executable).with_name("tdne"), *arguments.split()]
    return Step(
        f"tdne {arguments}", lambda: subprocess.run(command, check=True, capture_output=True)
    )


def iterate_python_steps(edges: pd.DataFrame) -> Iterator[Step]:
    model = TDNE()
    yield Step("fit", lambda: model.fit(edges))
    yield Step("most_similar", lambda: model.most_similar(model.nodes_[0]))
    yield Step("reconstruct", lambda: model.reconstruct(len(edges) // 100))
    yield Step("predict_links", model.predict_links)


def iterate_file_steps() -> Iterator[Step]:
    yield build_command_step("estimate edges.csv")
    yield build_command_step("embed edges.csv -o out.parquet")
    yield build_command_step("evaluate edges.csv")


def iterate_neo4j_steps() -> Iterator[Step]:
    with Sandbox() as server, server.connection.open_driver() as driver:
        os.environ |= server.connection.to_environment()
        yield build_command_step("load edges.csv")
        yield build_command_step("run --dry-run --no-vector-indexes")
        yield Step("tdne_ops.run", lambda: tdne_ops.run(driver, vector_indexes=False))
        yield build_command_step("run --no-vector-indexes --random-state 1")
        for arguments in ("export vectors -o out.csv", "report", "rollback", "clean"):
            yield build_command_step(arguments)
        dags_directory = BENCHMARK_DIRECTORY.parent / "dags"
        airflow = AirflowHome(server.home / "airflow", dags_directory, server.connection)
        airflow.run_command("db", "migrate")
        dag_arguments = "dags", "test", "tdne_nightly", "--conf", '{"dry_run": true}'
        yield Step("DAG, dry run", lambda: airflow.run_command(*dag_arguments))


def measure_shape(shape: str, edge_count: int, uses_neo4j: bool) -> None:
    warm_up_kernels()
    edges = GENERATORS[shape](edge_count)
    if uses_neo4j:
        steps = iterate_neo4j_steps()
    else:
        steps = chain(iterate_python_steps(edges), iterate_file_steps())
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        edges.to_csv("edges.csv", index=False)
        for step in steps:
            seconds = time_call(step.function)[0]
            print(f"{shape} | {len(edges):,} | {step.name} | {seconds:.2f}", flush=True)


def main(*edge_counts: int, shapes: tuple[str, ...] = (*GENERATORS,), neo4j: bool = False) -> None:
    """Print the seconds of each step: through Python and files, or with `neo4j` on a database."""
    for edge_count in edge_counts or DEFAULT_EDGE_COUNTS:
        for shape in shapes:
            run_in_subprocess(measure_shape, shape, edge_count, neo4j)


if __name__ == "__main__":
    cyclopts.run(main)
