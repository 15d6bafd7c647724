"""The path features, by bidirectional search: one hop back from the target to the visited nodes.

References
----------
Kovács et al., "Network-based prediction of protein interactions", Nature Communications, 2019
(the degree-normalized count of three-hop paths, L3).
"""

from typing import NamedTuple

import numpy as np

from tdne_ops.kernels.jit import kernel
from tdne_ops.kernels.simd import load_vector, maximum_vector, store_vector, zero_vector
from tdne_ops.link_prediction.features.node_columns import NEIGHBORHOOD
from tdne_ops.link_prediction.features.pair_columns import PATH
from tdne_ops.link_prediction.traversal.neighbors import (
    DIRECTION_MASK,
    INCOMING,
    OUTGOING,
    NeighborLists,
)
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    SCORE,
    SCORE_COUNT,
    TraversalWorkspace,
)


class TermColumns(NamedTuple):
    """The columns of `path_terms`: what a visited node contributes to each of its neighbors.

    `PathColumns` gives the formulas. There must be `SCORE_COUNT` columns, one SIMD vector.
    """

    three_hop: int
    incoming_three_hop: int
    resource_allocation: int
    four_hop: int
    five_hop: int
    community_links: int
    has_common_neighbor: int
    squared_cosine: int
    squared_out_cosine: int
    out_cosine: int
    fourth_power_out_cosine: int
    squared_in_cosine: int
    clustering: int
    exclusivity: int
    common_neighbor_weight: int
    normalized_cosine: int


TERM = TermColumns(*range(SCORE_COUNT))
SUM_ROW, MAX_ROW = range(2)  # in `scratch_rows`
EXCLUSIVITY_SMOOTHING = 0.2


def _build_term_masks() -> np.ndarray:
    """Return 1 for the terms that count, by a neighbor's direction flags in the target's list."""
    predecessor_terms = [
        TERM.incoming_three_hop,
        TERM.squared_out_cosine,
        TERM.out_cosine,
        TERM.fourth_power_out_cosine,
    ]
    masks = np.ones((DIRECTION_MASK + 1, SCORE_COUNT), np.float32)
    masks[OUTGOING, predecessor_terms] = 0
    masks[INCOMING, TERM.squared_in_cosine] = 0  # the only term for successors
    return masks


TERM_MASKS = _build_term_masks()


@kernel
def compute_path_features(
    lists: NeighborLists,
    node_features: np.ndarray,
    workspace: TraversalWorkspace,
    targets: np.ndarray,
    features: np.ndarray,
) -> None:
    """Write the group `paths` into the row of `features` for each target.

    `workspace` holds the source's traversal. Only a target's first `max_fanout` neighbors count.
    """
    offsets, neighbors, edge_flags = lists.offsets, lists.neighbors, lists.edge_flags
    slots, path_terms, totals = workspace.slots, workspace.path_terms, workspace.scratch_rows
    _compute_path_terms(node_features, workspace)
    for row, target in enumerate(targets):
        sum_vector = max_vector = zero_vector(path_terms, SCORE_COUNT)
        list_end = np.uint32(min(offsets[target + 1], offsets[target] + lists.max_fanout))
        for entry in range(offsets[target], list_end):
            mask = load_vector(TERM_MASKS, edge_flags[entry] & DIRECTION_MASK, 0, SCORE_COUNT)
            terms = load_vector(path_terms, slots[neighbors[entry]], 0, SCORE_COUNT) * mask
            sum_vector = sum_vector + terms
            max_vector = maximum_vector(max_vector, terms)
        store_vector(totals, SUM_ROW, 0, sum_vector)
        store_vector(totals, MAX_ROW, 0, max_vector)

        output, sums, maxima = features[row], totals[SUM_ROW], totals[MAX_ROW]
        output[PATH.three_hop_paths] = sums[TERM.three_hop]
        output[PATH.incoming_three_hop_paths] = sums[TERM.incoming_three_hop]
        output[PATH.three_hop_resource_allocation] = sums[TERM.resource_allocation]
        output[PATH.four_hop_paths] = sums[TERM.four_hop]
        output[PATH.five_hop_paths] = sums[TERM.five_hop]
        output[PATH.local_community_links] = sums[TERM.community_links]
        output[PATH.two_hop_neighbor_count] = sums[TERM.has_common_neighbor]
        output[PATH.neighbor_squared_cosine_sum] = sums[TERM.squared_cosine]
        output[PATH.neighbor_cosine_max] = np.sqrt(maxima[TERM.squared_cosine])
        output[PATH.predecessor_squared_cosine_sum] = sums[TERM.squared_out_cosine]
        output[PATH.predecessor_cosine_sum] = sums[TERM.out_cosine]
        output[PATH.predecessor_squared_cosine_norm] = np.sqrt(sums[TERM.fourth_power_out_cosine])
        output[PATH.predecessor_cosine_max] = np.sqrt(maxima[TERM.squared_out_cosine])
        output[PATH.successor_squared_cosine_sum] = sums[TERM.squared_in_cosine]
        output[PATH.successor_cosine_max] = np.sqrt(maxima[TERM.squared_in_cosine])
        output[PATH.common_neighbor_clustering] = sums[TERM.clustering]
        output[PATH.common_neighbor_exclusivity] = sums[TERM.exclusivity]
        output[PATH.common_neighbor_max_weight] = maxima[TERM.common_neighbor_weight]
        output[PATH.neighbor_normalized_cosine_sum] = sums[TERM.normalized_cosine]
        output[PATH.three_hop_paths_max] = maxima[TERM.three_hop]


