"""The heuristics that an evaluation compares the ranker with."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.graph.sparse import filter_entries
from tdne_ops.kernels.jit import kernel
from tdne_ops.kernels.selection import select_top_k
from tdne_ops.link_prediction.candidates.generator import CandidateGenerator
from tdne_ops.link_prediction.candidates.index import CandidateIndex
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.inner_product_search import InnerProductSearch
from tdne_ops.link_prediction.top_k import ScoredPairs, TopKAccumulator, find_top_indexes
from tdne_ops.link_prediction.traversal.neighbors import (
    IN_DEGREE,
    OUT_DEGREE,
    TOTAL_DEGREE,
    NeighborLists,
)

ADAMIC_ADAR_MAX_FANOUT = 2000  # the neighbors that are visited through one common neighbor


class RankedLists(NamedTuple):
    """A method's best `top_n` pairs overall, and its best `top_k` pairs for each source."""

    overall: ScoredPairs
    by_source: ScoredPairs


def rank_by_adamic_adar(
    generator: CandidateGenerator, sources: np.ndarray, top_n: int, top_k: int
) -> RankedLists:
    """Rank the new links of `sources` by the sum of 1 / log(degree) over common neighbors.

    References
    ----------
    Adamic and Adar, "Friends and neighbors on the Web", Social Networks 25, 2003.
    """
    dataset = generator.index.dataset
    first_step, second_step = _build_step_matrices(generator.index.neighbor_lists)
    overall = TopKAccumulator(dataset.node_count, top_n, None)
    by_source = TopKAccumulator(dataset.node_count, None, top_k)

    def rank_block(block: np.ndarray) -> RankedLists:
        matrix = first_step[block] @ second_step
        pair_sources = np.repeat(block, np.diff(matrix.indptr))
        scores = matrix.data * _is_new_link(dataset, pair_sources, matrix.indices)
        pairs = ScoredPairs(pair_sources, matrix.indices, scores)
        threshold = np.maximum(overall.get_score_thresholds(block[:1]), 0)
        best = pairs.take(scores > threshold)
        best = best.take(np.sort(find_top_indexes(best.score, top_n)))  # this bounds the memory
        return RankedLists(best, pairs.take(mark_top_k_in_rows(matrix.indptr, scores, top_k)))

    for lists in generator.map_source_blocks(rank_block, sources):
        overall.add_pairs(lists.overall)
        by_source.add_pairs(lists.by_source)
    return RankedLists(overall.select_best(), by_source.select_best())


def rank_by_degree_product(
    index: CandidateIndex, sources: np.ndarray, top_n: int, top_k: int, backend: CpuBackend
) -> RankedLists:
    """Rank the new links of `sources` by out-degree × in-degree (preferential attachment).

    References
    ----------
    Liben-Nowell and Kleinberg, "The link prediction problem for social networks", CIKM 2003.
    """
    degrees = index.neighbor_lists.degrees
    out_degrees, in_degrees = degrees[:, [OUT_DEGREE]], degrees[:, [IN_DEGREE]]
    search = InnerProductSearch(out_degrees[sources], in_degrees, backend)

    def is_new_link(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return _is_new_link(index.dataset, sources[rows], targets)

    def find_pairs(top_n: int | None, top_k: int | None) -> ScoredPairs:
        pairs = search.find_top_pairs(TopKAccumulator(len(sources), top_n, top_k), is_new_link)
        return pairs._replace(source=sources[pairs.source])

    return RankedLists(find_pairs(top_n, None), find_pairs(None, top_k))


@kernel
def mark_top_k_in_rows(indptr: np.ndarray, scores: np.ndarray, top_k: int) -> np.ndarray:
    """Return a mask of the `top_k` highest positive scores in each row of a CSR matrix."""
    is_top = np.zeros(len(scores), np.bool_)
    selected = np.zeros(top_k, np.uint32)
    for row in range(len(indptr) - 1):
        row_scores = scores[indptr[row] : indptr[row + 1]]
        selected_count = select_top_k(row_scores, len(row_scores), selected, top_k)
        for offset in selected[:selected_count]:
            is_top[indptr[row] + offset] = True
    return is_top


def _build_step_matrices(lists: NeighborLists) -> tuple[sp.csr_array, sp.csr_array]:
    """Return two matrices whose product is the Adamic-Adar index."""
    node_weights = 1 / np.log(np.maximum(lists.degrees[:, TOTAL_DEGREE], 2))
    first_step = lists.to_matrix(node_weights[lists.neighbors])
    row_starts = np.repeat(first_step.indptr[:-1], np.diff(first_step.indptr))
    is_visited = np.arange(first_step.nnz) - row_starts < ADAMIC_ADAR_MAX_FANOUT
    return first_step, filter_entries(first_step.sign(), is_visited)


def _is_new_link(dataset: LinkDataset, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return dataset.is_allowed(sources, targets) & ~dataset.is_target_edge(sources, targets)
