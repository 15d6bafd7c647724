"""Order the nodes by community, so that consecutive nodes find their neighbors in the CPU cache."""

import numpy as np
import scipy.sparse as sp

from tdne_ops.kernels.jit import kernel

MIN_REORDERED_NODES = 2**15  # a smaller graph fits in the cache
PROPAGATION_ROUNDS = 3
MAX_VOTING_NEIGHBORS = 32


def compute_traversal_order(adjacency: sp.csr_array) -> np.ndarray:
    """Return the row indexes, grouped by the communities that label propagation finds.

    References
    ----------
    Raghavan, Albert and Kumara, "Near linear time algorithm to detect community structures in
    large-scale networks", Physical Review E 76, 2007.
    """
    communities = np.arange(adjacency.shape[0], dtype=np.int32)
    if len(communities) > MIN_REORDERED_NODES:
        for _ in range(PROPAGATION_ROUNDS):
            propagate_labels(adjacency.indptr, adjacency.indices, communities)
    return np.argsort(communities, kind="stable").astype(np.uint32)


@kernel
def propagate_labels(indptr: np.ndarray, indices: np.ndarray, labels: np.ndarray) -> None:
    """Replace each node's label, in row order, by the most frequent one among its neighbors."""
    votes = np.zeros(len(labels), np.uint8)
    neighbor_labels = np.empty(MAX_VOTING_NEIGHBORS, np.int32)
    for node in range(len(labels)):
        voter_count = min(indptr[node + 1] - indptr[node], MAX_VOTING_NEIGHBORS)
        for i in range(voter_count):
            neighbor_labels[i] = labels[indices[indptr[node] + i]]
        max_votes = 0
        for label in neighbor_labels[:voter_count]:
            votes[label] += 1
            if votes[label] > max_votes:
                labels[node], max_votes = label, votes[label]
        for label in neighbor_labels[:voter_count]:
            votes[label] = 0
