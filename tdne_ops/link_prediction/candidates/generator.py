"""Generate and score candidates on a thread pool, one block of sources at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.batching import split_batches
from tdne_ops.link_prediction.candidates.batch import (
    CandidateBatch,
    ScoreFunction,
    fill_candidates,
    fill_features,
)
from tdne_ops.link_prediction.candidates.heuristics import HEURISTIC_COUNT, TargetPool
from tdne_ops.link_prediction.candidates.index import CandidateIndex
from tdne_ops.link_prediction.candidates.sampling import NO_SAMPLING, NegativeSampling
from tdne_ops.link_prediction.top_k import ScoredPairs
from tdne_ops.link_prediction.traversal.neighbors import TOTAL_DEGREE
from tdne_ops.link_prediction.traversal.workspace import MAX_SELECTED_COUNT, ThreadLocalWorkspace

SOURCE_BLOCK_SIZE = 256
MAX_PENDING_BLOCKS = 64  # bounds the memory of results that the caller has not consumed
NEIGHBORS_PER_EXTRA_CANDIDATE = 8  # a source of higher degree gets more candidates per heuristic
MAX_DEFAULT_CANDIDATE_COUNT = 256  # up to this many


class _ThreadBuffers(ThreadLocalWorkspace):
    """One thread's traversal workspace and feature matrix."""

    def __init__(self, node_count: int, column_count: int) -> None:
        super().__init__(node_count)
        self._features = np.empty((0, column_count), np.float32)

    def reserve_features(self, row_count: int) -> np.ndarray:
        """Return `row_count` uninitialized rows, which the next call reuses."""
        if len(self._features) < row_count:
            self._features = np.empty((2 * row_count, self._features.shape[1]), np.float32)
        return self._features[:row_count]


class CandidateGenerator:
    """Computes candidates and their features from a `CandidateIndex`.

    It owns thread-local buffers, so it cannot be pickled. Send the index to another process, and
    create a generator there.

    Parameters
    ----------
    index : CandidateIndex
    backend : CpuBackend
        Its thread pool processes the blocks. Results do not depend on the number of threads.
    """

    def __init__(self, index: CandidateIndex, backend: CpuBackend) -> None:
        self.index = index
        self.backend = backend
        self._buffers = _ThreadBuffers(index.dataset.node_count, index.feature_schema.column_count)

    def map_candidates[T](
        self,
        function: Callable[[CandidateBatch], T],
        sources: np.ndarray,
        min_candidate_count: int = 0,
        sampling: NegativeSampling = NO_SAMPLING,
    ) -> Iterator[T]:
        """Apply `function` to the candidates of each block of `sources`.

        A candidate is never a self-loop or an edge of the predicted type, and its classes are in
        `index.allowed_classes`. Rejected pairs are not filtered out.

        Parameters
        ----------
        function : callable
            Runs on the thread pool. It must copy the batch's `features` to keep them, because
            the thread's next block overwrites them.
        sources : ndarray of int64
        min_candidate_count : int
            A lower bound on the k of each heuristic's top k, capped at `MAX_SELECTED_COUNT`.
        sampling : NegativeSampling
            Drops negative candidates before their features are computed.

        Returns
        -------
        iterator
            The results of `function`, in the order of the blocks.
        """
        index = self.index
        pool = TargetPool(index.dataset.node_classes, index.allowed_classes, index.popular_targets)

        def process_block(block: np.ndarray) -> T:
            candidate_counts = self._compute_candidate_counts(block, min_candidate_count)
            capacity = candidate_counts.sum() * HEURISTIC_COUNT
            source, target, sample_weight = np.empty((3, capacity), np.int32)
            features = self._buffers.reserve_features(capacity)
            batch = CandidateBatch(source, target, features, sample_weight)
            popular_scores = index.node_features.factors.source[block] @ index.popular_factors
            pair_count = fill_candidates(
                index.neighbor_lists,
                index.node_features,
                pool,
                sampling,
                self._buffers.workspace,
                block,
                candidate_counts,
                popular_scores,
                batch,
            )
            return function(CandidateBatch(*(array[:pair_count] for array in batch)))

        return self.map_source_blocks(process_block, sources)

    def score_pairs(
        self, score_function: ScoreFunction, sources: np.ndarray, targets: np.ndarray
    ) -> Iterator[ScoredPairs]:
        """Score the given pairs, whether or not they are candidates.

        Parameters
        ----------
        score_function : ScoreFunction
        sources, targets : ndarray of int32, shape (pair_count,)
            The pairs, sorted by source.

        Returns
        -------
        iterator of ScoredPairs
            One element per block of sources, with the pairs in the given order.
        """
        index = self.index

        def score_block(block: np.ndarray) -> ScoredPairs:
            # With another dtype, `searchsorted` would convert all of `sources` for each block.
            bounds = np.array([block[0], block[-1] + 1], sources.dtype)
            start, stop = np.searchsorted(sources, bounds)
            batch = CandidateBatch(
                source=sources[start:stop],
                target=targets[start:stop],
                features=self._buffers.reserve_features(stop - start),
                sample_weight=np.ones(stop - start, np.int32),
            )
            fill_features(index.neighbor_lists, index.node_features, self._buffers.workspace, batch)
            return batch.compute_scores(score_function)

        return self.map_source_blocks(score_block, np.unique(sources))

    def map_source_blocks[T](
        self, function: Callable[[np.ndarray], T], nodes: np.ndarray
    ) -> Iterator[T]:
        """Lazily yield `function(block)` for each `SOURCE_BLOCK_SIZE` of `nodes`, in order."""
        blocks = split_batches(nodes, SOURCE_BLOCK_SIZE)
        for pending_blocks in split_batches(blocks, MAX_PENDING_BLOCKS):
            yield from self.backend.pool.starmap(function, zip(pending_blocks))

    def _compute_candidate_counts(self, sources: np.ndarray, min_count: int) -> np.ndarray:
        """Return the number of candidates per heuristic for each source."""
        degrees = self.index.neighbor_lists.degrees[sources, TOTAL_DEGREE].astype(np.int64)
        counts = self.index.limits.candidate_count + degrees // NEIGHBORS_PER_EXTRA_CANDIDATE
        counts = np.minimum(counts, MAX_DEFAULT_CANDIDATE_COUNT)
        return np.maximum(counts, min(min_count, MAX_SELECTED_COUNT))
