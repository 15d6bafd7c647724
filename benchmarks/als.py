"""Time ten ALS iterations on BlogCatalog (K=3, R=4): implicit, and by tensorly on the dense tensor.

Each solver runs in its own process, from the same initial factors.
"""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cyclopts
import numpy as np

from benchmarks.common import get_peak_megabytes, read_graph, run_in_subprocess, time_call
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.tensor import TransitionTensor
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.csr import Graph

N_STEPS = 3
RANK = 4
ITERATION_COUNT = 10


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float
    source_factor: np.ndarray


def measure_implicit_als(graph: Graph, initial: CPFactors) -> Measurement:
    def fit_source_factor() -> np.ndarray:
        with open_cpu_backend(None) as backend:
            tensor = TransitionTensor(graph, N_STEPS, None, np.float64, backend)
            iterations = iterate_als(tensor, initial.target, initial.step)
            *_, last_iteration = islice(iterations, ITERATION_COUNT)
            return last_iteration.factors.source

    fit_source_factor()  # loads the compiled kernels
    seconds, source_factor = time_call(fit_source_factor)
    return Measurement(seconds, get_peak_megabytes(), source_factor)


def measure_dense_als(graph: Graph, initial: CPFactors) -> Measurement:
    """The time to build the tensor is not included."""
    from tensorly.cp_tensor import CPTensor
    from tensorly.decomposition import parafac

    transition = (graph.adjacency / graph.adjacency.sum(1)[:, None]).tocsr()
    tensor = np.empty((*transition.shape, N_STEPS))
    tensor[..., 0] = transition.toarray()
    for k in range(1, N_STEPS):
        tensor[..., k] = transition @ tensor[..., k - 1]
    initial_model = CPTensor((None, list(initial)))
    seconds, model = time_call(lambda: parafac(tensor, RANK, ITERATION_COUNT, initial_model, tol=0))
    return Measurement(seconds, get_peak_megabytes(), model.factors[0])


def main(graphs: Path) -> None:
    graph = build_snapshot(*read_graph(graphs / "blogcatalog")).graph
    rng = np.random.default_rng(0)
    initial = CPFactors(*(rng.random((size, RANK)) for size in (*graph.adjacency.shape, N_STEPS)))
    implicit = run_in_subprocess(measure_implicit_als, graph, initial)
    dense = run_in_subprocess(measure_dense_als, graph, initial)

    speedup = dense.seconds / implicit.seconds
    memory_ratio = dense.peak_megabytes / implicit.peak_megabytes
    max_difference = np.abs(implicit.source_factor - dense.source_factor).max()
    print(f"tdne-ops  {implicit.seconds:.3f} s  {implicit.peak_megabytes:.0f} MB")
    print(f"tensorly  {dense.seconds:.1f} s  {dense.peak_megabytes:.0f} MB")
    print(f"{speedup:.0f} times faster, in 1/{memory_ratio:.0f} of the memory")
    print(f"the factors differ by {max_difference / np.abs(dense.source_factor).max():.0e}")


if __name__ == "__main__":
    cyclopts.run(main)
