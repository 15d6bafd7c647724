"""The node features and the similar nodes that a two-hop traversal from each node gives."""

import numpy as np

from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.kernels.selection import select_top_k
from tdne_ops.kernels.simd import prefetch
from tdne_ops.link_prediction.features.node_columns import NEIGHBORHOOD
from tdne_ops.link_prediction.traversal.neighbors import (
    IN_DEGREE,
    INCOMING,
    OUT_DEGREE,
    OUTGOING,
    TOTAL_DEGREE,
    NeighborLists,
)
from tdne_ops.link_prediction.traversal.two_hops import traverse_two_hops
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    SCORE,
    TraversalWorkspace,
    clear_workspace,
)


@kernel
def compute_neighborhood_features(
    lists: NeighborLists,
    workspace: TraversalWorkspace,
    nodes: np.ndarray,
    features: np.ndarray,
    similar_nodes: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Fill the rows `nodes` of the last three arrays, which must be initialized to zero.

    In `features`, it writes only the `NEIGHBORHOOD` columns.
    """
    path_scores, values, selected = workspace.path_scores, workspace.values, workspace.selected
    for node in nodes:
        for entry in range(lists.offsets[node], lists.offsets[node + 1]):
            prefetch(lists.degrees, lists.neighbors[entry])
        traverse_two_hops(lists, workspace, node)
        _average_over_neighbors(lists, workspace, node, features)

        slot_count = workspace.slot_count[0]
        max_allocation = np.float32(0)
        for slot in range(slot_count):
            values[slot] = path_scores[slot, SCORE.squared_in_cosine]
            is_open = np.float32(workspace.flags[slot] == 0)
            allocation = path_scores[slot, SCORE.resource_allocation]
            max_allocation = max(max_allocation, allocation * is_open)
        features[node, NEIGHBORHOOD.max_open_resource_allocation] = max_allocation
        features[node, NEIGHBORHOOD.two_hop_reach] = slot_count - FIRST_SLOT

        similar_count = select_top_k(values, slot_count, selected, similar_nodes.shape[1])
        for position in range(similar_count):
            similar_nodes[node, position] = workspace.nodes[selected[position]]
            similarities[node, position] = values[selected[position]]
            features[node, NEIGHBORHOOD.similarity_sum] += np.sqrt(similarities[node, position])
        clear_workspace(workspace)


@inline_kernel
def _average_over_neighbors(
    lists: NeighborLists, workspace: TraversalWorkspace, node: int, features: np.ndarray
) -> None:
    """Write the features that are means over the neighbors, successors or predecessors."""
    degrees, inverse_sqrt_degrees = lists.degrees, lists.inverse_sqrt_degrees
    path_scores = workspace.path_scores
    inverse_degree = inverse_sqrt_degrees[node, TOTAL_DEGREE] ** 2
    for entry in range(lists.offsets[node], lists.offsets[node + 1]):
        neighbor = lists.neighbors[entry]
        slot = workspace.slots[neighbor]
        triangle_count = path_scores[slot, SCORE.common_neighbors]
        features[node, NEIGHBORHOOD.clustering] += triangle_count * inverse_degree * inverse_degree
        features[node, NEIGHBORHOOD.mean_resource_allocation] += (
            path_scores[slot, SCORE.resource_allocation] * inverse_degree
        )
        features[node, NEIGHBORHOOD.triangle_edge_fraction] += (triangle_count > 0) * inverse_degree
        features[node, NEIGHBORHOOD.mean_weight] += lists.weights[entry] * inverse_degree
        features[node, NEIGHBORHOOD.neighbor_log_degree] += (
            np.log1p(degrees[neighbor, TOTAL_DEGREE]) * inverse_degree
        )
        if lists.edge_flags[entry] & OUTGOING:
            features[node, NEIGHBORHOOD.successor_log_in_degree] += (
                np.log1p(degrees[neighbor, IN_DEGREE]) * inverse_sqrt_degrees[node, OUT_DEGREE] ** 2
            )
        if lists.edge_flags[entry] & INCOMING:
            features[node, NEIGHBORHOOD.predecessor_log_out_degree] += (
                np.log1p(degrees[neighbor, OUT_DEGREE]) * inverse_sqrt_degrees[node, IN_DEGREE] ** 2
            )
