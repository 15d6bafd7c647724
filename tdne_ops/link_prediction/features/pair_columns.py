"""The features that depend on both the source u and the target v. Every graph has all of them.

Each class lists one group's columns in order. The constants at the end hold the columns' offsets
in the feature matrix, and Numba compiles them into the kernels as literals.
"""

from typing import NamedTuple

from tdne_ops.link_prediction.features.schema import FeatureGroup, FeatureSchema
from tdne_ops.link_prediction.traversal.workspace import ScoreColumns


class PathColumns(NamedTuple):
    """Sums and maxima of the traversal's scores over the neighbors x of v; d is the degree.

    They extend the traversal's paths by one hop. Predecessors and successors are those of v.
    """

    three_hop_paths: int  # Σ sqrt_resource_allocation(x) / √d(x)
    incoming_three_hop_paths: int  # the same, over the predecessors
    three_hop_resource_allocation: int  # Σ resource_allocation(x) / d(x)
    four_hop_paths: int  # Σ beam_three_hop_paths(x) / √d(x)
    five_hop_paths: int  # Σ beam_four_hop_paths(x) / √d(x)
    local_community_links: int  # Σ common_neighbors(x) / d(x), over the common neighbors
    two_hop_neighbor_count: int  # the number of x that have a common neighbor with u
    neighbor_squared_cosine_sum: int  # Σ squared_cosine(x)
    neighbor_cosine_max: int  # max √squared_cosine(x)
    predecessor_squared_cosine_sum: int  # Σ squared_out_cosine(x)
    predecessor_cosine_sum: int  # Σ √squared_out_cosine(x)
    predecessor_squared_cosine_norm: int  # the L2 norm of squared_out_cosine(x)
    predecessor_cosine_max: int  # max √squared_out_cosine(x)
    successor_squared_cosine_sum: int  # Σ squared_in_cosine(x)
    successor_cosine_max: int  # max √squared_in_cosine(x)
    common_neighbor_clustering: int  # Σ clustering(x) / √d(x), over the common neighbors
    common_neighbor_exclusivity: int  # the same, of 1 / (max_open_resource_allocation(x) + 0.2)
    common_neighbor_max_weight: int  # max 1 / √d(x), over the common neighbors
    neighbor_normalized_cosine_sum: int  # Σ √squared_cosine(x) / √d(x)
    three_hop_paths_max: int  # the largest term of three_hop_paths


class SimilarNodeColumns(NamedTuple):
    """Sums over the similar nodes x of v, weighted by their similarity to v."""

    similar_squared_cosine: int  # of squared_cosine(x)
    similar_three_hop_paths: int  # of beam_three_hop_paths(x)
    similar_successors: int  # of 1 if u -> x


class AdjacencyColumns(NamedTuple):
    """How close v is to u."""

    backward_edge: int  # 2 (the flag INCOMING) if v -> u with any type, and otherwise 0
    forward_edge: int  # 1 (the flag OUTGOING) if u -> v with any type, and otherwise 0
    # 0 with a common neighbor, and otherwise how many of the lengths 2, 3 and 4 have no path.
    missing_path_lengths: int


class FactorColumns(NamedTuple):
    """Inner products of the CP factors' rows."""

    normalized_first_slice: int  # tensor_slice_1 divided by the norms of the two rows
    backward_first_slice: int  # tensor_slice_1 of the pair (v, u)
    cosine_as_sources: int  # of the source rows of u and v
    cosine_as_targets: int  # of the target rows of u and v
    first_slice_rank_8: int  # tensor_slice_1 from the 8 largest components
    first_slice_rank_24: int  # and from the 24 largest
    neighborhood_to_target_cosine: int  # of the neighborhood vector of u and the target row of v
    neighborhood_to_source_cosine: int  # of the neighborhood vector of v and the target row of u
    neighborhood_cosine: int  # of the two neighborhood vectors


STEP_COUNT = 3  # the number of slices of the tensor behind the factor features

PAIR_SCHEMA = FeatureSchema(
    (
        FeatureGroup("traversal", ScoreColumns._fields),
        FeatureGroup("paths", PathColumns._fields),
        FeatureGroup("similar_nodes", SimilarNodeColumns._fields),
        FeatureGroup("adjacency", AdjacencyColumns._fields),
        FeatureGroup("factors", FactorColumns._fields),
        # The entry (u, v) of each reconstructed slice.
        FeatureGroup("slices", tuple(f"tensor_slice_{k + 1}" for k in range(STEP_COUNT))),
    )
)

TRAVERSAL_START = PAIR_SCHEMA.get_columns("traversal").start
PATH = PathColumns(*PAIR_SCHEMA.get_columns("paths"))
SIMILAR = SimilarNodeColumns(*PAIR_SCHEMA.get_columns("similar_nodes"))
ADJACENCY = AdjacencyColumns(*PAIR_SCHEMA.get_columns("adjacency"))
FACTOR = FactorColumns(*PAIR_SCHEMA.get_columns("factors"))
SLICES_START = PAIR_SCHEMA.get_columns("slices").start
NODE_FEATURES_START = PAIR_SCHEMA.column_count
