"""The reusable buffers of a traversal: a sparse accumulator over the visited nodes.

Each visited node takes the next free slot, so a traversal's sums are contiguous in memory,
however large the graph is.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.kernels.memory import allocate_aligned
from tdne_ops.kernels.simd import load_vector, store_vector
from tdne_ops.link_prediction.traversal.neighbors import DIRECTION_MASK


class ScoreColumns(NamedTuple):
    """The columns of `path_scores`, for the source u and a visited node v.

    The sums are over the common neighbors w, and d is the total degree. The field names are
    also the names of the ranker's first features.
    """

    common_neighbors: int  # Σ 1
    resource_allocation: int  # Σ 1 / d(w)
    sqrt_resource_allocation: int  # Σ 1 / √d(w)
    weighted_common_neighbors: int  # Σ weight(u, w) weight(w, v) / √d(w)
    # Resource allocation, restricted to one pattern of directions.
    forward_resource_allocation: int  # u -> w -> v
    backward_resource_allocation: int  # u <- w <- v
    successor_resource_allocation: int  # u -> w <- v
    predecessor_resource_allocation: int  # u <- w -> v
    # The squared cosine similarity of u and v as sets of successors, predecessors or neighbors.
    squared_out_cosine: int
    squared_in_cosine: int
    squared_cosine: int
    # The degree-normalized number of longer paths that the beam search finds.
    beam_three_hop_paths: int
    beam_four_hop_paths: int
    beam_five_hop_paths: int
    # Collaborative filtering.
    user_based_score: int  # nodes similar to u link to v
    item_based_score: int  # u links to nodes similar to v


SCORE_COUNT = len(ScoreColumns._fields)  # 16 float32 values: a row is one cache line
SCORE = ScoreColumns(*range(SCORE_COUNT))

# The first two slots hold zero scores, so reading any node's scores needs no branch.
UNVISITED_SLOT = 0
SOURCE_SLOT = 1
FIRST_SLOT = 2

# The bits of `flags` above those of `NeighborLists.edge_flags`.
SELECTED = 16  # the node is a candidate
LEADING = 32  # some heuristic ranks it among its best candidates

MAX_SELECTED_COUNT = 1024  # the largest k of a top-k selection
SCRATCH_ROW_COUNT = DIRECTION_MASK + 2  # one row per combination of directions, and one more


class TraversalWorkspace(NamedTuple):
    """One thread's buffers. `clear_workspace` resets them after each source."""

    slots: np.ndarray  # uint32: the slot of each node of the graph
    slot_count: np.ndarray  # int64, one element: the number of slots in use
    # Indexed by slot.
    nodes: np.ndarray  # uint32: the inverse of `slots`
    flags: np.ndarray  # uint8: the node's `edge_flags` in the source's list, SELECTED, LEADING
    inverse_sqrt_degrees: np.ndarray  # float32: a compact copy, of the total degree
    path_scores: np.ndarray  # float32, with the columns `SCORE`
    path_terms: np.ndarray  # float32: what the node contributes to the paths through it
    is_open: np.ndarray  # float32: 1 if the node may become a candidate, and otherwise 0
    # The input and the output of `select_top_k`.
    values: np.ndarray
    selected: np.ndarray
    scratch_rows: np.ndarray  # moves scalars into and out of SIMD registers


def create_workspace(node_count: int) -> TraversalWorkspace:
    """Allocate a workspace. Pages of slots that no traversal reaches take no physical memory."""
    slot_capacity = FIRST_SLOT + node_count + 1  # `visit_node` writes one slot ahead
    return TraversalWorkspace(
        slots=np.zeros(node_count, np.uint32),
        slot_count=np.zeros(1, np.int64),
        nodes=np.zeros(slot_capacity, np.uint32),
        flags=np.zeros(slot_capacity, np.uint8),
        inverse_sqrt_degrees=np.zeros(slot_capacity, np.float32),
        path_scores=allocate_aligned(slot_capacity, SCORE_COUNT),
        path_terms=allocate_aligned(slot_capacity, SCORE_COUNT),
        is_open=np.zeros(slot_capacity, np.float32),
        values=np.zeros(slot_capacity, np.float32),
        selected=np.zeros(MAX_SELECTED_COUNT, np.uint32),
        scratch_rows=allocate_aligned(SCRATCH_ROW_COUNT, SCORE_COUNT),
    )


class ThreadLocalWorkspace(threading.local):
    """Gives each thread its own `workspace`. `threading.local` calls `__init__` once per thread."""

    def __init__(self, node_count: int) -> None:
        self.workspace = create_workspace(node_count)


@inline_kernel
def visit_node(slots: np.ndarray, nodes: np.ndarray, slot_count: int, node: int) -> tuple[Any, int]:
    """Return the slot of `node`, assigning one if necessary, and the new `slot_count`.

    It is branchless, because a branch on whether the node is new would be mispredicted.
    """
    is_new = slots[node] == UNVISITED_SLOT
    slot = np.uint32(slots[node] + is_new * slot_count)
    slots[node] = slot
    nodes[np.uint32(slot_count)] = node
    return slot, slot_count + is_new


@kernel
def clear_workspace(workspace: TraversalWorkspace) -> None:
    """Reset the slots in use, in time proportional to their number."""
    path_scores = workspace.path_scores
    for slot in range(SOURCE_SLOT, workspace.slot_count[0]):
        workspace.slots[workspace.nodes[slot]] = UNVISITED_SLOT
        workspace.flags[slot] = 0
        store_vector(path_scores, slot, 0, load_vector(path_scores, UNVISITED_SLOT, 0, SCORE_COUNT))
