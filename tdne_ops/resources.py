"""Estimates of the memory and the time that a job needs, available before it starts."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from tdne_ops.config.model import MAX_FEATURE_DIMENSION, ModelSettings
from tdne_ops.errors import InputError

CGROUP_MEMORY_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
SUGGESTED_MEMORY_FRACTION = 0.9  # of the limit, for the rank that an error message suggests


class GraphSize(NamedTuple):
    """The size of a graph's adjacency matrix."""

    node_count: int
    entry_count: int  # an undirected edge has two entries


@dataclass(frozen=True)
class MemoryCosts:
    """The coefficients of the memory model, fitted to `benchmarks.growth`."""

    interpreter_bytes: float = 350e6  # with the libraries and the compiled kernels
    fit_entry_bytes: int = 90  # for each entry of the adjacency matrix
    feature_fit_bytes: int = 28  # for each feature value, while seven float32 copies exist
    feature_result_bytes: int = 6  # and afterward: the float32 value and its bfloat16 basis
    extra_factor_count: float = 3.5  # factor-sized matrices in ALS, besides one for each step
    traversal_node_bytes: int = 900  # for each node, in the candidate search
    traversal_entry_bytes: int = 65  # for each entry, in the candidate search
    link_bytes: int = 250  # for each predicted link
    example_bytes: int = 6000  # for each training example
    examples_per_entry: int = 25  # on a small graph
    max_example_count: int = 100_000  # on a large graph


@dataclass(frozen=True)
class TimeCosts:
    """The coefficients of the time model, in core-seconds, fitted to `benchmarks.growth`."""

    spmm_seconds: float = 1e-10  # for each entry and dense column
    spmm_row_overhead: int = 10  # the cost of one row, in entries
    matmul_seconds: float = 2e-11  # for each multiplication
    paper_iteration_count: int = 300  # typical for the method "paper"
    weighted_iteration_count: int = 4  # typical for the method "weighted"
    matmuls_per_iteration: int = 5  # of a factor by a rank × rank matrix
    feature_spmm_count: int = 70  # to compute the feature vectors
    feature_matmul_count: int = 25  # likewise
    training_seconds: float = 16  # of the ranker, whose training set is bounded
    path_seconds: float = 4e-7  # for each two-step path that the candidate search visits
    neighbor_degree_ratio: int = 4  # of a neighbor's mean degree to the graph's mean degree


MEMORY_COSTS = MemoryCosts()
TIME_COSTS = TimeCosts()


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as scikit-learn does, except that None means all available cores."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    from joblib import cpu_count  # slow to import; it respects a container's CPU limit

    unused_core_count = 0 if n_jobs is None else -n_jobs - 1
    return max(cpu_count() - unused_core_count, 1)


