"""Limits on the search from one source. A smaller graph gets a wider search."""

from dataclasses import dataclass
from typing import Self

from tdne_ops.config.model import compute_auto_rank

FANOUT_BUDGET = 2**24  # `node_count * max_fanout`, within the next two limits
MIN_FANOUT = 64
MAX_FANOUT = 1024


@dataclass(frozen=True)
class SearchLimits:
    """The sizes that determine the cost of link prediction for each source.

    Attributes
    ----------
    max_fanout : int
        The maximum number of neighbors that a traversal visits through one intermediate node.
    beam_width : int
        The number of nodes from which the beam search continues, and of similar nodes per node.
    candidate_count : int
        The number of candidates per heuristic, before the allowance for the source's degree.
    popular_target_count : int
        The number of targets that the factors score for every source.
    rank : int
        The rank of the CP decomposition behind the factor features.
    teacher_count : int
        The number of MLPs that are distilled into the ranker.
    """

    max_fanout: int
    beam_width: int
    candidate_count: int
    popular_target_count: int
    rank: int
    teacher_count: int

    @classmethod
    def for_node_count(cls, node_count: int) -> Self:
        """Return the limits for a graph of `node_count` nodes. All scale with `max_fanout`."""
        max_fanout = min(max(FANOUT_BUDGET // node_count, MIN_FANOUT), MAX_FANOUT)
        max_rank = min(max_fanout // 32 * 16, 64)  # a multiple of the SIMD width
        return cls(
            max_fanout=max_fanout,
            beam_width=min(max_fanout // 8, 32),
            candidate_count=min(max_fanout // 12, 24),
            popular_target_count=min(4 * max_fanout, 1024),
            rank=compute_auto_rank(node_count, max_rank),
            teacher_count=max(min(max_fanout // 64, 8), 2),
        )
