"""Select the candidates of one source: the union of the top k targets of several heuristics."""

from typing import NamedTuple

import numpy as np

from tdne_ops.kernels.jit import kernel
from tdne_ops.kernels.selection import select_top_k
from tdne_ops.link_prediction.traversal.neighbors import DIRECTION_MASK, TARGET_TYPE
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    LEADING,
    SCORE,
    SELECTED,
    TraversalWorkspace,
    visit_node,
)

# Each of these columns of `path_scores` is a heuristic.
HEURISTIC_COLUMNS = (
    SCORE.resource_allocation,
    SCORE.beam_three_hop_paths,
    SCORE.user_based_score,
    SCORE.item_based_score,
    SCORE.beam_four_hop_paths,
    SCORE.beam_five_hop_paths,
)
HEURISTIC_COUNT = len(HEURISTIC_COLUMNS) + 2  # the others: adjacent nodes, and popular targets
LEADING_DIVISOR = 4  # the best quarter of a heuristic's top k get the flag LEADING
MIN_POPULAR_SCORE = 1e-30  # `select_top_k` skips zero, but a negative score may fill the list


class TargetPool(NamedTuple):
    """The targets that a source may have, besides those that its traversal excludes."""

    node_classes: np.ndarray  # the class of each node under the label constraints
    allowed_classes: np.ndarray  # by (source class, target class)
    popular_targets: np.ndarray  # these are candidates even if the traversal misses them


@kernel
def select_candidates(
    pool: TargetPool,
    workspace: TraversalWorkspace,
    source: int,
    popular_scores: np.ndarray,
    k: int,
    targets: np.ndarray,
) -> int:
    """Write the distinct candidates of `source` to `targets`, and return their number.

    Parameters
    ----------
    pool : TargetPool
    workspace : TraversalWorkspace
        After `traverse_from_source`. Candidates get the flags `SELECTED` and `LEADING`.
    source : int
    popular_scores : ndarray of float32
        The factors' score for each of `pool.popular_targets`.
    k : int
        The number of candidates per heuristic, at most `MAX_SELECTED_COUNT`.
    targets : ndarray of int32
        The output, with at least `k * HEURISTIC_COUNT` elements.
    """
    flags, path_scores = workspace.flags, workspace.path_scores
    is_open, values = workspace.is_open, workspace.values
    node_classes = pool.node_classes
    is_class_allowed = pool.allowed_classes[node_classes[source]]
    allows_all_classes = is_class_allowed.all()  # avoids a random access per visited node
    slot_count = workspace.slot_count[0]
    visited_nodes = workspace.nodes[:slot_count]
    for slot in range(slot_count):
        is_open[slot] = (
            slot >= FIRST_SLOT
            and not flags[slot] & TARGET_TYPE
            and (allows_all_classes or is_class_allowed[node_classes[visited_nodes[slot]]])
        )

    # Adjacent nodes: those that link to the source, or that an edge of another type joins to it.
    for slot in range(slot_count):
        is_adjacent = np.float32(flags[slot] & DIRECTION_MASK > 0)
        score = np.float32(1) + path_scores[slot, SCORE.resource_allocation]
        values[slot] = is_open[slot] * is_adjacent * score
    target_count = _append_top_k(workspace, visited_nodes, k, targets, np.int64(0))

    for column in HEURISTIC_COLUMNS:
        for slot in range(slot_count):
            values[slot] = is_open[slot] * path_scores[slot, column]
        target_count = _append_top_k(workspace, visited_nodes, k, targets, target_count)

    for position, target in enumerate(pool.popular_targets):
        is_eligible = (
            target != source
            and not flags[workspace.slots[target]] & TARGET_TYPE
            and is_class_allowed[node_classes[target]]
        )
        values[position] = max(popular_scores[position], MIN_POPULAR_SCORE) if is_eligible else 0
    return _append_top_k(workspace, pool.popular_targets, k, targets, target_count)


@kernel
def _append_top_k(
    workspace: TraversalWorkspace, nodes: np.ndarray, k: int, targets: np.ndarray, target_count: int
) -> int:
    """Append the `k` best `nodes` by `workspace.values`, unless they are selected already.

    Return the new `target_count`.
    """
    flags, slot_count = workspace.flags, workspace.slot_count
    for position in range(select_top_k(workspace.values, len(nodes), workspace.selected, k)):
        node = nodes[workspace.selected[position]]
        slot, slot_count[0] = visit_node(workspace.slots, workspace.nodes, slot_count[0], node)
        targets[target_count] = node  # the next node overwrites a duplicate
        target_count += not flags[slot] & SELECTED
        flags[slot] |= SELECTED | LEADING * (LEADING_DIVISOR * position < k)
    return target_count
