"""The complete traversal: two hops, a beam search for longer paths, and collaborative filtering.

References
----------
Lowerre, "The HARPY Speech Recognition System", PhD thesis, Carnegie Mellon University, 1976
(beam search).

Sarwar, Karypis, Konstan and Riedl, "Item-based collaborative filtering recommendation
algorithms", WWW, 2001.
"""

import numpy as np

from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.kernels.selection import select_top_k
from tdne_ops.kernels.simd import prefetch
from tdne_ops.link_prediction.traversal.neighbors import OUTGOING, TOTAL_DEGREE, NeighborLists
from tdne_ops.link_prediction.traversal.two_hops import MAX_CACHED_NODE_COUNT, traverse_two_hops
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    SCORE,
    SOURCE_SLOT,
    TraversalWorkspace,
    visit_node,
)

# The fourth and fifth hops are taken only while fewer nodes than this have been visited.
MAX_SPARSE_VISIT_COUNT = 256

# The (input, output) columns of the beam search's steps.
UNCONDITIONAL_STEPS = (
    (SCORE.sqrt_resource_allocation, SCORE.beam_three_hop_paths),
    (SCORE.squared_out_cosine, SCORE.user_based_score),
)
SPARSE_STEPS = (
    (SCORE.beam_three_hop_paths, SCORE.beam_four_hop_paths),
    (SCORE.beam_four_hop_paths, SCORE.beam_five_hop_paths),
)


@kernel
def traverse_from_source(
    lists: NeighborLists,
    similar_nodes: np.ndarray,
    similarities: np.ndarray,
    workspace: TraversalWorkspace,
    source: int,
) -> None:
    """Fill a cleared `workspace` with all `SCORE` columns for `source`.

    Parameters
    ----------
    lists : NeighborLists
    similar_nodes, similarities : ndarray, shape (node_count, beam_width)
        The most similar nodes of each node. A similarity of zero marks padding.
    workspace : TraversalWorkspace
    source : int
    """
    beam_width = similar_nodes.shape[1]
    traverse_two_hops(lists, workspace, source)
    for entry in range(lists.offsets[source], lists.offsets[source + 1]):
        prefetch(similar_nodes, lists.neighbors[entry])
        prefetch(similarities, lists.neighbors[entry])

    for input_column, output_column in UNCONDITIONAL_STEPS:
        _expand_beam(lists, workspace, input_column, output_column, beam_width)
    for input_column, output_column in SPARSE_STEPS:
        visit_count = workspace.slot_count[0] - FIRST_SLOT
        if visit_count < min(MAX_SPARSE_VISIT_COUNT, lists.max_fanout):
            _expand_beam(lists, workspace, input_column, output_column, beam_width)
    _add_item_based_scores(lists, similar_nodes, similarities, workspace, source)


@kernel
def _expand_beam(
    lists: NeighborLists,
    workspace: TraversalWorkspace,
    input_column: int,
    output_column: int,
    beam_width: int,
) -> None:
    """Propagate `input_column` one hop into `output_column`, from the `beam_width` best nodes.

    A path score is multiplied by 1 / √degree at both ends of the hop. The user-based score is
    not normalized, and follows outgoing edges only.
    """
    offsets, neighbors, edge_flags = lists.offsets, lists.neighbors, lists.edge_flags
    inverse_sqrt_degrees, max_fanout = lists.inverse_sqrt_degrees, lists.max_fanout
    slots, nodes = workspace.slots, workspace.nodes
    path_scores, values = workspace.path_scores, workspace.values
    slot_count = workspace.slot_count[0]
    is_user_based = output_column == SCORE.user_based_score
    # From the fourth hop on, a path that is back at a neighbor of the source finds no new node.
    skips_neighbors = output_column > SCORE.beam_three_hop_paths and not is_user_based

    for slot in range(slot_count):
        score = path_scores[slot, input_column]
        values[slot] = score if is_user_based else score * workspace.inverse_sqrt_degrees[slot]
        if skips_neighbors and workspace.flags[slot]:
            values[slot] = 0
    beam = workspace.selected[: select_top_k(values, slot_count, workspace.selected, beam_width)]

    if len(slots) > MAX_CACHED_NODE_COUNT:
        for beam_slot in beam:
            node = nodes[beam_slot]
            list_end = np.uint32(min(offsets[node + 1], offsets[node] + max_fanout))
            for entry in range(offsets[node], list_end):
                prefetch(slots, neighbors[entry])
                prefetch(inverse_sqrt_degrees, neighbors[entry])

    for beam_slot in beam:
        node, value = nodes[beam_slot], values[beam_slot]
        list_end = np.uint32(min(offsets[node + 1], offsets[node] + max_fanout))
        for entry in range(offsets[node], list_end):
            end_slot, slot_count = visit_node(slots, nodes, slot_count, neighbors[entry])
            inverse_sqrt_degree = inverse_sqrt_degrees[neighbors[entry], TOTAL_DEGREE]
            workspace.inverse_sqrt_degrees[end_slot] = inverse_sqrt_degree
            path_scores[end_slot, output_column] += value * (
                np.float32(edge_flags[entry] & OUTGOING) if is_user_based else inverse_sqrt_degree
            )
    path_scores[SOURCE_SLOT, output_column] = 0
    workspace.slot_count[0] = slot_count


@inline_kernel
def _add_item_based_scores(
    lists: NeighborLists,
    similar_nodes: np.ndarray,
    similarities: np.ndarray,
    workspace: TraversalWorkspace,
    source: int,
) -> None:
    """Visit the similar nodes of each successor of `source`, and sum their similarities."""
    slots, nodes, path_scores = workspace.slots, workspace.nodes, workspace.path_scores
    slot_count = workspace.slot_count[0]
    for entry in range(lists.offsets[source], lists.offsets[source + 1]):
        if not lists.edge_flags[entry] & OUTGOING:
            continue
        successor = lists.neighbors[entry]
        for position in range(similar_nodes.shape[1]):
            if similarities[successor, position] > 0:
                similar_node = similar_nodes[successor, position]
                slot, slot_count = visit_node(slots, nodes, slot_count, similar_node)
                path_scores[slot, SCORE.item_based_score] += similarities[successor, position]
    path_scores[SOURCE_SLOT, SCORE.item_based_score] = 0
    workspace.slot_count[0] = slot_count
