"""Small adjacency matrices, and the dense reference for the implicit transition tensor."""

import numpy as np
import scipy.sparse as sp

from tdne_ops.graph.converters import build_snapshot

NODE_COUNT = 40
MATRIX_TYPES = ["directed", "weighted", "signed", "undirected", "disconnected with sinks"]


def build_graph(edges, directed=True):
    """Convert a DataFrame of edges or a sparse matrix to a Graph."""
    return build_snapshot(edges, directed).graph


def generate_adjacency(matrix_type):
    """Return a random CSR matrix of one of `MATRIX_TYPES`, with `NODE_COUNT` rows."""
    rng = np.random.default_rng(0)
    shape = (NODE_COUNT, NODE_COUNT)
    is_edge = rng.random(shape) < 0.15
    dense = is_edge * (1.0 if matrix_type == "directed" else rng.random(shape))
    if matrix_type == "signed":
        dense *= rng.choice([-1, 1], shape)
    if matrix_type == "undirected":
        dense += dense.T
    if matrix_type == "disconnected with sinks":
        dense[:25, 25:] = dense[25:, :25] = dense[::4] = dense[:, 8] = 0
    return sp.csr_array(dense)


def build_dense_tensor(adjacency, n_steps, alpha=None):
    """Return the n × n × K array that `TransitionTensor` represents."""
    weights = adjacency.toarray() / (np.abs(adjacency.data).mean() or 1)
    out_degrees = np.abs(weights).sum(axis=1)
    in_degrees = np.abs(weights).sum(axis=0)
    out_degrees[out_degrees == 0] = 1
    in_degrees[in_degrees == 0] = 1
    transition = weights / out_degrees[:, None]
    scale = 1 if alpha is None else np.outer(out_degrees**alpha, in_degrees ** (alpha - 1))
    slices = [scale * np.linalg.matrix_power(transition, k) for k in range(1, n_steps + 1)]
    return np.stack(slices, axis=2)


def reconstruct_tensor(factors):
    """Return the dense tensor of the source, target and step factors."""
    return np.einsum("ir,jr,kr->ijk", *factors)
