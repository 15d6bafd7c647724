"""Build a snapshot from a DataFrame, a SciPy sparse matrix or a NetworkX graph."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tdne_ops.errors import InputError, build_unknown_name_error
from tdne_ops.graph.keys import sort_keys
from tdne_ops.graph.labels import attach_nodes
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import UNKNOWN_TYPE, EdgeTable, NodeTable
from tdne_ops.graph.timestamps import parse_timestamps
from tdne_ops.graph.weights import validate_weights

log = logging.getLogger(__name__)

WEIGHT_COLUMN, TYPE_COLUMN, TIMESTAMP_COLUMN = "weight", "relationship_type", "timestamp"
EDGE_COLUMNS = ("source", "target", WEIGHT_COLUMN, TYPE_COLUMN, TIMESTAMP_COLUMN)


def build_snapshot(graph: Any, directed: bool, nodes: pd.DataFrame | None = None) -> GraphSnapshot:
    """Convert a graph from Python. The keys are sorted, so the input's order has no effect.

    Parameters
    ----------
    graph : DataFrame, SciPy sparse matrix or NetworkX graph
        See `TDNE.fit`. It is not modified, and the snapshot shares no memory with it.
    directed : bool
        Whether edges have a direction. An undirected NetworkX graph overrides it.
    nodes : DataFrame, optional
        See `attach_nodes`.
    """
    if isinstance(graph, pd.DataFrame):
        snapshot = _convert_frame(graph, directed)
    elif sp.issparse(graph):
        snapshot = _convert_matrix(graph, directed)
    elif hasattr(graph, "is_directed") and hasattr(graph, "edges"):
        snapshot = _convert_networkx(graph, directed and graph.is_directed())
    else:
        raise InputError(
            f"Cannot read a graph from a {type(graph).__name__}. Pass a DataFrame with the "
            "columns source and target, a SciPy sparse matrix or a NetworkX graph."
        )
    return snapshot if nodes is None else attach_nodes(snapshot, nodes)


def encode_types(values: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each value's type id, and the sorted type names. A null is `UNKNOWN_TYPE`.

    >>> type_ids, type_names = encode_types(["KNOWS", None, "BOUGHT", "KNOWS"])
    >>> type_ids.tolist(), type_names
    ([2, 0, 1, 2], ('', 'BOUGHT', 'KNOWS'))
    """
    series = pd.Series(values)
    if series.dtype == object:  # it may hold values that cannot be hashed
        series = series.map(str, na_action="ignore")
    codes, distinct_values = pd.factorize(series)
    names = [str(value) for value in distinct_values]
    if (codes < 0).any():
        names.append(UNKNOWN_TYPE)  # the code -1 selects it
    type_names, type_ids = np.unique(np.array(names, object), return_inverse=True)
    return type_ids.astype(np.int32)[codes], tuple(type_names)


def _convert_frame(edges: pd.DataFrame, directed: bool) -> GraphSnapshot:
    _check_columns(edges)
    endpoints = [edges["source"], edges["target"]]
    if endpoints[0].dtype != endpoints[1].dtype:  # a common numeric type could round long ids
        endpoints = [column.astype(object) for column in endpoints]
    codes, distinct_keys = pd.factorize(pd.concat(endpoints, ignore_index=True))
    if (codes < 0).any():
        row = edges.index[np.argmin(codes) % len(edges)]
        raise InputError(f"Row {row} has no source or no target. Set it, or remove the row.")
    keys, new_indexes = sort_keys(pd.Index(np.asarray(distinct_keys), tupleize_cols=False))
    sources, targets = new_indexes[codes].reshape(2, -1)
    table = _build_edge_table(sources, targets, edges, lambda row: f"Row {edges.index[row]}")
    return GraphSnapshot(NodeTable.from_keys(keys), table, directed)


def _check_columns(edges: pd.DataFrame) -> None:
    for name in ("source", "target"):
        if name not in edges:
            raise build_unknown_name_error("column", name, map(str, edges.columns))
    for name in edges.columns[edges.columns.duplicated()]:
        if name in EDGE_COLUMNS:
            raise InputError(f"The edges have several columns named {name!r}. Keep one of them.")


def _convert_matrix(matrix: Any, directed: bool) -> GraphSnapshot:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"The matrix has shape {matrix.shape}. An adjacency matrix is square.")
    entries = sp.coo_array(matrix)
    if not directed and (entries != entries.T).nnz == 0:  # it holds each edge twice
        entries = sp.triu(entries)
    sources, targets = entries.row.astype(np.int32), entries.col.astype(np.int32)
    weights = validate_weights(entries.data, lambda row: f"Entry ({sources[row]}, {targets[row]})")
    nodes = NodeTable.from_keys(pd.RangeIndex(matrix.shape[0]))
    return GraphSnapshot(nodes, EdgeTable(sources, targets, weights), directed)


def _convert_networkx(graph: Any, directed: bool) -> GraphSnapshot:
    keys, new_indexes = sort_keys(pd.Index(list(graph), dtype=object, tupleize_cols=False))
    index_by_key = dict(zip(graph, new_indexes, strict=True))
    edges = list(graph.edges(data=True))
    sources = np.array([index_by_key[source] for source, _, _ in edges], np.int32)
    targets = np.array([index_by_key[target] for _, target, _ in edges], np.int32)
    columns = {
        name: [attributes.get(name, default) for _, _, attributes in edges]
        for name, default in {WEIGHT_COLUMN: 1, TYPE_COLUMN: None, TIMESTAMP_COLUMN: None}.items()
        if any(name in attributes for _, _, attributes in edges)
    }
    table = _build_edge_table(
        sources, targets, pd.DataFrame(columns), lambda row: f"The edge {edges[row][:2]!r}"
    )
    return GraphSnapshot(NodeTable.from_keys(keys), table, directed)


def _build_edge_table(
    sources: np.ndarray,
    targets: np.ndarray,
    columns: pd.DataFrame,
    describe_row: Callable[[int], str],
) -> EdgeTable:
    """Read the optional `columns`. The weight's name may be in any case."""
    weights = type_ids = timestamps = None
    type_names: tuple[str, ...] = ()
    weight_names = [name for name in columns if str(name).lower() == WEIGHT_COLUMN]
    if weight_names:
        name = WEIGHT_COLUMN if WEIGHT_COLUMN in weight_names else weight_names[0]
        weights = validate_weights(columns[name], describe_row)
    if TYPE_COLUMN in columns:
        type_ids, type_names = encode_types(columns[TYPE_COLUMN])
    if TIMESTAMP_COLUMN in columns:
        try:
            timestamps = parse_timestamps(columns[TIMESTAMP_COLUMN], describe_row)
        except InputError as error:  # a fit does not need them
            log.warning("The timestamps are not read. %s", error)
    return EdgeTable(sources, targets, weights, type_ids, type_names, timestamps)
