"""The input of a job, whether it was read from Neo4j, a file or Python objects."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tdne_ops.errors import InputError
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.graph.weights import sum_parallel_edges


@dataclass(frozen=True, eq=False)
class GraphSnapshot:
    """A property graph at one point in time.

    Attributes
    ----------
    nodes : NodeTable
        The keys and the labels.
    edges : EdgeTable
        The endpoints, weights, types and timestamps. There must be at least one edge.
    directed : bool
        If false, each row of `edges` stands for both directions.
    rejected : EdgeTable
        The pairs that users have rejected, which are never predicted.
    """

    nodes: NodeTable
    edges: EdgeTable
    directed: bool
    rejected: EdgeTable = field(default_factory=EdgeTable.empty)

    def __post_init__(self) -> None:
        if not len(self.edges):
            raise InputError("The graph has no edges. Give it at least one.")

    @cached_property
    def graph(self) -> Graph:
        """The adjacency matrix of all the edges."""
        return self.build_graph(self.edges)

    def build_graph(self, edges: EdgeTable) -> Graph:
        """Return the adjacency matrix of `edges` on this snapshot's nodes.

        The weights of parallel edges are summed. An undirected edge is stored in both directions.
        """
        rows, columns = edges.source, edges.target
        weights = np.ones(len(edges)) if edges.weight is None else edges.weight
        if not self.directed:
            is_mirrored = rows != columns  # a self-loop is stored once
            rows = np.r_[edges.source, edges.target[is_mirrored]]
            columns = np.r_[edges.target, edges.source[is_mirrored]]
            weights = np.r_[weights, weights[is_mirrored]]
        endpoints = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        adjacency = sum_parallel_edges(weights, endpoints, len(self.nodes))
        return Graph(self.nodes.keys, adjacency, self.directed, self.nodes.seeds)