@kernel
def _compute_path_terms(node_features: np.ndarray, workspace: TraversalWorkspace) -> None:
    """Fill `path_terms` for each visited node. The rows before `FIRST_SLOT` stay zero."""
    scores, terms = workspace.path_scores, workspace.path_terms
    for slot in range(np.uint32(FIRST_SLOT), np.uint32(workspace.slot_count[0])):
        scale = workspace.inverse_sqrt_degrees[slot]
        common_neighbor_count = scores[slot, SCORE.common_neighbors]
        squared_cosine = scores[slot, SCORE.squared_cosine]
        squared_out_cosine = scores[slot, SCORE.squared_out_cosine]

        three_hop = scores[slot, SCORE.sqrt_resource_allocation] * scale
        terms[slot, TERM.three_hop] = three_hop
        terms[slot, TERM.incoming_three_hop] = three_hop
        terms[slot, TERM.resource_allocation] = (
            scores[slot, SCORE.resource_allocation] * scale * scale
        )
        terms[slot, TERM.four_hop] = scores[slot, SCORE.beam_three_hop_paths] * scale
        terms[slot, TERM.five_hop] = scores[slot, SCORE.beam_four_hop_paths] * scale
        terms[slot, TERM.has_common_neighbor] = common_neighbor_count > 0

        terms[slot, TERM.squared_cosine] = squared_cosine
        terms[slot, TERM.normalized_cosine] = np.sqrt(squared_cosine) * scale
        terms[slot, TERM.squared_out_cosine] = squared_out_cosine
        terms[slot, TERM.out_cosine] = np.sqrt(squared_out_cosine)
        terms[slot, TERM.fourth_power_out_cosine] = squared_out_cosine * squared_out_cosine
        terms[slot, TERM.squared_in_cosine] = scores[slot, SCORE.squared_in_cosine]

        # Only a neighbor of the source can be a common neighbor.
        terms[slot, TERM.common_neighbor_weight] = terms[slot, TERM.community_links] = 0
        terms[slot, TERM.clustering] = terms[slot, TERM.exclusivity] = 0
        if workspace.flags[slot] & DIRECTION_MASK:
            node = workspace.nodes[slot]
            max_allocation = node_features[node, NEIGHBORHOOD.max_open_resource_allocation]
            terms[slot, TERM.common_neighbor_weight] = scale
            terms[slot, TERM.community_links] = common_neighbor_count * scale * scale
            terms[slot, TERM.clustering] = scale * node_features[node, NEIGHBORHOOD.clustering]
            terms[slot, TERM.exclusivity] = scale / (
                max_allocation + np.float32(EXCLUSIVITY_SMOOTHING)
            )
