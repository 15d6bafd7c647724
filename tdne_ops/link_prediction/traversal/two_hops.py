"""The first two hops of a traversal, which give the common-neighbor scores.

References
----------
Zhou, Lü and Zhang, "Predicting missing links via local information", The European Physical
Journal B, 2009 (the resource allocation index).
"""

import numpy as np

from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.kernels.simd import load_vector, prefetch, store_vector
from tdne_ops.link_prediction.traversal.neighbors import (
    DIRECTION_MASK,
    IN_DEGREE,
    INCOMING,
    OUT_DEGREE,
    OUTGOING,
    TOTAL_DEGREE,
    NeighborLists,
)
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    SCORE,
    SCORE_COUNT,
    SOURCE_SLOT,
    TraversalWorkspace,
    visit_node,
)

# Above this many nodes, per-node arrays exceed the CPU cache, and traversals prefetch from them.
MAX_CACHED_NODE_COUNT = 2**17

# In `scratch_rows`, the row for a second hop's direction flags holds that path's scores.
WEIGHT_ROW = DIRECTION_MASK + 1  # and this row is multiplied by the second hop's weight


@kernel
def traverse_two_hops(lists: NeighborLists, workspace: TraversalWorkspace, source: int) -> None:
    """Fill a cleared `workspace` with the scores of all paths source - middle - end.

    Every neighbor of `source` is a middle node. Its first `max_fanout` neighbors are end nodes.
    """
    offsets, neighbors = lists.offsets, lists.neighbors
    edge_flags, weights = lists.edge_flags, lists.weights
    inverse_sqrt_degrees = lists.inverse_sqrt_degrees
    slots, nodes = workspace.slots, workspace.nodes
    path_scores, terms = workspace.path_scores, workspace.scratch_rows
    exceeds_cache = len(slots) > MAX_CACHED_NODE_COUNT

    _, slot_count = visit_node(slots, nodes, SOURCE_SLOT, source)
    for first_hop in range(offsets[source], offsets[source + 1]):
        list_start = offsets[neighbors[first_hop]]
        prefetch(neighbors, list_start)
        prefetch(edge_flags, list_start)
        prefetch(weights, list_start)

    terms[:] = 0
    for first_hop in range(offsets[source], offsets[source + 1]):
        middle = neighbors[first_hop]
        slot, slot_count = visit_node(slots, nodes, slot_count, middle)
        workspace.flags[slot] = edge_flags[first_hop]

        # Tabulate a path's scores by the direction of its second hop.
        inverse_sqrt_degree = inverse_sqrt_degrees[middle, TOTAL_DEGREE]
        inverse_degree = inverse_sqrt_degree * inverse_sqrt_degree
        from_source = np.float32(edge_flags[first_hop] & OUTGOING)
        to_source = np.float32(edge_flags[first_hop] & INCOMING > 0)
        for row in range(1, DIRECTION_MASK + 1):
            to_end = np.float32(row & OUTGOING)
            from_end = np.float32(row & INCOMING > 0)
            terms[row, SCORE.common_neighbors] = 1
            terms[row, SCORE.resource_allocation] = inverse_degree
            terms[row, SCORE.sqrt_resource_allocation] = inverse_sqrt_degree
            terms[row, SCORE.forward_resource_allocation] = inverse_degree * from_source * to_end
            terms[row, SCORE.backward_resource_allocation] = inverse_degree * to_source * from_end
            terms[row, SCORE.successor_resource_allocation] = (
                inverse_degree * from_source * from_end
            )
            terms[row, SCORE.predecessor_resource_allocation] = inverse_degree * to_source * to_end
            # These two are counts until `_compute_cosines` normalizes them.
            terms[row, SCORE.squared_out_cosine] = from_source * from_end
            terms[row, SCORE.squared_in_cosine] = to_source * to_end
        terms[WEIGHT_ROW, SCORE.weighted_common_neighbors] = (
            inverse_sqrt_degree * weights[first_hop]
        )

        list_end = np.uint32(min(offsets[middle + 1], offsets[middle] + lists.max_fanout))
        for second_hop in range(offsets[middle], list_end if exceeds_cache else offsets[middle]):
            prefetch(slots, neighbors[second_hop])
            prefetch(inverse_sqrt_degrees, neighbors[second_hop])

        # The innermost loop updates all scores of an end node with one vector addition.
        weight_terms = load_vector(terms, WEIGHT_ROW, 0, SCORE_COUNT)
        for second_hop in range(offsets[middle], list_end):
            slot, slot_count = visit_node(slots, nodes, slot_count, neighbors[second_hop])
            direction = edge_flags[second_hop] & DIRECTION_MASK
            direction_terms = load_vector(terms, direction, 0, SCORE_COUNT)
            increment = weight_terms * weights[second_hop] + direction_terms
            scores = load_vector(path_scores, slot, 0, SCORE_COUNT)
            store_vector(path_scores, slot, 0, scores + increment)

    workspace.slot_count[0] = slot_count
    _compute_cosines(inverse_sqrt_degrees, workspace, source)
    path_scores[SOURCE_SLOT] = 0  # discards the paths that return to the source


@inline_kernel
def _compute_cosines(
    inverse_sqrt_degrees: np.ndarray, workspace: TraversalWorkspace, source: int
) -> None:
    """Normalize the counts of common nodes to squared cosines, and copy each node's degree."""
    path_scores = workspace.path_scores
    for slot in range(FIRST_SLOT, workspace.slot_count[0]):
        node = workspace.nodes[slot]
        workspace.inverse_sqrt_degrees[slot] = inverse_sqrt_degrees[node, TOTAL_DEGREE]
        for cosine_column, count_column, degree_column in (
            (SCORE.squared_cosine, SCORE.common_neighbors, TOTAL_DEGREE),
            (SCORE.squared_out_cosine, SCORE.squared_out_cosine, OUT_DEGREE),
            (SCORE.squared_in_cosine, SCORE.squared_in_cosine, IN_DEGREE),
        ):
            cosine = (
                path_scores[slot, count_column]
                * inverse_sqrt_degrees[source, degree_column]
                * inverse_sqrt_degrees[node, degree_column]
            )
            path_scores[slot, cosine_column] = cosine * cosine
