"""Shared by the benchmarks: input graphs, time and memory measurement, and subprocesses."""

import json
import multiprocessing
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tdne_ops import TDNE

BENCHMARK_DIRECTORY = Path(__file__).parent
PEER_PYTHON = BENCHMARK_DIRECTORY.parent / ".venv-peers" / "bin" / "python"  # from `make peers`
COMMUNITY_SIZE = 100
INTRA_COMMUNITY_FRACTION = 0.8


class PeerResult(NamedTuple):
    """The cost and the output of another library's embedding method."""

    seconds: float
    peak_megabytes: float
    vectors: np.ndarray


def read_graph(directory: Path) -> tuple[pd.DataFrame, bool]:
    """Return a benchmark graph's edges, without weights, and whether they are directed."""
    edges = pd.read_csv(directory / "edges.csv.gz", usecols=["source", "target"])
    metadata = json.loads((directory / "meta.json").read_text())
    return edges, metadata["directed"]


def generate_power_law_graph(node_count: int, edge_count: int, seed: int = 0) -> pd.DataFrame:
    """Generate a directed graph with Pareto-distributed degrees and planted communities.

    Duplicates and self-loops are removed, so the result has at most `edge_count` rows.
    """
    rng = np.random.default_rng(seed)
    cumulative_weights = np.cumsum(rng.pareto(1.5, node_count) + 1)
    total_weight = cumulative_weights[-1]
    sources = np.searchsorted(cumulative_weights, rng.random(edge_count) * total_weight)

    first_members = sources // COMMUNITY_SIZE * COMMUNITY_SIZE
    last_members = np.minimum(first_members + COMMUNITY_SIZE - 1, node_count - 1)
    is_intra_community = rng.random(edge_count) < INTRA_COMMUNITY_FRACTION
    lower_bounds = np.where(is_intra_community, np.r_[0, cumulative_weights][first_members], 0)
    upper_bounds = np.where(is_intra_community, cumulative_weights[last_members], total_weight)
    targets = np.searchsorted(cumulative_weights, rng.uniform(lower_bounds, upper_bounds))

    pair_codes = pd.unique((sources * node_count + targets)[sources != targets])
    keys = rng.permutation(node_count).astype(np.int32)  # key order must not reveal communities
    return pd.DataFrame(
        {"source": keys[pair_codes // node_count], "target": keys[pair_codes % node_count]}
    )


def warm_up_kernels() -> None:
    """Load the compiled kernels. The peers' imports and compilation are not timed either."""
    TDNE().fit(generate_power_law_graph(100, 1000)).predict_links()


def time_call[T](
    function: Callable[[], T], clock: Callable[[], float] = time.perf_counter
) -> tuple[float, T]:
    """Call `function`, and return the seconds that elapsed on `clock` and the result."""
    start_time = clock()
    result = function()
    return clock() - start_time, result


def get_peak_megabytes() -> float:
    """Return this process's peak RSS on Linux. `getrusage` would include the parent's peak."""
    status = Path("/proc/self/status").read_text()
    kibibytes = int(status.split("VmHWM:")[1].split()[0])
    return kibibytes * 1024 / 1e6


def run_in_subprocess[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a new process, so that its peak memory is measured in isolation."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_peer(method_name: str, adjacency: sp.csr_array, seed: int = 0) -> PeerResult:
    """Embed `adjacency` by one of the `METHODS` of peers.py, in the peers' environment."""
    with tempfile.TemporaryDirectory() as directory:
        graph_path = Path(directory, "graph.npz")
        vectors_path = Path(directory, "vectors.npy")
        sp.save_npz(graph_path, adjacency, compressed=False)
        script = BENCHMARK_DIRECTORY / "peers.py"
        command = [PEER_PYTHON, script, method_name, graph_path, str(seed), vectors_path]
        seconds, peak_megabytes = subprocess.check_output(command).split()[-2:]
        return PeerResult(float(seconds), float(peak_megabytes), np.load(vectors_path))
