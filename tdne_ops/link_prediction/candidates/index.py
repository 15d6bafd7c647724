"""The read-only data from which candidates and their features are computed."""

from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.features.factors import TARGET_NORM, NodeFactors
from tdne_ops.link_prediction.features.node_columns import build_node_schema
from tdne_ops.link_prediction.features.nodes import NodeFeatureTable, build_node_features
from tdne_ops.link_prediction.features.pairs import build_feature_schema
from tdne_ops.link_prediction.features.schema import FeatureSchema
from tdne_ops.link_prediction.traversal.limits import SearchLimits
from tdne_ops.link_prediction.traversal.neighbors import (
    TOTAL_DEGREE,
    NeighborLists,
    build_neighbor_lists,
)


@dataclass(frozen=True)
class CandidateIndex:
    """Everything that is computed once per graph. It holds no threads, so it can be pickled.

    Attributes
    ----------
    dataset : LinkDataset
    limits : SearchLimits
    neighbor_lists : NeighborLists
    node_features : NodeFeatureTable
    feature_schema : FeatureSchema
        The columns of the candidates' feature matrices.
    allowed_classes : ndarray of bool, shape (class_count, class_count)
        `dataset.allowed_classes`, made symmetric for an undirected graph.
    sources : ndarray of int64
        The nodes that have a neighbor and an allowed target class, in traversal order.
    popular_targets : ndarray of uint32
        The targets that the factors score for every source: those with the largest norms,
        where the high scores are.
    popular_factors : ndarray of float32, shape (rank, len(popular_targets))
        A source's factor row times this matrix gives those scores.
    """

    dataset: LinkDataset
    limits: SearchLimits
    neighbor_lists: NeighborLists
    node_features: NodeFeatureTable
    feature_schema: FeatureSchema
    allowed_classes: np.ndarray
    sources: np.ndarray
    popular_targets: np.ndarray
    popular_factors: np.ndarray


def build_candidate_index(
    dataset: LinkDataset, seed: int, backend: CpuBackend, limits: SearchLimits | None = None
) -> CandidateIndex:
    """Build the neighbor lists, the factors and the node features of `dataset`.

    Parameters
    ----------
    dataset : LinkDataset
    seed : int
        For the initialization of the factors.
    backend : CpuBackend
    limits : SearchLimits, optional
        The default depends on the number of nodes.

    Returns
    -------
    CandidateIndex
    """
    limits = limits or SearchLimits.for_node_count(dataset.node_count)
    directed = dataset.target_edges.directed
    node_schema = build_node_schema(directed, has_context_edges=dataset.context_edges.nnz > 0)
    lists = build_neighbor_lists(dataset, limits.max_fanout)
    node_features = build_node_features(dataset, lists, node_schema, limits, seed, backend)

    allowed_classes = dataset.allowed_classes
    if not directed:
        allowed_classes = allowed_classes | allowed_classes.T
    has_neighbor = lists.degrees[:, TOTAL_DEGREE] > 0
    is_source = has_neighbor & allowed_classes.any(axis=1)[dataset.node_classes]
    is_target = has_neighbor & allowed_classes.any(axis=0)[dataset.node_classes]
    node_order = dataset.graph.traversal_order.astype(np.int64)

    popular_targets, popular_factors = _select_popular_targets(
        node_features.factors, np.flatnonzero(is_target), limits.popular_target_count
    )
    return CandidateIndex(
        dataset=dataset,
        limits=limits,
        neighbor_lists=lists,
        node_features=node_features,
        feature_schema=build_feature_schema(node_schema),
        allowed_classes=allowed_classes,
        sources=node_order[is_source[node_order]],
        popular_targets=popular_targets,
        popular_factors=popular_factors,
    )


def _select_popular_targets(
    factors: NodeFactors, targets: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` targets with the largest norms, and their factors in the first slice."""
    norms = factors.norms[:, TARGET_NORM]
    popular_targets = targets[np.argsort(-norms[targets], kind="stable")[:count]]
    rows = factors.target[popular_targets] * norms[popular_targets, None] * factors.step[0]
    return popular_targets.astype(np.uint32), rows.T
