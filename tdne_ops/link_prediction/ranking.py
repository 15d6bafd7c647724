"""Score the candidates block by block, and keep the best."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tdne_ops.config.prediction import LinkLimits
from tdne_ops.link_prediction.candidates.batch import CandidateBatch, ScoreFunction
from tdne_ops.link_prediction.candidates.generator import SOURCE_BLOCK_SIZE, CandidateGenerator
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.top_k import ScoredPairs, TopKAccumulator
from tdne_ops.progress import track_progress

# The limits are multiplied by this until undirected pairs have been scored from both endpoints.
UNDIRECTED_OVERSAMPLING = 3
INDEX_BITS = 32


@dataclass(frozen=True)
class CandidateRanking:
    """Selects the best links. An undirected pair is listed once, unless each source has a list.

    Attributes
    ----------
    generator : CandidateGenerator
    score_function : callable
        Maps a feature matrix to scores.
    limits : LinkLimits
    listed_sources : ndarray, optional
        If given, the result has only links from these nodes.
    """

    generator: CandidateGenerator
    score_function: ScoreFunction
    limits: LinkLimits
    listed_sources: np.ndarray | None = None

    def score_candidates(
        self, sources: np.ndarray, accumulator: TopKAccumulator | None = None
    ) -> Iterator[ScoredPairs]:
        """Yield the allowed candidates of `sources`, but those that `accumulator` would drop."""
        dataset = self._dataset

        def score_batch(batch: CandidateBatch) -> ScoredPairs:
            pairs = batch.compute_scores(self.score_function)
            if accumulator:
                pairs = accumulator.drop_below_threshold(pairs)
            is_allowed = dataset.is_allowed(pairs.source, pairs.target)
            if not dataset.target_edges.directed:
                is_allowed |= dataset.is_allowed(pairs.target, pairs.source)
            return pairs.take(is_allowed)

        batches = self.generator.map_candidates(score_batch, sources, self._min_candidate_count)
        return track_progress("rank the links", batches, len(sources) // SOURCE_BLOCK_SIZE)

    def rank_partition(self, partition_index: int, partition_count: int) -> ScoredPairs:
        """Return the pairs from one partition of the sources that may enter the final list."""
        sources = np.array_split(self.generator.index.sources, partition_count)[partition_index]
        accumulator = self._create_oversampling_accumulator()
        for pairs in self.score_candidates(sources, accumulator):
            accumulator.add_pairs(pairs)
        return accumulator.select_best()

    def merge_batches(self, batches: Iterable[ScoredPairs]) -> ScoredPairs:
        """Return the final list, by descending score."""
        dataset = self._dataset
        accumulator = self._create_oversampling_accumulator()
        for pairs in batches:
            accumulator.add_pairs(pairs)
        if dataset.target_edges.directed:
            return accumulator.select_best()

        pairs = self._symmetrize_scores(accumulator.select_best())
        is_listed = dataset.is_allowed(pairs.source, pairs.target)
        if self._lists_pairs_once:
            is_listed &= dataset.is_canonical_order(pairs.source, pairs.target)
        if self.listed_sources is not None:
            is_listed &= np.isin(pairs.source, self.listed_sources)
        accumulator = TopKAccumulator(dataset.node_count, *self.limits)
        accumulator.add_pairs(pairs.take(is_listed))
        return accumulator.select_best()

    @property
    def _dataset(self) -> LinkDataset:
        return self.generator.index.dataset

    @property
    def _lists_pairs_once(self) -> bool:
        is_undirected = not self._dataset.target_edges.directed
        return is_undirected and self.limits.top_k is None and self.listed_sources is None

    @property
    def _candidates_per_link(self) -> int:
        """A pair that is listed once is generated from both its endpoints."""
        return 2 if self._lists_pairs_once else 1

    @property
    def _min_candidate_count(self) -> int:
        """The number of candidates that each source needs for the list to be full."""
        top_n, top_k = self.limits
        source_count = max(len(self.generator.index.sources), 1)
        return top_k or math.ceil((top_n or 0) * self._candidates_per_link / source_count)

    def _create_oversampling_accumulator(self) -> TopKAccumulator:
        factor = 1
        if not self._dataset.target_edges.directed:
            factor = UNDIRECTED_OVERSAMPLING * self._candidates_per_link
        top_n, top_k = (limit and limit * factor for limit in self.limits)
        return TopKAccumulator(self._dataset.node_count, top_n, top_k)

    def _symmetrize_scores(self, pairs: ScoredPairs) -> ScoredPairs:
        """Return each pair in both orders, with the mean of the two orders' scores."""
        missing_codes = np.setdiff1d(
            _encode_pairs(pairs.target, pairs.source), _encode_pairs(pairs.source, pairs.target)
        )
        rescored = self.generator.score_pairs(self.score_function, *_decode_pairs(missing_codes))
        pairs = ScoredPairs.concatenate([pairs, *rescored])
        pairs = pairs.take(np.argsort(_encode_pairs(pairs.source, pairs.target)))
        reverse_rows = np.argsort(_encode_pairs(pairs.target, pairs.source))
        return pairs._replace(score=(pairs.score + pairs.score[reverse_rows]) / 2)


def _encode_pairs(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return an int64 for each pair that sorts by source, then by target."""
    return sources.astype(np.int64) << INDEX_BITS | targets


def _decode_pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (codes >> INDEX_BITS).astype(np.int32), codes.astype(np.int32)
