"""A batch of candidate pairs, and the kernels that fill one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tdne_ops.backends.validation import check_finite
from tdne_ops.kernels.jit import kernel
from tdne_ops.link_prediction.candidates.heuristics import TargetPool, select_candidates
from tdne_ops.link_prediction.candidates.sampling import NegativeSampling, sample_candidates
from tdne_ops.link_prediction.features.nodes import NodeFeatureTable
from tdne_ops.link_prediction.features.pairs import compute_pair_features
from tdne_ops.link_prediction.top_k import ScoredPairs
from tdne_ops.link_prediction.traversal.neighbors import NeighborLists
from tdne_ops.link_prediction.traversal.search import traverse_from_source
from tdne_ops.link_prediction.traversal.workspace import TraversalWorkspace, clear_workspace

type ScoreFunction = Callable[[np.ndarray], np.ndarray]  # a feature matrix -> one score per row


class CandidateBatch(NamedTuple):
    """Candidate pairs, grouped by source.

    Attributes
    ----------
    source, target : ndarray of int32, shape (pair_count,)
    features : ndarray of float32, shape (pair_count, column_count)
    sample_weight : ndarray of int32, shape (pair_count,)
        The inverse of each pair's probability under `NegativeSampling`.
    """

    source: np.ndarray
    target: np.ndarray
    features: np.ndarray
    sample_weight: np.ndarray

    def compute_scores(self, score_function: ScoreFunction) -> ScoredPairs:
        """Apply `score_function` to the features, and check that all scores are finite."""
        scores = score_function(self.features)
        check_finite("link scores", scores)  # top-k selection would drop NaN silently
        return ScoredPairs(self.source, self.target, scores)


@kernel
def fill_candidates(
    lists: NeighborLists,
    table: NodeFeatureTable,
    pool: TargetPool,
    sampling: NegativeSampling,
    workspace: TraversalWorkspace,
    sources: np.ndarray,
    candidate_counts: np.ndarray,
    popular_scores: np.ndarray,
    batch: CandidateBatch,
) -> int:
    """Write the candidates of `sources` and their features to `batch`. Return their number.

    `candidate_counts` (per heuristic) and `popular_scores` have one row per source. `batch` needs
    `candidate_counts.sum() * HEURISTIC_COUNT` rows.
    """
    start = 0
    for row, source in enumerate(sources):
        traverse_from_source(lists, table.similar_nodes, table.similarities, workspace, source)
        targets = batch.target[start:]
        candidate_count = select_candidates(
            pool, workspace, source, popular_scores[row], candidate_counts[row], targets
        )
        sample_weights = batch.sample_weight[start : start + candidate_count]
        kept_count = sample_candidates(
            sampling, workspace, source, targets[:candidate_count], sample_weights
        )
        stop = start + kept_count
        batch.source[start:stop] = source
        features = batch.features[start:stop]
        compute_pair_features(lists, table, workspace, source, targets[:kept_count], features)
        clear_workspace(workspace)
        start = stop
    return start


@kernel
def fill_features(
    lists: NeighborLists,
    table: NodeFeatureTable,
    workspace: TraversalWorkspace,
    batch: CandidateBatch,
) -> None:
    """Compute `batch.features` for given pairs, with one traversal per run of equal sources."""
    sources = batch.source
    start = 0
    for stop in range(1, len(sources) + 1):
        if stop == len(sources) or sources[stop] != sources[start]:
            source = np.int64(sources[start])  # as in `fill_candidates`: one compiled signature
            targets, features = batch.target[start:stop], batch.features[start:stop]
            traverse_from_source(lists, table.similar_nodes, table.similarities, workspace, source)
            compute_pair_features(lists, table, workspace, source, targets, features)
            clear_workspace(workspace)
            start = stop
