"""Everything that is computed once per node, before any candidate is generated."""

from typing import NamedTuple

import numpy as np

from tdne_ops.backends.base import SparseOperator
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.batching import split_batches
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.graph.csr import Graph
from tdne_ops.kernels.linalg import normalize_rows
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.features.centrality import compute_centrality_features
from tdne_ops.link_prediction.features.factors import NodeFactors, fit_ranker_factors
from tdne_ops.link_prediction.features.neighborhood import compute_neighborhood_features
from tdne_ops.link_prediction.features.node_columns import NEIGHBORHOOD_GROUP
from tdne_ops.link_prediction.features.schema import FeatureSchema
from tdne_ops.link_prediction.traversal.limits import SearchLimits
from tdne_ops.link_prediction.traversal.neighbors import (
    IN_DEGREE,
    OUT_DEGREE,
    TOTAL_DEGREE,
    NeighborLists,
)
from tdne_ops.link_prediction.traversal.workspace import ThreadLocalWorkspace

NODE_BLOCK_SIZE = 256  # the number of traversals in one task of the thread pool


class NodeFeatureTable(NamedTuple):
    """The per-node inputs of the pair features.

    Attributes
    ----------
    values : ndarray of float32, shape (node_count, column_count)
        The node features, in the layout of `build_node_schema`.
    similar_nodes : ndarray of uint32, shape (node_count, beam_width)
        The nodes with the most similar sets of predecessors, most similar first.
    similarities : ndarray of float32, shape (node_count, beam_width)
        Their squared cosines, padded with zeros.
    factors : NodeFactors
    """

    values: np.ndarray
    similar_nodes: np.ndarray
    similarities: np.ndarray
    factors: NodeFactors


def build_node_features(
    dataset: LinkDataset,
    lists: NeighborLists,
    schema: FeatureSchema,
    limits: SearchLimits,
    seed: int,
    backend: CpuBackend,
) -> NodeFeatureTable:
    """Compute the `NodeFeatureTable` of `dataset`.

    Parameters
    ----------
    dataset : LinkDataset
    lists : NeighborLists
        Of `dataset`.
    schema : FeatureSchema
        The result of `build_node_schema`. It selects and orders the columns.
    limits : SearchLimits
        Gives the rank of the factors and the number of similar nodes.
    seed : int
        For the initialization of the factors.
    backend : CpuBackend
    """
    graph = dataset.graph
    factors = fit_ranker_factors(graph, limits.rank, seed, backend)
    norms = np.column_stack(
        [_compute_row_norms(factors.source), _compute_row_norms(factors.target)]
    )
    ones = np.ones(len(lists.neighbors), np.float32)
    adjacency = SparseOperator(lists.to_matrix(ones), graph.traversal_order)

    # The traversals at the end accumulate into the columns that start as zeros.
    zeros = np.zeros(graph.node_count, np.float32)
    columns = dict.fromkeys(NEIGHBORHOOD_GROUP.column_names, zeros)
    columns |= _compute_degree_features(lists)
    columns |= _compute_factor_features(factors, norms)
    columns |= compute_centrality_features(lists, adjacency, backend)
    if dataset.context_edges.nnz:
        columns |= _compute_type_degrees(dataset.target_edges)
    values = np.stack([columns[name] for name in schema.feature_names], axis=1, dtype=np.float32)
    del columns

    source_rows = normalize_rows(factors.source)  # in place
    target_rows = normalize_rows(factors.target)
    neighbor_sums = backend.spmm(
        adjacency, target_rows * lists.inverse_sqrt_degrees[:, [TOTAL_DEGREE]]
    )
    del adjacency, ones
    table = NodeFeatureTable(
        values=values,
        similar_nodes=np.zeros((graph.node_count, limits.beam_width), np.uint32),
        similarities=np.zeros((graph.node_count, limits.beam_width), np.float32),
        factors=NodeFactors(
            source_rows, target_rows, factors.step, norms, normalize_rows(neighbor_sums)
        ),
    )
    _traverse_all_nodes(lists, graph.traversal_order.astype(np.int64), table, backend)
    return table


def _compute_row_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))


def _compute_degree_features(lists: NeighborLists) -> dict[str, np.ndarray]:
    degrees, inverse_sqrt_degrees = lists.degrees.T, lists.inverse_sqrt_degrees.T
    return {
        "degree": degrees[TOTAL_DEGREE],
        "out_degree": degrees[OUT_DEGREE],
        "in_degree": degrees[IN_DEGREE],
        "inverse_sqrt_degree": inverse_sqrt_degrees[TOTAL_DEGREE],
        "inverse_sqrt_out_degree": inverse_sqrt_degrees[OUT_DEGREE],
        "inverse_sqrt_in_degree": inverse_sqrt_degrees[IN_DEGREE],
        "reciprocal_degree": degrees[OUT_DEGREE] + degrees[IN_DEGREE] - degrees[TOTAL_DEGREE],
    }


def _compute_factor_features(factors: CPFactors, norms: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "factor_norm_product": norms.prod(axis=1),
        "self_loop_score": np.einsum("ir,r,ir->i", factors.source, factors.step[0], factors.target),
    }


def _compute_type_degrees(target_edges: Graph) -> dict[str, np.ndarray]:
    adjacency = target_edges.adjacency
    return {
        "type_out_degree": np.diff(adjacency.indptr),
        "type_in_degree": np.bincount(adjacency.indices, minlength=target_edges.node_count),
    }


def _traverse_all_nodes(
    lists: NeighborLists, node_order: np.ndarray, table: NodeFeatureTable, backend: CpuBackend
) -> None:
    """Fill in the neighborhood features and the similar nodes of `table`."""
    thread_state = ThreadLocalWorkspace(len(node_order))
    outputs = table.values, table.similar_nodes, table.similarities

    def traverse_block(nodes: np.ndarray) -> None:
        compute_neighborhood_features(lists, thread_state.workspace, nodes, *outputs)

    backend.pool.starmap(traverse_block, zip(split_batches(node_order, NODE_BLOCK_SIZE)))
