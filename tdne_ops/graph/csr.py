"""A graph as an adjacency matrix in compressed sparse row (CSR) format."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tdne_ops.graph.keys import hash_keys
from tdne_ops.graph.reordering import compute_traversal_order
from tdne_ops.graph.sparse import replace_values
from tdne_ops.graph.weights import compress_weights
from tdne_ops.kernels.linalg import sum_absolute_values


@dataclass(frozen=True, eq=False)
class Graph:
    """A weighted graph. `GraphSnapshot.build_graph` creates it.

    Attributes
    ----------
    nodes : pandas.Index
        The nodes' keys, in row order.
    adjacency : scipy.sparse.csr_array
        The summed weights. An edge of weight zero is stored explicitly, because it exists.
    directed : bool
        If false, `adjacency` is symmetric.
    seeds : ndarray of uint64, optional
        See `NodeTable`.
    """

    nodes: pd.Index
    adjacency: sp.csr_array
    directed: bool
    seeds: np.ndarray | None = None

    def with_edges(self, adjacency: sp.csr_array, directed: bool) -> Self:
        """Return a graph with other edges, which shares the node hashes and the traversal order."""
        other = replace(self, adjacency=adjacency, directed=directed)
        vars(other).update(node_hashes=self.node_hashes, traversal_order=self.traversal_order)
        return other

    def with_compressed_weights(self) -> Self:
        """Return the graph to compute on: `self`, unless `compress_weights` changes a weight.

        `adjacency` holds the input's weights, so that graphs can be merged and split. Call this
        after that and only once, because it is not idempotent.
        """
        weights = compress_weights(self.adjacency.data)
        if weights is self.adjacency.data:
            return self
        return self.with_edges(replace_values(self.adjacency, weights), self.directed)

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self.nodes)

    @property
    def edge_count(self) -> int:
        """The number of adjacent pairs. An undirected pair counts once."""
        if self.directed:
            return self.adjacency.nnz
        return int(np.count_nonzero(self.entry_rows <= self.adjacency.indices))

    @property
    def entry_rows(self) -> np.ndarray:
        """The row index of each stored entry of `adjacency`."""
        rows = np.arange(self.node_count, dtype=np.int32)
        return np.repeat(rows, np.diff(self.adjacency.indptr))

    @cached_property
    def degrees(self) -> np.ndarray:
        """An n × 2 array of each node's outgoing and incoming sum of absolute weights."""
        matrix = self.adjacency
        return sum_absolute_values(matrix.indptr, matrix.indices, matrix.data)

    @cached_property
    def traversal_order(self) -> np.ndarray:
        """A permutation of the rows with good cache locality. It affects only the speed."""
        return compute_traversal_order(self.adjacency)

    @cached_property
    def node_hashes(self) -> np.ndarray:
        """Each node's uint64 seed for random draws, which does not depend on its row."""
        # Numba would compile each kernel again for a read-only array, so seeds are copied.
        return hash_keys(self.nodes) if self.seeds is None else self.seeds.copy()
