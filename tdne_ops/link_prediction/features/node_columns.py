"""The features of one node. The ranker gets them for the source and for the target.

No feature may describe the whole graph, such as the size of a component. It would identify the
training fold, and bias the calibration.
"""

from typing import NamedTuple

from tdne_ops.link_prediction.features.schema import FeatureGroup, FeatureSchema


class NeighborhoodColumns(NamedTuple):
    """Statistics of a two-hop traversal from the node. Means are over its neighbors."""

    clustering: int  # 2 * triangles / degree²
    mean_resource_allocation: int  # between the node and a neighbor
    max_open_resource_allocation: int  # between the node and a node that is not a neighbor
    triangle_edge_fraction: int  # the fraction of its edges that are in a triangle
    similarity_sum: int  # of the cosines to its similar nodes
    neighbor_log_degree: int  # the mean of log(1 + degree)
    successor_log_in_degree: int  # the mean of log(1 + in-degree), over the successors
    predecessor_log_out_degree: int  # the mean of log(1 + out-degree), over the predecessors
    mean_weight: int
    two_hop_reach: int  # the number of nodes within two hops


NEIGHBORHOOD_GROUP = FeatureGroup("neighborhood", NeighborhoodColumns._fields)
DEGREE_GROUP = FeatureGroup(
    "degrees",
    (
        "degree",
        "out_degree",
        "in_degree",
        "inverse_sqrt_degree",
        "inverse_sqrt_out_degree",
        "inverse_sqrt_in_degree",
        "reciprocal_degree",  # the number of neighbors that are linked in both directions
    ),
)
FACTOR_GROUP = FeatureGroup(
    "factors",
    (
        "factor_norm_product",  # of the node's source row and target row
        "self_loop_score",  # its diagonal entry in the reconstructed first slice
    ),
)
CENTRALITY_GROUP = FeatureGroup(
    "centrality",
    (
        "local_pagerank",  # PageRank / degree, after a few iterations
        "local_smoothed_log_degree",  # log(degree), averaged over the neighbors as many times
        "pagerank",  # the same two, after all iterations
        "smoothed_log_degree",
        "core_degree",  # the degree within the 2-core, approximated by a few rounds of pruning
    ),
)
# Only for a directed graph: exp(level) in a hierarchy in which edges tend to point one level up.
HIERARCHY_GROUP = FeatureGroup("hierarchy", ("level", "neighbor_level"))
# Only with context edges: the degrees in the relationship type to predict.
TYPE_DEGREE_GROUP = FeatureGroup("type_degrees", ("type_out_degree", "type_in_degree"))

# Kernels may use the offsets of these groups, which come first in every node schema.
COMMON_NODE_SCHEMA = FeatureSchema(
    (NEIGHBORHOOD_GROUP, DEGREE_GROUP, FACTOR_GROUP, CENTRALITY_GROUP)
)
NEIGHBORHOOD = NeighborhoodColumns(*COMMON_NODE_SCHEMA.get_columns(NEIGHBORHOOD_GROUP.name))


def build_node_schema(directed: bool, has_context_edges: bool) -> FeatureSchema:
    """Return the layout of `NodeFeatureTable.values`."""
    groups = list(COMMON_NODE_SCHEMA.groups)
    if directed:
        groups.append(HIERARCHY_GROUP)
    if has_context_edges:
        groups.append(TYPE_DEGREE_GROUP)
    return FeatureSchema(tuple(groups))
