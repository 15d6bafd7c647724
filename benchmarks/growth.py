"""Measure time and peak memory on generated graphs of growing size, beside `tdne estimate`."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import cyclopts
import pandas as pd

from benchmarks.common import (
    generate_power_law_graph,
    get_peak_megabytes,
    run_in_subprocess,
    time_call,
    warm_up_kernels,
)
from tdne_ops import Job
from tdne_ops.cli.result_tables import compute_link_table, generate_vector_tables
from tdne_ops.graph.csr import Graph
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.snapshot import read_snapshot
from tdne_ops.pipeline.estimation import estimate_job

GENERATION_BATCH_SIZE = 2 * 10**7  # edges
DEFAULT_EDGE_COUNTS = (10**6, 10**7)


def read_edges(path: Path, job: Job) -> Graph:
    return read_snapshot(path, ReadOptions()).graph


def embed_nodes(path: Path, job: Job) -> None:
    for _ in generate_vector_tables(read_edges(path, job), job.model, job.execution):
        pass


def predict_links(path: Path, job: Job) -> None:
    compute_link_table(read_snapshot(path, ReadOptions()), job.model, job.prediction, job.execution)


def measure_stage(
    run_stage: Callable[[Path, Job], object], path: Path, job: Job
) -> tuple[float, float]:
    """Return the seconds and the peak megabytes. Each stage reads `path`, as its command does."""
    warm_up_kernels()
    seconds, _ = time_call(lambda: run_stage(path, job))
    return seconds, get_peak_megabytes()


def write_random_graph(path: Path, node_count: int, edge_count: int) -> int:
    """Write about `edge_count` edges to a Parquet file, and return their exact number."""
    batch_count = math.ceil(edge_count / GENERATION_BATCH_SIZE)
    edges = pd.concat(
        generate_power_law_graph(node_count, edge_count // batch_count, seed)
        for seed in range(batch_count)
    )
    edges.to_parquet(path, index=False)
    return len(edges)


def main(*edge_counts: int, degree: int = 10, rank: int = 128) -> None:
    """For each of `edge_counts`, print the estimate and the measured cost of each stage."""
    job = Job(rank=rank)
    for requested_count in edge_counts or DEFAULT_EDGE_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "edges.parquet")
            node_count = requested_count // degree
            edge_count = run_in_subprocess(write_random_graph, path, node_count, requested_count)
            print(estimate_job(job, node_count, edge_count, includes_database=False).to_dict())
            for run_stage in (read_edges, embed_nodes, predict_links):
                seconds, megabytes = run_in_subprocess(measure_stage, run_stage, path, job)
                print(f"  {run_stage.__name__}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
