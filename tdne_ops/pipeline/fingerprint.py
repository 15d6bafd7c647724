"""A hash of a graph snapshot, for the cache keys."""

import json
from hashlib import sha256

import numpy as np
import pandas as pd

from tdne_ops import __version__
from tdne_ops.batching import split_slices
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable

ROW_BATCH_SIZE = 2**16  # keeps the temporary arrays in the CPU cache


def compute_fingerprint(snapshot: GraphSnapshot) -> str:
    """Hash all that `snapshot` holds, and the release of this package.

    The result does not depend on the order of the edges, or on the numbering of types and label
    sets, because these vary between two reads of the same database. It does depend on the order
    of the nodes, because the stored results refer to nodes by index.

    Returns
    -------
    str
        A SHA-256 digest in hexadecimal.
    """
    components = [
        __version__,
        snapshot.directed,
        _hash_nodes(snapshot.nodes),
        _hash_edges(snapshot.edges),
        _hash_edges(snapshot.rejected),
    ]
    return sha256(json.dumps(components).encode()).hexdigest()


def _hash_nodes(nodes: NodeTable) -> int:
    label_set_hashes = _hash_strings([json.dumps(sorted(labels)) for labels in nodes.label_sets])
    columns = {
        "index": np.arange(len(nodes.keys)),
        "key": pd.util.hash_pandas_object(nodes.keys, categorize=False).to_numpy(),
        "labels": label_set_hashes[nodes.label_set_ids],
    }
    if nodes.seeds is not None:
        columns["seed"] = nodes.seeds
    return _hash_table(columns)


def _hash_edges(edges: EdgeTable) -> int:
    columns = {"source": edges.source, "target": edges.target}
    type_hashes = _hash_strings(list(edges.type_names) or [""])
    if edges.type_id is None:
        columns["type"] = np.broadcast_to(type_hashes[0], len(edges))
    else:
        columns["type"] = type_hashes[edges.type_id]
    if edges.weight is not None:
        columns["weight"] = edges.weight
    if edges.timestamp is not None:  # NaN has several bit patterns
        columns["timestamp"] = np.where(np.isnan(edges.timestamp), np.nan, edges.timestamp)
    return _hash_table(columns)


def _hash_strings(strings: list[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(strings, object), categorize=False)


def _hash_table(columns: dict[str, np.ndarray]) -> int:
    """Return a multiset hash of the rows: the sum of their hashes, modulo 2**64."""
    row_count = len(next(iter(columns.values())))
    [header_hash] = _hash_strings([" ".join(columns)])
    total = 0
    for rows in split_slices(row_count, ROW_BATCH_SIZE):
        row_hashes = header_hash
        for column in columns.values():
            values = column[rows]
            bits = (
                values.view(np.uint64) if values.dtype == np.float64 else values.astype(np.uint64)
            )
            row_hashes = pd.util.hash_array(row_hashes ^ bits, categorize=False)
        total += int(row_hashes.sum())
    return total % 2**64
