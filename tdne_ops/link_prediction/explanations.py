"""Explain each predicted link by the shortest paths between its endpoints."""

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.batching import split_batches
from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.link_prediction.traversal.neighbors import (
    DIRECTION_MASK,
    INCOMING,
    OUTGOING,
    TOTAL_DEGREE,
    NeighborLists,
)

MAX_VIA_COUNT = 3  # the intermediate nodes that are reported for a link
MAX_TARGET_FANOUT = 16  # the target's neighbors through which paths of length 3 are searched
HUB_DEGREE_RATIO = 16  # a target with this many times the source's degree is not scanned
BATCH_SIZE = 2**16  # links in one task
# The columns of `evidence`. A path length is 2, 3, or 0 if there is no such path.
PATH_LENGTH, COMMON_NEIGHBOR_COUNT, EDGE_FLAGS = range(3)
EVIDENCE_RADIXES = (1, 16, 4)  # encode a row uniquely, since lengths and flags are below 4


def explain_links(
    neighbor_lists: NeighborLists,
    sources: np.ndarray,
    targets: np.ndarray,
    directed: bool,
    backend: CpuBackend,
) -> tuple[np.ndarray, np.ndarray]:
    """Give each link a reason, and the nodes that connect its endpoints. Paths ignore direction.

    Parameters
    ----------
    neighbor_lists : NeighborLists
    sources, targets : integer arrays of shape (link_count,)
        The row indexes of the links' endpoints.
    directed : bool
        Whether an edge from the target to the source is reported as a reason.
    backend : CpuBackend

    Returns
    -------
    reasons : object array of shape (link_count,)
        One string for each link.
    via : int32 array of shape (link_count, MAX_VIA_COUNT)
        Common neighbors or, if there are none, the target's neighbors on paths of length 3.
        They are sorted by descending path weight, and padded with -1. A path's weight is the
        product of 1 / sqrt(degree) over its intermediate nodes.
    """
    via = np.full((len(sources), MAX_VIA_COUNT), -1, np.int32)
    evidence = np.zeros((len(sources), len(EVIDENCE_RADIXES)), np.int64)
    batches = split_batches(np.argsort(sources, kind="stable"), BATCH_SIZE)
    tasks = [(neighbor_lists, batch, sources, targets, via, evidence) for batch in batches]
    backend.pool.starmap(_collect_evidence, tasks)

    codes = evidence @ EVIDENCE_RADIXES
    _, first_rows, reason_indexes = np.unique(codes, return_index=True, return_inverse=True)
    distinct_reasons = [_format_reason(directed, *row) for row in evidence[first_rows].tolist()]
    return np.array(distinct_reasons, np.object_)[reason_indexes], via


def _format_reason(
    directed: bool, path_length: int, common_neighbor_count: int, edge_flags: int
) -> str:
    """These texts are stored in users' databases, so their wording and spelling are fixed."""
    clauses = []
    if edge_flags & OUTGOING:
        clauses.append("already joined by another type")
    elif edge_flags & INCOMING and directed:
        clauses.append("the target links back")
    if path_length == 2:
        plural_suffix = "" if common_neighbor_count == 1 else "s"
        clauses.append(f"{common_neighbor_count} common neighbour{plural_suffix}")
    elif path_length == 3:
        clauses.append("joined by paths of three steps")
    return "; ".join(clauses) or "a likely target for such a node"


