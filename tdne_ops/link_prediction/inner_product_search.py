"""Exact maximum inner product search over all pairs of rows, with norm-based pruning.

References
----------
Teflioudi, Gemulla and Mykytiuk, "LEMP: Fast Retrieval of Large Entries in a Matrix Product",
SIGMOD 2015.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.batching import split_batches
from tdne_ops.link_prediction.top_k import ScoredPairs, TopKAccumulator, find_top_indexes

# Maps arrays of sources and targets to a Boolean mask of the pairs that may be returned.
type PairFilter = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class SearchOptions:
    """Tuning values of `InnerProductSearch`."""

    # A tile has at most the square of this many scores.
    tile_size: int = 512
    # The first targets are split at these offsets, so that small tiles raise the thresholds early.
    initial_offsets: tuple[int, ...] = (16, 32, 64, 128, 256)
    # Fixed, so that ties are resolved in the same way on any number of threads.
    concurrent_tile_count: int = 8
    # Without this factor on the bounds, a million tied leaves would be compared with each other.
    bound_factor: float = 1 - 1e-6
    # To estimate a threshold: the known pairs that are scored for each requested pair.
    samples_per_pair: int = 8
    sample_batch_size: int = 4096
    # Relative to the bound. It exceeds the difference between two orders of summation.
    rounding_margin: float = 1e-4


DEFAULT_OPTIONS = SearchOptions()


class InnerProductSearch:
    """Finds the pairs (i, j) with the highest `left[i] @ right[j]`.

    Both sides are visited by descending norm. The product of two norms bounds a score
    (Cauchy-Schwarz), so most tiles of the score matrix are never computed.

    Parameters
    ----------
    left, right : ndarray
        A row for each source, and for each target.
    backend : CpuBackend
        Provides the threads.
    options : SearchOptions, optional
    """

    def __init__(
        self,
        left: np.ndarray,
        right: np.ndarray,
        backend: CpuBackend,
        options: SearchOptions = DEFAULT_OPTIONS,
    ) -> None:
        self._left, self._left_norms = left, _compute_row_norms(left)
        self._right, self._right_norms = right, _compute_row_norms(right)
        self._backend = backend
        self._options = options

    def find_top_pairs(self, accumulator: TopKAccumulator, is_allowed: PairFilter) -> ScoredPairs:
        """Add the pairs that pass `is_allowed` to `accumulator`, and return its best pairs."""

        def score_tile(sources: np.ndarray, targets: np.ndarray) -> ScoredPairs:
            scores = self._left[sources] @ self._right[targets].T
            thresholds = accumulator.get_score_thresholds(sources).astype(scores.dtype)
            rows, columns = np.divmod(np.flatnonzero(scores > thresholds[:, None]), len(targets))
            pairs = ScoredPairs(sources[rows], targets[columns], scores[rows, columns])
            return pairs.take(is_allowed(pairs.source, pairs.target))

        options = self._options
        sources = _sort_by_descending_norm(self._left_norms)
        for targets in self._split_targets():
            sources = self._prune_sources(sources, targets, accumulator)
            if not len(sources):
                break
            tile_height = options.tile_size**2 // len(targets)
            for batch in split_batches(sources, options.concurrent_tile_count * tile_height):
                # The earlier batches have raised the thresholds.
                remaining = self._prune_sources(batch, targets, accumulator)
                tiles = [(rows, targets) for rows in split_batches(remaining, tile_height)]
                results = self._backend.pool.starmap(score_tile, tiles)
                accumulator.add_pairs(ScoredPairs.concatenate(results))
            if len(targets) < options.tile_size:
                accumulator.select_best()
        return accumulator.select_best()

    def estimate_threshold(self, sources: np.ndarray, targets: np.ndarray, top_n: int) -> float:
        """Return a score that at least `top_n` of the given pairs exceed, or negative infinity.

        If all norms are similar, as in a road network, a search that starts without a threshold
        prunes almost no source.
        """
        if len(sources) < top_n:
            return -np.inf
        options = self._options
        bounds = self._left_norms[sources] * self._right_norms[targets]
        sample = find_top_indexes(bounds, options.samples_per_pair * top_n)

        def compute_lower_bounds(rows: np.ndarray) -> np.ndarray:
            scores = np.einsum("ij,ij->i", self._left[sources[rows]], self._right[targets[rows]])
            return scores - options.rounding_margin * bounds[rows]

        batches = zip(split_batches(sample, options.sample_batch_size))
        scores = np.concatenate(self._backend.pool.starmap(compute_lower_bounds, batches))
        return float(np.nextafter(scores[find_top_indexes(scores, top_n)].min(), -np.inf))

    def _split_targets(self) -> list[np.ndarray]:
        """Return the targets in nonempty groups, by descending norm."""
        targets, tile_size = _sort_by_descending_norm(self._right_norms), self._options.tile_size
        groups = np.split(targets[:tile_size], self._options.initial_offsets)
        groups += split_batches(targets[tile_size:], tile_size)
        return [group for group in groups if len(group)]

    def _prune_sources(
        self, sources: np.ndarray, targets: np.ndarray, accumulator: TopKAccumulator
    ) -> np.ndarray:
        """Return the `sources` whose bound with the first of `targets` exceeds their threshold."""
        factor = self._options.bound_factor
        bounds = factor * self._left_norms[sources] * self._right_norms[targets[0]]
        return sources[bounds > accumulator.get_score_thresholds(sources)]


def _compute_row_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))


def _sort_by_descending_norm(norms: np.ndarray) -> np.ndarray:
    return np.argsort(-norms, kind="stable").astype(np.int32)
