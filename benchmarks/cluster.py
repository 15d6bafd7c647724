"""Compare Dask workers on loopback with one process, and fit factors larger than a worker."""

from pathlib import Path

import cyclopts
import numpy as np
from distributed import Client

from benchmarks.common import (
    generate_power_law_graph,
    get_peak_megabytes,
    read_graph,
    run_in_subprocess,
    time_call,
    warm_up_kernels,
)
from tdne_ops import TDNE
from tdne_ops.backends.factory import open_backend
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.weighted import WEIGHTED_OPTIONS, build_weighted_tensor
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.csr import Graph
from tests.support.cluster import start_local_cluster

N_STEPS = 3
DEFAULT_RANK = 128
# The fit whose factors exceed the memory limit of one worker.
LARGE_NODE_COUNT = 520_000
LARGE_EDGE_COUNT = 1_500_000
LARGE_RANK = 512
WORKER_MEMORY_LIMIT = "1GB"
# Dask's default threshold of 0.6 leaves no memory for the interpreter under this limit.
SPILL_ENVIRONMENT = {"DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "0.25"}


def get_worker_peak_megabytes(client: Client) -> float:
    return max(client.run(get_peak_megabytes).values())


def count_transferred_bytes(client: Client) -> int:
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def measure_als_iteration(graph: Graph, client: Client) -> tuple[float, int]:
    """Return the seconds of one ALS iteration, and the bytes that the workers transfer."""
    with open_backend(None, client) as backend:
        tensor = build_weighted_tensor(graph, N_STEPS, backend)
        step = np.random.default_rng(0).random((N_STEPS, DEFAULT_RANK))
        iterations = iterate_als(
            tensor, tensor.draw_uniform_rows((0,), DEFAULT_RANK), step, WEIGHTED_OPTIONS.l2_penalty
        )
        next(iterations)  # transfers the sparse matrices
        initial_bytes = count_transferred_bytes(client)
        seconds, _ = time_call(lambda: next(iterations))
        return seconds, count_transferred_bytes(client) - initial_bytes


def compute_max_vector_difference(model: TDNE, expected: TDNE) -> float:
    role_difference = np.abs(model.embedding_ - expected.embedding_).max()
    feature_difference = np.abs(np.asarray(model.features_) - expected.features_).max()
    return max(role_difference, feature_difference)


def compare_with_local_fit(graphs: Path, worker_counts: tuple[int, ...]) -> None:
    edges, directed = read_graph(graphs / "cnr_2000")
    warm_up_kernels()
    fit_seconds, local_model = time_call(lambda: TDNE(directed=directed).fit(edges))
    predict_seconds, local_links = time_call(local_model.predict_links)
    print(f"one machine: fit {fit_seconds:.1f} s, predict {predict_seconds:.1f} s", flush=True)

    for worker_count in worker_counts:
        with start_local_cluster(worker_count, "8GB") as client:
            client.run(warm_up_kernels)
            fit_seconds, model = time_call(
                lambda: TDNE(directed=directed, client=client).fit(edges)
            )
            peak_megabytes = get_worker_peak_megabytes(client)
            predict_seconds, links = time_call(model.predict_links)
            common_links = links.merge(local_links, on=["source", "target"])
            vector_difference = compute_max_vector_difference(model, local_model)
            graph = build_snapshot(edges, directed).graph
            iteration_seconds, transferred_bytes = measure_als_iteration(graph, client)
            print(
                f"{worker_count} workers: fit {fit_seconds:.1f} s in {peak_megabytes:.0f} MB each,",
                f"predict {predict_seconds:.1f} s; vectors within {vector_difference:.0e},",
                f"{len(common_links) / len(local_links):.2%} of the links;",
                f"one iteration {iteration_seconds:.1f} s",
                f"and {transferred_bytes / 1e6:.0f} MB transferred",
                flush=True,
            )


def fit_with_memory_limit(worker_count: int) -> None:
    with start_local_cluster(worker_count, WORKER_MEMORY_LIMIT, **SPILL_ENVIRONMENT) as client:
        edges = generate_power_law_graph(LARGE_NODE_COUNT, LARGE_EDGE_COUNT)
        initial_workers = set(client.nthreads())
        seconds, model = time_call(lambda: TDNE(rank=LARGE_RANK, client=client).fit(edges))
        factor_bytes = sum(factor.nbytes for factor in model.factors_.factors)
        print(
            f"{worker_count} workers of {WORKER_MEMORY_LIMIT}:",
            f"factors of {factor_bytes / 1e6:.0f} MB in {seconds:.0f} s;",
            f"peak MB: worker {get_worker_peak_megabytes(client):.0f},",
            f"client {get_peak_megabytes():.0f},",
            f"scheduler {client.run_on_scheduler(get_peak_megabytes):.0f};",
            f"{len(initial_workers - set(client.nthreads()))} workers were killed",
        )


def main(
    graphs: Path, worker_counts: tuple[int, ...] = (1, 2, 4), limited_worker_count: int = 4
) -> None:
    if worker_counts:
        run_in_subprocess(compare_with_local_fit, graphs, worker_counts)
    run_in_subprocess(fit_with_memory_limit, limited_worker_count)


if __name__ == "__main__":
    cyclopts.run(main)