@kernel
def _collect_evidence(
    lists: NeighborLists,
    link_indexes: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    via: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Fill the rows `link_indexes` of `via` and `evidence`.

    `link_indexes` is grouped by source, so that each source's edge flags are scattered once.
    """
    offsets, neighbors = lists.offsets, lists.neighbors
    source_flags = np.zeros(len(lists.degrees), np.uint8)  # nonzero for the source's neighbors
    via_weights = np.zeros(MAX_VIA_COUNT, np.float32)
    source = -1
    for link in link_indexes:
        if sources[link] != source:
            if source >= 0:
                for entry in range(offsets[source], offsets[source + 1]):
                    source_flags[neighbors[entry]] = 0
            source = sources[link]
            for entry in range(offsets[source], offsets[source + 1]):
                source_flags[neighbors[entry]] = lists.edge_flags[entry]
        target, link_via = targets[link], via[link]
        via_weights[:] = 0
        count = _find_common_neighbors(lists, source, target, source_flags, link_via, via_weights)
        if count:
            evidence[link, PATH_LENGTH] = 2
        elif _find_three_step_paths(lists, source, target, source_flags, link_via, via_weights):
            evidence[link, PATH_LENGTH] = 3
        evidence[link, COMMON_NEIGHBOR_COUNT] = count
        evidence[link, EDGE_FLAGS] = source_flags[target] & DIRECTION_MASK


@inline_kernel
def _find_common_neighbors(
    lists: NeighborLists,
    source: int,
    target: int,
    source_flags: np.ndarray,
    via: np.ndarray,
    via_weights: np.ndarray,
) -> int:
    """Insert the common neighbors into `via`, and return their number."""
    offsets = lists.offsets
    source_degree = offsets[source + 1] - offsets[source]
    target_degree = offsets[target + 1] - offsets[target]
    is_target_hub = source_degree < target_degree // HUB_DEGREE_RATIO
    scanned_node = source if is_target_hub else target
    count = 0
    for node in lists.neighbors[offsets[scanned_node] : offsets[scanned_node + 1]]:
        if _has_neighbor(lists, target, node) if is_target_hub else source_flags[node] != 0:
            count += 1
            _insert_via(via, via_weights, node, lists.inverse_sqrt_degrees[node, TOTAL_DEGREE])
    return count


@inline_kernel
def _find_three_step_paths(
    lists: NeighborLists,
    source: int,
    target: int,
    source_flags: np.ndarray,
    via: np.ndarray,
    via_weights: np.ndarray,
) -> bool:
    """Insert `second` of each path source-first-second-target into `via`. Return if any exists."""
    offsets, neighbors, node_weights = lists.offsets, lists.neighbors, lists.inverse_sqrt_degrees
    has_path = False
    for second in neighbors[offsets[target] : offsets[target + 1]][:MAX_TARGET_FANOUT]:
        weight = np.float32(0)
        for first in neighbors[offsets[second] : offsets[second + 1]][: lists.max_fanout]:
            if source_flags[first] and first != target:
                weight += node_weights[first, TOTAL_DEGREE] * node_weights[second, TOTAL_DEGREE]
        if weight > 0 and second != source:
            has_path = True
            _insert_via(via, via_weights, second, weight)
    return has_path


@kernel
def _has_neighbor(lists: NeighborLists, node: int, neighbor: int) -> bool:
    """Binary-search the list of `node`, which is sorted by descending degree, then by index."""
    sort_key = (-lists.degrees[neighbor, TOTAL_DEGREE], neighbor)
    low, high = np.int64(lists.offsets[node]), np.int64(lists.offsets[node + 1])
    while low < high:
        middle = (low + high) // 2
        pivot = lists.neighbors[middle]
        if pivot == neighbor:
            return True
        if (-lists.degrees[pivot, TOTAL_DEGREE], pivot) < sort_key:
            low = middle + 1
        else:
            high = middle
    return False


@kernel
def _insert_via(via: np.ndarray, via_weights: np.ndarray, node: int, weight: float) -> None:
    """Insert `node` into `via`, which is sorted by descending weight, and drop the last element.

    `select_top_k` is stable, whereas a displaced node here moves behind those of equal weight.
    Equal degrees are common, so using it would change the stored `via` of existing links.
    """
    for index in range(MAX_VIA_COUNT):
        if weight > via_weights[index]:
            via[index], node = node, via[index]
            via_weights[index], weight = weight, via_weights[index]
