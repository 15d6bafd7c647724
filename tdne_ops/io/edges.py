"""Read an edge list: endpoints, weights, relationship types, timestamps and directions."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tdne_ops.errors import InputError
from tdne_ops.graph.converters import TIMESTAMP_COLUMN, TYPE_COLUMN, encode_types
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.io.ambiguity import check_endpoint_columns, check_header
from tdne_ops.io.columns import normalize_name, resolve_column, resolve_endpoints
from tdne_ops.io.edge_layout import detect_edge_layout
from tdne_ops.io.keys import index_endpoints
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.raw_table import RawTable, convert_to_text
from tdne_ops.io.reader import read_table
from tdne_ops.io.timestamps import read_optional_timestamps, read_required_timestamps
from tdne_ops.io.weights import read_weights

GEPHI_DIRECTIONS = ("directed", "undirected")


@dataclass(frozen=True, eq=False)
class EdgeList:
    """The rows of an edge list, in the file's order.

    Attributes
    ----------
    keys : pandas.Index
        The sorted keys of the endpoints, as text.
    edges : EdgeTable
        One edge per row. The endpoints are indexes into `keys`.
    is_undirected : ndarray of bool, or None
        Whether Gephi's `Type` column marks each row as undirected. None without that column.
    """

    keys: pd.Index
    edges: EdgeTable
    is_undirected: np.ndarray | None


def read_edge_list(
    path: str | Path, options: ReadOptions, time_column: str | None = None
) -> EdgeList:
    """Read and validate an edge list. See `read_snapshot` for the parameters."""
    table = read_table(path, options.encoding, partial(detect_edge_layout, options=options))
    endpoints = resolve_endpoints(table.column_names, table.has_header, options)
    table = table.drop_header_rows(endpoints)
    if not len(table):
        raise InputError(f"{path} has no edges. Give one row per edge: source, then target.")
    check_endpoint_columns(table, endpoints, options)
    keys, sources, targets = index_endpoints(table, endpoints, options.bipartite)
    if options.header is None:
        check_header(table, endpoints, keys, EdgeTable(sources, targets))

    used_columns = set(endpoints)
    timestamps = None
    if time_column:
        time_index = resolve_column(time_column, table.column_names)
        timestamps = read_required_timestamps(table, time_index, options.decimal)
        used_columns.add(time_index)
    elif (index := _find_unused_column(table, TIMESTAMP_COLUMN, used_columns)) is not None:
        timestamps = read_optional_timestamps(table, index, options.decimal)
        used_columns.add(index)

    types, is_undirected = _read_type_column(table)
    if (index := _find_unused_column(table, TYPE_COLUMN, used_columns)) is not None:
        types = table.cells[index]
        used_columns.add(index)
    type_ids, type_names = (None, ()) if types is None else encode_types(convert_to_text(types))

    weights = read_weights(table, options, used_columns)
    edges = EdgeTable(sources, targets, weights, type_ids, type_names, timestamps)
    return EdgeList(keys, edges, is_undirected)


def _find_unused_column(table: RawTable, name: str, used_columns: set[int]) -> int | None:
    """Return the index of the column named exactly `name`, unless it has another role."""
    if name not in table.column_names:
        return None
    column_index = table.column_names.index(name)
    return None if column_index in used_columns else column_index


def _read_type_column(table: RawTable) -> tuple[pd.Series | None, np.ndarray | None]:
    """Return the column `type` as relationship types, or else as Gephi's undirected mask."""
    normalized_names = list(map(normalize_name, table.column_names))
    if "type" not in normalized_names:
        return None, None
    column_index = normalized_names.index("type")
    types = convert_to_text(table.cells[column_index])
    lowercase_types = types.str.lower()

    # A movie graph has the relationship type DIRECTED, which Gephi never writes in uppercase.
    is_direction = lowercase_types.isin(GEPHI_DIRECTIONS)
    has_gephi_value = (is_direction & (types != "DIRECTED")).any()
    is_neo4j_column = ":" in table.column_names[column_index]
    if is_neo4j_column or not has_gephi_value:
        return types, None
    is_invalid = ~is_direction & (types != "")
    table.reject_rows(is_invalid, "has the Type {}. Write Directed or Undirected.", types)
    return None, (lowercase_types == "undirected").to_numpy(bool)
