"""Select the pairs with the highest scores, in memory that is independent of the number scored."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np


class ScoredPairs(NamedTuple):
    """Parallel arrays of node pairs, as row indexes, and their scores."""

    source: np.ndarray
    target: np.ndarray
    score: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return the pairs that `rows` selects: indexes, a Boolean mask or a slice."""
        return type(self)(*(column[rows] for column in self))

    @classmethod
    def concatenate(cls, batches: Iterable[Self]) -> Self:
        """Return all the pairs of `batches`, of which there may be none."""
        empty = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
        return cls(*map(np.concatenate, zip(empty, *batches, strict=True)))


class TopKAccumulator:
    """Streaming selection of the best pairs. Of equal scores, the one added first wins.

    Parameters
    ----------
    source_count : int
        An exclusive upper bound on the source indexes.
    top_n : int or None
        The maximum number of pairs in total, applied after `top_k`.
    top_k : int or None
        The maximum number of pairs for each source.
    score_threshold : float, optional
        Only pairs with a higher score are kept.
    """

    def __init__(
        self,
        source_count: int,
        top_n: int | None,
        top_k: int | None,
        score_threshold: float = -np.inf,
    ) -> None:
        self._top_n = top_n
        self._top_k = top_k
        self._global_threshold = score_threshold
        self._source_thresholds = np.full(source_count, -np.inf)
        self._batches: list[ScoredPairs] = []
        self._selected_count = 0
        self._pending_count = 0

    def get_score_thresholds(self, sources: np.ndarray) -> np.ndarray:
        """Return the score that a pair must exceed to be kept, for each of `sources`."""
        return np.maximum(self._source_thresholds[sources], self._global_threshold)

    def drop_below_threshold(self, pairs: ScoredPairs) -> ScoredPairs:
        """Return those of `pairs` that `add_pairs` would keep. Several threads may call this."""
        return pairs.take(pairs.score > self.get_score_thresholds(pairs.source))

    def add_pairs(self, pairs: ScoredPairs) -> None:
        """Add a batch of pairs."""
        pairs = self.drop_below_threshold(pairs)
        self._batches.append(pairs)
        self._pending_count += len(pairs.score)
        if self._pending_count > self._selected_count:  # sorting on doubling amortizes the cost
            self.select_best()

    def select_best(self) -> ScoredPairs:
        """Return the best pairs so far by descending score, and raise the thresholds to match."""
        pairs = ScoredPairs.concatenate(self._batches)
        pairs = pairs.take(np.argsort(-pairs.score, kind="stable"))
        if self._top_k is not None:
            ranks = rank_within_groups(pairs.source)
            kth_pairs = pairs.take(ranks == self._top_k - 1)
            self._source_thresholds[kth_pairs.source] = kth_pairs.score
            pairs = pairs.take(ranks < self._top_k)
        if self._top_n is not None and len(pairs.score) >= self._top_n:
            pairs = pairs.take(slice(self._top_n))
            self._global_threshold = pairs.score[-1]
        self._batches = [pairs]
        self._selected_count = len(pairs.score)
        self._pending_count = 0
        return pairs


def find_top_indexes(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indexes of the `count` highest scores, in no particular order, in linear time.

    >>> sorted(find_top_indexes(np.array([3, 9, -1, 7]), 2).tolist())
    [1, 3]
    """
    if count >= len(scores):
        return np.arange(len(scores))
    return np.argpartition(-scores, count)[:count]


def rank_within_groups(groups: np.ndarray) -> np.ndarray:
    """Return, for each item, the number of earlier items in its group.

    >>> rank_within_groups(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(groups, kind="stable")
    sorted_groups = groups[order]
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(sorted_groups, sorted_groups)
    return ranks
