"""The ranker's feature matrix: one row per (source, target) pair."""

import numpy as np

from tdne_ops.kernels.jit import inline_kernel, kernel
from tdne_ops.kernels.simd import load_vector, prefetch, store_vector
from tdne_ops.link_prediction.features.factors import compute_factor_features
from tdne_ops.link_prediction.features.nodes import NodeFeatureTable
from tdne_ops.link_prediction.features.pair_columns import (
    ADJACENCY,
    NODE_FEATURES_START,
    PAIR_SCHEMA,
    PATH,
    SIMILAR,
    TRAVERSAL_START,
)
from tdne_ops.link_prediction.features.paths import compute_path_features
from tdne_ops.link_prediction.features.schema import FeatureSchema
from tdne_ops.link_prediction.traversal.neighbors import INCOMING, OUTGOING, NeighborLists
from tdne_ops.link_prediction.traversal.workspace import SCORE, SCORE_COUNT, TraversalWorkspace


def build_feature_schema(node_schema: FeatureSchema) -> FeatureSchema:
    """Return the ranker's schema: the pair features, the source's features, the target's."""
    source_groups = [group.add_prefix("source_") for group in node_schema.groups]
    target_groups = [group.add_prefix("target_") for group in node_schema.groups]
    return FeatureSchema((*PAIR_SCHEMA.groups, *source_groups, *target_groups))


def sum_tensor_slices(features: np.ndarray) -> np.ndarray:
    """Score pairs by the sum of the reconstructed slices, for a graph that trains no ranker."""
    return features[:, PAIR_SCHEMA.get_slice("slices")].sum(axis=1)


@kernel
def compute_pair_features(
    lists: NeighborLists,
    table: NodeFeatureTable,
    workspace: TraversalWorkspace,
    source: int,
    targets: np.ndarray,
    features: np.ndarray,
) -> None:
    """Compute all features of the pairs of one source.

    Parameters
    ----------
    lists : NeighborLists
    table : NodeFeatureTable
    workspace : TraversalWorkspace
        After `traverse_from_source` for `source`.
    source : int
    targets : ndarray of int32, shape (pair_count,)
    features : C-contiguous ndarray of float32, shape (pair_count, column_count)
        The output, in the layout of `build_feature_schema`.
    """
    _prefetch_targets(lists, table, targets)
    compute_path_features(lists, table.values, workspace, targets, features)
    compute_factor_features(table.factors, source, targets, features)
    _compute_similar_node_features(table, workspace, targets, features)
    _copy_traversal_features(workspace, targets, features)
    _copy_node_features(table.values, source, targets, features)


@inline_kernel
def _prefetch_targets(lists: NeighborLists, table: NodeFeatureTable, targets: np.ndarray) -> None:
    factors = table.factors
    for target in targets:
        prefetch(lists.neighbors, lists.offsets[target])
        prefetch(lists.edge_flags, lists.offsets[target])
        prefetch(factors.source, target)
        prefetch(factors.target, target)
        prefetch(factors.neighborhood, target)
        prefetch(table.values, target)
        prefetch(table.similarities, target)
        prefetch(table.similar_nodes, target)


@inline_kernel
def _compute_similar_node_features(
    table: NodeFeatureTable,
    workspace: TraversalWorkspace,
    targets: np.ndarray,
    features: np.ndarray,
) -> None:
    similar_nodes, similarities = table.similar_nodes, table.similarities
    slots, path_scores, flags = workspace.slots, workspace.path_scores, workspace.flags
    for row, target in enumerate(targets):
        cosine_sum = path_sum = successor_sum = np.float32(0)
        for position in range(similar_nodes.shape[1]):
            slot = slots[similar_nodes[target, position]]
            similarity = similarities[target, position]
            cosine_sum += similarity * path_scores[slot, SCORE.squared_cosine]
            path_sum += similarity * path_scores[slot, SCORE.beam_three_hop_paths]
            successor_sum += similarity * np.float32(flags[slot] & OUTGOING)
        features[row, SIMILAR.similar_squared_cosine] = cosine_sum
        features[row, SIMILAR.similar_three_hop_paths] = path_sum
        features[row, SIMILAR.similar_successors] = successor_sum


@inline_kernel
def _copy_traversal_features(
    workspace: TraversalWorkspace, targets: np.ndarray, features: np.ndarray
) -> None:
    """Write the groups `traversal` and `adjacency`. The latter reads the group `paths`."""
    slots, path_scores, flags = workspace.slots, workspace.path_scores, workspace.flags
    for row, target in enumerate(targets):
        slot = slots[target]
        store_vector(features, row, TRAVERSAL_START, load_vector(path_scores, slot, 0, SCORE_COUNT))
        features[row, ADJACENCY.backward_edge] = flags[slot] & INCOMING
        features[row, ADJACENCY.forward_edge] = flags[slot] & OUTGOING
        lacks_two_hops = path_scores[slot, SCORE.common_neighbors] == 0
        lacks_three_hops = features[row, PATH.three_hop_paths] == 0
        lacks_four_hops = features[row, PATH.four_hop_paths] == 0
        features[row, ADJACENCY.missing_path_lengths] = lacks_two_hops * (
            1 + lacks_three_hops + lacks_four_hops
        )


@inline_kernel
def _copy_node_features(
    node_features: np.ndarray, source: int, targets: np.ndarray, features: np.ndarray
) -> None:
    column_count = node_features.shape[1]
    target_start = NODE_FEATURES_START + column_count
    for row, target in enumerate(targets):
        for column in range(column_count):
            features[row, NODE_FEATURES_START + column] = node_features[source, column]
            features[row, target_start + column] = node_features[target, column]
