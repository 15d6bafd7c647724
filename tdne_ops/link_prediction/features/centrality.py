"""Node features that reach beyond a traversal, from a few sparse products over the whole graph.

References
----------
Page, Brin, Motwani and Winograd, "The PageRank citation ranking: bringing order to the web",
Stanford InfoLab, 1999.

Seidman, "Network structure and minimum degree", Social Networks, 1983 (the k-core).

De Bacco, Larremore and Moore, "A physical model for efficient ranking in networks", Science
Advances, 2018 (SpringRank). The levels here are Jacobi iterations on its regularized system,
except that a reciprocal pair of edges is one spring.
"""

import numpy as np

from tdne_ops.backends.base import ArrayBackend, SparseOperator
from tdne_ops.link_prediction.traversal.neighbors import (
    IN_DEGREE,
    OUT_DEGREE,
    TOTAL_DEGREE,
    NeighborLists,
)

ITERATION_COUNT = 8
LOCAL_ITERATION_COUNT = 2  # for the `local_*` features
PAGERANK_DAMPING = 0.85
PAGERANK_RESTART = 0.15
LEVEL_REGULARIZATION = 0.1
MAX_ABSOLUTE_LEVEL = 5


def compute_centrality_features(
    lists: NeighborLists, adjacency: SparseOperator, backend: ArrayBackend
) -> dict[str, np.ndarray]:
    """Return the columns of `CENTRALITY_GROUP` and `HIERARCHY_GROUP` by name.

    Parameters
    ----------
    lists : NeighborLists
    adjacency : SparseOperator
        The symmetric 0/1 matrix of `lists`.
    backend : ArrayBackend
    """
    degree = np.maximum(lists.degrees[:, TOTAL_DEGREE], 1)
    net_in_degree = lists.degrees[:, IN_DEGREE] - lists.degrees[:, OUT_DEGREE]
    pagerank = np.ones_like(degree)
    log_degree = np.log(degree)
    is_in_core = degree > 1
    level = np.zeros_like(degree)

    columns = {}
    for iteration in range(1, ITERATION_COUNT + 1):
        # One sparse product advances all four iterations.
        state = np.column_stack([pagerank / degree, log_degree, is_in_core, level])
        pagerank_sum, log_degree_sum, core_degree, level_sum = backend.spmm(adjacency, state).T
        pagerank = PAGERANK_RESTART + PAGERANK_DAMPING * pagerank_sum
        log_degree = log_degree_sum / degree
        is_in_core &= core_degree > 1  # prunes one layer of leaves
        level = (level_sum + net_in_degree) / (degree + LEVEL_REGULARIZATION)
        if iteration == LOCAL_ITERATION_COUNT:
            columns["local_pagerank"] = pagerank / degree
            columns["local_smoothed_log_degree"] = log_degree

    columns["pagerank"] = pagerank / degree
    columns["smoothed_log_degree"] = log_degree
    columns["core_degree"] = is_in_core * core_degree
    columns["level"] = _exponentiate_level(level)
    columns["neighbor_level"] = _exponentiate_level(level_sum / degree)
    return columns


def _exponentiate_level(level: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(level, -MAX_ABSOLUTE_LEVEL, MAX_ABSOLUTE_LEVEL))