def get_memory_limit() -> int:
    """Return the machine's memory in bytes, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for path in CGROUP_MEMORY_FILES:
        with suppress(OSError, ValueError):  # no such file, or the value "max"
            limits.append(int(Path(path).read_text()))
    return int(min(limits))


def estimate_fit_memory(size: GraphSize, settings: ModelSettings) -> float:
    """Return the peak memory of `fit_embedding`, in bytes."""
    costs = MEMORY_COSTS
    item_bytes = 8 if settings.method == "paper" else 4
    factor_row_bytes = settings.resolve_rank(size.node_count) * item_bytes
    als_bytes = (settings.n_steps + costs.extra_factor_count) * factor_row_bytes
    # The feature vectors are computed first, and stay in memory during ALS.
    node_bytes = max(
        costs.feature_fit_bytes * settings.feature_dimension,
        costs.feature_result_bytes * settings.feature_dimension + als_bytes,
    )
    graph_bytes = size.node_count * node_bytes + size.entry_count * costs.fit_entry_bytes
    return costs.interpreter_bytes + graph_bytes


def estimate_prediction_memory(size: GraphSize, link_count: int) -> float:
    """Return the peak memory of predicting `link_count` links, in bytes."""
    costs = MEMORY_COSTS
    example_count = min(size.entry_count * costs.examples_per_entry, costs.max_example_count)
    return (
        costs.interpreter_bytes
        + example_count * costs.example_bytes
        + size.node_count * costs.traversal_node_bytes
        + size.entry_count * costs.traversal_entry_bytes
        + link_count * costs.link_bytes
    )


def estimate_fit_seconds(size: GraphSize, settings: ModelSettings, n_jobs: int | None) -> float:
    """Return the approximate wall time of a cold fit."""
    costs = TIME_COSTS
    rank = settings.resolve_rank(size.node_count)
    is_paper = settings.method == "paper"
    iteration_count = costs.paper_iteration_count if is_paper else costs.weighted_iteration_count

    als_column_count = 2 * settings.n_steps * iteration_count * rank
    column_count = als_column_count + costs.feature_spmm_count * MAX_FEATURE_DIMENSION
    column_cost = size.entry_count + costs.spmm_row_overhead * size.node_count
    sparse_seconds = column_cost * column_count * costs.spmm_seconds

    als_row_cost = costs.matmuls_per_iteration * iteration_count * rank**2
    feature_row_cost = costs.feature_matmul_count * MAX_FEATURE_DIMENSION**2
    dense_seconds = size.node_count * (als_row_cost + feature_row_cost) * costs.matmul_seconds
    return (sparse_seconds + dense_seconds) / count_threads(n_jobs)


def estimate_prediction_seconds(size: GraphSize, max_fanout: int, n_jobs: int | None) -> float:
    """Return the approximate wall time of link prediction. `max_fanout` is from `SearchLimits`."""
    costs = TIME_COSTS
    neighbor_degree = size.entry_count / size.node_count * costs.neighbor_degree_ratio
    path_count = size.entry_count * min(max_fanout, neighbor_degree)
    return (costs.training_seconds + path_count * costs.path_seconds) / count_threads(n_jobs)


def check_fit_memory(size: GraphSize, settings: ModelSettings) -> None:
    """Raise InputError, with a rank that fits, if a fit would exceed the memory limit."""
    required_bytes = estimate_fit_memory(size, settings)
    limit_bytes = get_memory_limit()
    if required_bytes <= limit_bytes:
        return
    rank = _find_max_rank(size, settings, SUGGESTED_MEMORY_FRACTION * limit_bytes)
    remedy = f"Set rank to {rank}, which fits" if rank else "No rank fits: read less of the graph"
    operation = f"Embedding {size.node_count:,} nodes"
    raise _build_memory_error(operation, required_bytes, limit_bytes, remedy)


def check_prediction_memory(size: GraphSize, link_count: int) -> None:
    """Raise InputError if predicting `link_count` links would exceed the memory limit."""
    required_bytes = estimate_prediction_memory(size, link_count)
    limit_bytes = get_memory_limit()
    if required_bytes <= limit_bytes:
        return
    graph_fits = estimate_prediction_memory(size, 0) < limit_bytes
    remedy = "Lower top_n or top_k" if graph_fits else "Read less of the graph"
    operation = f"Predicting {link_count:,} links"
    raise _build_memory_error(operation, required_bytes, limit_bytes, remedy)


def _find_max_rank(size: GraphSize, settings: ModelSettings, max_bytes: float) -> int | None:
    for rank in range(settings.resolve_rank(size.node_count), 0, -1):
        if estimate_fit_memory(size, settings.model_copy(update={"rank": rank})) <= max_bytes:
            return rank
    return None


def _build_memory_error(
    operation: str, required_bytes: float, limit_bytes: int, remedy: str
) -> InputError:
    return InputError(
        f"{operation} needs about {required_bytes / 1e9:.1f} GB of memory, and the limit is "
        f"{limit_bytes / 1e9:.1f} GB. {remedy}, or use a larger machine."
    )
