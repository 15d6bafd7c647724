"""Compare the sparse product with the memory bandwidth for the same accesses."""

from collections.abc import Callable
from pathlib import Path
from timeit import repeat

import cyclopts
import numpy as np
from numba import njit

from benchmarks.common import generate_power_law_graph, read_graph
from tdne_ops.backends.base import SparseOperator
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.graph.converters import build_snapshot

COLUMN_COUNT = 128
VALUES_PER_CACHE_LINE = 16
TASK_COUNT = 64
REPEAT_COUNT = 12


@njit(nogil=True)
def access_cache_lines(
    rows: np.ndarray, indptr: np.ndarray, indices: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """Access each cache line that the product reads or writes once, with no other computation."""
    for row in rows:
        checksum = np.uint32(0)
        for neighbor in indices[indptr[row] : indptr[row + 1]]:
            for column in range(0, COLUMN_COUNT, VALUES_PER_CACHE_LINE):
                checksum ^= dense[np.uint32(neighbor), column]
        for column in range(0, COLUMN_COUNT, VALUES_PER_CACHE_LINE):
            out[row, column] = checksum


def measure_min_seconds(function: Callable[[], object]) -> float:
    return min(repeat(function, number=1, repeat=REPEAT_COUNT))


def measure_product(operator: SparseOperator, n_jobs: int) -> tuple[float, float]:
    """Return the seconds of the product, and of its memory accesses alone."""
    matrix = operator.matrix
    with open_cpu_backend(n_jobs) as backend:
        hashes = np.arange(matrix.shape[0], dtype=np.uint64)
        dense = backend.draw_uniform_rows(hashes, (0,), COLUMN_COUNT, np.float32)
        out = backend.draw_uniform_rows(hashes, (0,), COLUMN_COUNT, np.float32)
        arrays = matrix.indptr, matrix.indices, dense.view(np.uint32), out.view(np.uint32)
        tasks = [(rows, *arrays) for rows in np.array_split(operator.row_order, TASK_COUNT)]
        return (
            measure_min_seconds(lambda: backend.spmm(operator, dense)),
            measure_min_seconds(lambda: backend.pool.starmap(access_cache_lines, tasks)),
        )


def main(graphs: Path) -> None:
    datasets = {name: read_graph(graphs / name) for name in ("blogcatalog", "cnr_2000")}
    datasets["generated"] = generate_power_law_graph(10**6, 10**7), True
    for name, (edges, directed) in datasets.items():
        graph = build_snapshot(edges, directed).graph
        operator = SparseOperator(graph.adjacency.astype(np.float32), graph.traversal_order)
        sequential_seconds, _ = measure_product(operator, 1)
        parallel_seconds, access_seconds = measure_product(operator, 2)
        print(
            f"{name}: {1e3 * parallel_seconds:.1f} ms,",
            f"{access_seconds / parallel_seconds:.0%} of the memory bandwidth,",
            f"{sequential_seconds / parallel_seconds:.2f} times faster on two threads",
        )


if __name__ == "__main__":
    cyclopts.run(main)
