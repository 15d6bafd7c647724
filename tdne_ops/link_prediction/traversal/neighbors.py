"""One neighbor list per node, which merges its outgoing and incoming edges of all types."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tdne_ops.graph.degrees import compute_normalized_degrees
from tdne_ops.graph.sparse import contains_entries, replace_values
from tdne_ops.kernels.jit import kernel
from tdne_ops.link_prediction.dataset import LinkDataset

# The bits of `edge_flags`, relative to the node that owns the list.
OUTGOING = 1  # owner -> neighbor
INCOMING = 2  # neighbor -> owner
TARGET_TYPE = 4  # owner -> neighbor, with the relationship type to predict
DIRECTION_MASK = OUTGOING | INCOMING

# The columns of `degrees` and `inverse_sqrt_degrees`.
TOTAL_DEGREE, OUT_DEGREE, IN_DEGREE = range(3)

type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices, data


class NeighborLists(NamedTuple):
    """The graph without self-loops, as symmetric adjacency lists in CSR layout.

    Each list is sorted by descending total degree, and then by node index. Traversals that stop
    at `max_fanout` therefore all visit the same nodes, the best-connected ones.

    Attributes
    ----------
    offsets : ndarray of uint32, shape (node_count + 1,)
        The list of node `i` has the entries `offsets[i]:offsets[i + 1]`.
    neighbors : ndarray of uint32, shape (entry_count,)
    edge_flags : ndarray of uint8, shape (entry_count,)
        The bits `OUTGOING`, `INCOMING` and `TARGET_TYPE`.
    weights : ndarray of float32, shape (entry_count,)
        The signed weight, summed over both directions. Each term is the arcsinh of the weight
        in units of the mean, so that outliers do not dominate.
    degrees : ndarray of float32, shape (node_count, 3)
        The numbers of neighbors, successors and predecessors.
    inverse_sqrt_degrees : ndarray of float32, shape (node_count, 3)
        `max(degrees, 1) ** -0.5`.
    max_fanout : int
        The maximum number of neighbors that a traversal visits through one intermediate node.
    """

    offsets: np.ndarray
    neighbors: np.ndarray
    edge_flags: np.ndarray
    weights: np.ndarray
    degrees: np.ndarray
    inverse_sqrt_degrees: np.ndarray
    max_fanout: int

    def to_matrix(self, values: np.ndarray) -> sp.csr_array:
        """Return the lists as a sparse matrix with one of `values` per entry. Copies nothing."""
        node_count = len(self.degrees)
        arrays = values, self.neighbors.view(np.int32), self.offsets.view(np.int32)
        return sp.csr_array(arrays, shape=(node_count, node_count))


def build_neighbor_lists(dataset: LinkDataset, max_fanout: int) -> NeighborLists:
    """Merge the target and context edges of `dataset` into `NeighborLists`."""
    packed_matrix = _pack_flags_and_weights(dataset)
    outgoing = _get_csr_arrays(packed_matrix)
    incoming = _get_csr_arrays(packed_matrix.T.tocsr())

    counts = _count_neighbors(outgoing[0], outgoing[1], incoming[0], incoming[1])
    offsets = np.r_[0, counts[:, TOTAL_DEGREE].cumsum()].astype(np.uint32)
    degrees = counts.astype(np.float32)
    entry_count = offsets[-1]
    lists = NeighborLists(
        offsets=offsets,
        neighbors=np.empty(entry_count, np.uint32),
        edge_flags=np.empty(entry_count, np.uint8),
        weights=np.empty(entry_count, np.float32),
        degrees=degrees,
        inverse_sqrt_degrees=np.maximum(degrees, 1) ** -0.5,
        max_fanout=max_fanout,
    )
    degree_order = np.argsort(-degrees[:, TOTAL_DEGREE], kind="stable")
    _fill_lists(outgoing, incoming, degree_order, lists)
    return lists


def _pack_flags_and_weights(dataset: LinkDataset) -> sp.csr_array:
    """Return the adjacency matrix with the values `edge_flags + 1j * weights`.

    One complex matrix carries both arrays through a single transposition.
    """
    graph = dataset.graph.with_compressed_weights()
    adjacency = graph.adjacency
    has_target_type = not dataset.context_edges.nnz or contains_entries(
        dataset.target_edges.adjacency, graph.entry_rows, adjacency.indices
    )
    weight_unit = compute_normalized_degrees(graph).weight_unit
    values = 1j * np.arcsinh((adjacency.data / weight_unit).astype(np.float32))
    values += np.where(has_target_type, np.float32(OUTGOING | TARGET_TYPE), np.float32(OUTGOING))
    return replace_values(adjacency, values)


def _get_csr_arrays(matrix: sp.csr_array) -> CsrArrays:
    return matrix.indptr, matrix.indices, matrix.data


@kernel
def _count_neighbors(
    out_offsets: np.ndarray,
    successors: np.ndarray,
    in_offsets: np.ndarray,
    predecessors: np.ndarray,
) -> np.ndarray:
    """Return the three degrees of each node, by merging its two sorted rows."""
    node_count = len(out_offsets) - 1
    counts = np.zeros((node_count, 3), np.uint32)
    for node in range(node_count):
        out_entry, out_end = out_offsets[node], out_offsets[node + 1]
        in_entry, in_end = in_offsets[node], in_offsets[node + 1]
        while out_entry < out_end or in_entry < in_end:
            # `node_count` is the sentinel of an exhausted row.
            successor = successors[out_entry] if out_entry < out_end else node_count
            predecessor = predecessors[in_entry] if in_entry < in_end else node_count
            neighbor = min(successor, predecessor)
            out_entry += successor == neighbor
            in_entry += predecessor == neighbor
            if neighbor != node:
                counts[node, TOTAL_DEGREE] += 1
                counts[node, OUT_DEGREE] += successor == neighbor
                counts[node, IN_DEGREE] += predecessor == neighbor
    return counts


@kernel
def _fill_lists(
    outgoing: CsrArrays, incoming: CsrArrays, node_order: np.ndarray, lists: NeighborLists
) -> None:
    """Append each node to the lists of its neighbors. That sorts every list by `node_order`."""
    out_offsets, successors, out_values = outgoing
    in_offsets, predecessors, in_values = incoming
    neighbors, edge_flags, weights = lists.neighbors, lists.edge_flags, lists.weights
    node_count = len(node_order)
    next_entries = lists.offsets.copy()
    for node in node_order:
        out_entry, out_end = out_offsets[node], out_offsets[node + 1]
        in_entry, in_end = in_offsets[node], in_offsets[node + 1]
        while out_entry < out_end or in_entry < in_end:
            successor = successors[out_entry] if out_entry < out_end else node_count
            predecessor = predecessors[in_entry] if in_entry < in_end else node_count
            owner = min(successor, predecessor)
            flags, weight = 0, np.float32(0)
            if predecessor == owner:  # owner -> node
                flags = int(in_values[in_entry].real)
                weight = np.float32(in_values[in_entry].imag)
                in_entry += 1
            if successor == owner:  # node -> owner
                flags |= INCOMING
                weight += np.float32(out_values[out_entry].imag)
                out_entry += 1
            if owner != node:
                entry = next_entries[owner]
                neighbors[entry] = node
                edge_flags[entry] = flags
                weights[entry] = weight
                next_entries[owner] += 1
