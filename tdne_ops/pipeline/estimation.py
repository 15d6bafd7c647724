"""Estimate the memory and the duration of a run from the size of its graph."""

from tdne_ops import resources
from tdne_ops.config.job import Job
from tdne_ops.config.stages import Stage
from tdne_ops.errors import InputError
from tdne_ops.link_prediction.traversal.limits import SearchLimits
from tdne_ops.pipeline.results import EstimateResult

# Throughputs on two cores, from `benchmarks.nightly`.
EDGES_READ_PER_SECOND = 1.5e6
NODES_WRITTEN_PER_SECOND = 15e3
LINKS_WRITTEN_PER_SECOND = 15e3
NODES_INDEXED_PER_SECOND = 1.5e3


def estimate_job(
    job: Job, node_count: int, edge_count: int, includes_database: bool
) -> EstimateResult:
    """Estimate the peak memory and each stage's duration on this machine.

    Parameters
    ----------
    job : Job
    node_count, edge_count : int
        The size of the graph. An undirected edge counts once.
    includes_database : bool
        Whether the graph is in Neo4j, so that there are extract and write stages.

    Raises
    ------
    InputError
        If a count is less than 1.
    """
    if min(node_count, edge_count) < 1:
        raise InputError("The graph has no edges, so there is nothing to estimate.")
    size = resources.GraphSize(node_count, edge_count if job.directed else 2 * edge_count)
    link_count = job.estimate_link_count(node_count, edge_count)
    max_fanout = SearchLimits.for_node_count(node_count).max_fanout
    seconds = {
        Stage.EMBED: resources.estimate_fit_seconds(size, job.model, job.n_jobs),
        Stage.PREDICT: resources.estimate_prediction_seconds(size, max_fanout, job.n_jobs),
    }
    if includes_database:
        seconds[Stage.EXTRACT] = edge_count / EDGES_READ_PER_SECOND
        seconds[Stage.WRITE] = _estimate_write_seconds(node_count, link_count, job.vector_indexes)
    memory_bytes = max(
        resources.estimate_fit_memory(size, job.model),
        resources.estimate_prediction_memory(size, link_count),
    )
    memory_error = None
    try:
        resources.check_fit_memory(size, job.model)
        resources.check_prediction_memory(size, link_count)
    except InputError as error:
        memory_error = str(error)
    return EstimateResult(
        node_count=node_count,
        relationship_count=edge_count,
        link_count=link_count,
        memory_bytes=round(memory_bytes),
        memory_limit_bytes=resources.get_memory_limit(),
        fits_in_memory=memory_error is None,
        estimated_seconds={stage: round(seconds[stage]) for stage in Stage if stage in seconds},
        note=memory_error,
    )


def _estimate_write_seconds(node_count: int, link_count: int, has_vector_indexes: bool) -> float:
    """Estimate the first write, in which no value is already in the database."""
    seconds = node_count / NODES_WRITTEN_PER_SECOND + link_count / LINKS_WRITTEN_PER_SECOND
    if has_vector_indexes:
        seconds += node_count / NODES_INDEXED_PER_SECOND
    return seconds
