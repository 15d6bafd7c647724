"""Graph reconstruction: the exact top pairs by the decomposition's score, edges included."""

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.validation import check_finite
from tdne_ops.config.prediction import LinkLimits
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.embedding.scoring import compute_scoring_vectors
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.inner_product_search import InnerProductSearch
from tdne_ops.link_prediction.top_k import ScoredPairs, TopKAccumulator


def reconstruct_pairs(
    dataset: LinkDataset, method: str, factors: CPFactors, limits: LinkLimits, backend: CpuBackend
) -> ScoredPairs:
    """Return the allowed pairs with the highest scores under `factors`, by descending score.

    References
    ----------
    Hamdi, Filali Boubrahimi and Angryk, "Tensor Decomposition-based Node Embedding", CIKM 2019.
    """
    top_n, top_k = limits
    if top_n == 0:
        return ScoredPairs.concatenate([])
    graph = dataset.graph.with_compressed_weights()
    left, right = compute_scoring_vectors(graph, method, factors, backend)
    for vectors in (left, right):  # the search would skip a row with NaN silently
        check_finite("the reconstruction's factors", vectors, backend)

    def is_listed(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        is_allowed = dataset.is_allowed(sources, targets)
        if graph.directed or top_k:
            return is_allowed
        return is_allowed & dataset.is_canonical_order(sources, targets)

    search = InnerProductSearch(left, right, backend)
    score_threshold = -np.inf
    if top_n and not top_k:
        sources, targets = graph.entry_rows, graph.adjacency.indices
        mask = is_listed(sources, targets)
        score_threshold = search.estimate_threshold(sources[mask], targets[mask], top_n)
    accumulator = TopKAccumulator(dataset.node_count, top_n, top_k, score_threshold)
    pairs = search.find_top_pairs(accumulator, is_listed)
    check_finite("link scores", pairs.score)
    return pairs
