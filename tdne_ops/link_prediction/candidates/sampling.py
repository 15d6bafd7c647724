"""Subsample the negative training candidates, before the cost of computing their features."""

from typing import NamedTuple

import numpy as np

from tdne_ops.kernels.hashing import compute_splitmix64
from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.link_prediction.traversal.workspace import LEADING, TraversalWorkspace


class NegativeSampling(NamedTuple):
    """Stratified sampling that keeps all positives and favors hard negatives.

    Attributes
    ----------
    held_out_offsets, held_out_targets : ndarray of int32
        The held-out edges as CSR arrays with sorted rows. They are always kept. Empty arrays
        turn sampling off.
    leading_interval : int
        One in this many is kept of the candidates that some heuristic ranks among its best.
    trailing_interval : int
        One in this many is kept of the other candidates.
    node_hashes : ndarray of uint64, shape (node_count,)
        The hashes of the nodes' keys, so that a pair's draw is the same in the next run.
    salt : int
        Makes the draws of different folds independent.
    """

    held_out_offsets: np.ndarray
    held_out_targets: np.ndarray
    leading_interval: int
    trailing_interval: int
    node_hashes: np.ndarray
    salt: int


NO_SAMPLING = NegativeSampling(
    held_out_offsets=np.empty(0, np.int32),
    held_out_targets=np.empty(0, np.int32),
    leading_interval=1,
    trailing_interval=1,
    node_hashes=np.empty(0, np.uint64),
    salt=0,
)


@kernel
def sample_candidates(
    sampling: NegativeSampling,
    workspace: TraversalWorkspace,
    source: int,
    targets: np.ndarray,
    sample_weights: np.ndarray,
) -> int:
    """Move the sampled `targets` to the front, and return their number.

    Each gets its inverse sampling probability in `sample_weights`.
    """
    offsets, node_hashes = sampling.held_out_offsets, sampling.node_hashes
    if not len(offsets):
        sample_weights[:] = 1
        return len(targets)
    held_out = sampling.held_out_targets[offsets[source] : offsets[source + 1]]
    kept_count = 0
    for target in targets:
        position = np.searchsorted(held_out, target)
        if position < len(held_out) and held_out[position] == target:
            interval = 1
        elif workspace.flags[workspace.slots[target]] & LEADING:
            interval = sampling.leading_interval
        else:
            interval = sampling.trailing_interval
        if _hash_pair(node_hashes[source], node_hashes[target], sampling.salt) % interval == 0:
            targets[kept_count] = target
            sample_weights[kept_count] = interval
            kept_count += 1
    return kept_count


@inline_kernel
def _hash_pair(source_hash: np.uint64, target_hash: np.uint64, salt: int) -> np.int64:
    """Return a nonnegative hash of an ordered pair."""
    random_bits = compute_splitmix64(np.uint64(3) * source_hash + target_hash, salt + 1)
    return np.int64(random_bits >> np.uint64(1))
