"""Match the nodes of two reads of a database.

A matching is an array with, for each node of one read, its row in the other read or -1.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdne_ops.graph.tables import EdgeTable
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import build_name_filter
from tdne_ops.neo4j.nodes import MATCH_NODE_PAIRS, NodeReferences
from tdne_ops.neo4j.read.nodes import read_nodes
from tdne_ops.storage import schemas

EDGE_SAMPLE_SIZE = 1000

type LabelPredicate = Callable[[set[str], set[str]], bool]


def relocate_nodes(
    database: Database, nodes: NodeReferences, load_edges: Callable[[], EdgeTable]
) -> NodeReferences:
    """Update the element ids and labels of a run's nodes. Recreated nodes are found by key.

    Parameters
    ----------
    database : Database
    nodes : NodeReferences
        The nodes as the run read them.
    load_edges : callable
        Returns the edges that were read with `nodes`. It is called only if ids and keys disagree.

    Returns
    -------
    NodeReferences
        The same rows. A node that was not found keeps its row, and fails verification.
    """
    current_nodes = read_nodes(database, nodes.projection)
    rows_by_id = match_element_ids(nodes, current_nodes)
    rows_by_id = _filter_by_labels(rows_by_id, nodes, current_nodes, _have_overlap)

    current_keys = current_nodes.table[schemas.KEY_COLUMN].take(_mask_unmatched(rows_by_id))
    has_same_key = pc.equal(nodes.table[schemas.KEY_COLUMN], current_keys).fill_null(False)
    rows = np.where(has_same_key.to_numpy(), rows_by_id, -1)
    if (rows < 0).any():
        rows = merge_matches(rows, match_keys(nodes, current_nodes))

    # Either recreated nodes have reused each other's ids, or their keys were renumbered in place.
    is_matched_by_key = (rows >= 0) & (rows != rows_by_id)
    is_ambiguous = is_matched_by_key & ((rows_by_id >= 0) | np.isin(rows, rows_by_id))
    if is_ambiguous.any():
        endpoints = _sample_edges(load_edges(), is_ambiguous)
        edge_count_by_id = _count_edges(database, current_nodes, rows_by_id[endpoints])
        edge_count_by_key = _count_edges(database, current_nodes, rows[endpoints])
        if edge_count_by_id > edge_count_by_key:
            rows[is_ambiguous] = -1
    return _update_references(nodes, current_nodes, rows)


def match_element_ids(nodes: NodeReferences, other: NodeReferences) -> np.ndarray:
    """Match by element id. Neo4j reuses ids, so these matches need further evidence."""
    return _find_rows(
        nodes.table[schemas.ELEMENT_ID_COLUMN], other.table[schemas.ELEMENT_ID_COLUMN]
    )


def match_keys(nodes: NodeReferences, other: NodeReferences) -> np.ndarray:
    """Match by labels and key, or by a unique key where labels were only added or only removed."""
    rows = _match_unique_values(nodes.build_qualified_keys(), other.build_qualified_keys())
    if (rows >= 0).all():
        return rows
    rows_by_bare_key = _filter_by_labels(match_bare_keys(nodes, other), nodes, other, _are_nested)
    return merge_matches(rows, rows_by_bare_key)


def match_bare_keys(nodes: NodeReferences, other: NodeReferences) -> np.ndarray:
    """Match the keys that occur once in each read, regardless of labels."""
    return _match_unique_values(nodes.get_keys_or_null(), other.get_keys_or_null())


def merge_matches(preferred: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Fill the gaps of `preferred` from `fallback`, using no row twice.

    >>> merge_matches(np.array([0, -1, -1]), np.array([1, 0, 2])).tolist()
    [0, -1, 2]
    """
    return np.where((preferred >= 0) | np.isin(fallback, preferred), preferred, fallback)


def _update_references(
    nodes: NodeReferences, current_nodes: NodeReferences, rows: np.ndarray
) -> NodeReferences:
    """Copy the element ids and label sets of the matched `rows` of `current_nodes`."""
    is_matched = pa.array(rows >= 0)
    matched_rows = _mask_unmatched(rows)
    current_ids = current_nodes.table[schemas.ELEMENT_ID_COLUMN].take(matched_rows)
    stale_ids = nodes.table[schemas.ELEMENT_ID_COLUMN]
    if (rows < 0).any():  # an unmatched node's id may now belong to a matched node
        placeholders = pa.array(np.arange(len(rows))).cast(stale_ids.type)
        stale_ids = pc.if_else(pc.is_in(stale_ids, current_ids), placeholders, stale_ids)

    label_set_offset = pa.scalar(len(nodes.label_sets), pa.int32())
    current_label_set_ids = current_nodes.table[schemas.LABEL_SET_ID_COLUMN].take(matched_rows)
    columns = dict(zip(nodes.table.column_names, nodes.table.columns, strict=True))
    columns[schemas.ELEMENT_ID_COLUMN] = pc.if_else(is_matched, current_ids, stale_ids)
    columns[schemas.LABEL_SET_ID_COLUMN] = pc.if_else(
        is_matched,
        pc.add(current_label_set_ids, label_set_offset),
        nodes.table[schemas.LABEL_SET_ID_COLUMN],
    )
    label_sets = nodes.label_sets + current_nodes.label_sets
    return replace(nodes, table=pa.table(columns).combine_chunks(), label_sets=label_sets)


def _mask_unmatched(rows: np.ndarray) -> pa.Array:
    return pa.array(rows, mask=rows < 0)


def _sample_edges(edges: EdgeTable, is_selected: np.ndarray) -> np.ndarray:
    """Return the endpoints of some edges of the selected nodes, as an array of shape (m, 2)."""
    endpoints = np.column_stack([edges.source, edges.target])
    endpoints = endpoints[is_selected[endpoints].any(axis=1)]
    return endpoints[:: len(endpoints) // EDGE_SAMPLE_SIZE + 1]


def _count_edges(database: Database, nodes: NodeReferences, endpoints: np.ndarray) -> int:
    """Count the pairs of rows in `endpoints` that a relationship joins now."""
    sources, targets = endpoints[(endpoints >= 0).all(axis=1)].T
    type_filter = build_name_filter(nodes.projection.relationship_types)
    query = f"""{MATCH_NODE_PAIRS}
        WITH i WHERE EXISTS {{ (source)-[{type_filter}]-(target) }}
        RETURN count(i) AS edge_count"""
    [row] = database.read(
        query, source_ids=nodes.get_element_ids(sources), target_ids=nodes.get_element_ids(targets)
    )
    return int(row["edge_count"])


def _find_rows(values: pa.ChunkedArray, other_values: pa.ChunkedArray) -> np.ndarray:
    """Return the first index of each of `values` in `other_values`, or -1."""
    rows = pc.index_in(values, other_values.combine_chunks(), skip_nulls=True)
    return np.array(rows.fill_null(-1), np.int64)


def _match_unique_values(values: pa.ChunkedArray, other_values: pa.ChunkedArray) -> np.ndarray:
    """Like `_find_rows`, but with -1 for a value that is duplicated in either array."""
    rows = _find_rows(values, other_values)
    bin_count = len(other_values) + 1  # the last bin counts the unmatched values
    for first_rows in (rows, _find_rows(other_values, other_values)):
        counts = np.bincount(first_rows % bin_count, minlength=bin_count)
        rows = np.where(counts[rows] > 1, -1, rows)
    return rows


def _filter_by_labels(
    rows: np.ndarray, nodes: NodeReferences, other: NodeReferences, predicate: LabelPredicate
) -> np.ndarray:
    """Drop the matches whose labels fail `predicate`, which runs once per pair of label sets."""
    matched_indexes = np.flatnonzero(rows >= 0)
    label_set_ids = nodes.table[schemas.LABEL_SET_ID_COLUMN].to_numpy()[matched_indexes]
    other_label_set_ids = other.table[schemas.LABEL_SET_ID_COLUMN].to_numpy()[rows[matched_indexes]]
    pair_codes = label_set_ids.astype(np.int64) * len(other.label_sets) + other_label_set_ids
    unique_codes, code_indexes = np.unique(pair_codes, return_inverse=True)

    is_accepted = np.zeros(len(unique_codes), bool)
    for index, code in enumerate(unique_codes):
        label_set_id, other_label_set_id = divmod(code, len(other.label_sets))
        labels = set(nodes.label_sets[label_set_id])
        is_accepted[index] = predicate(labels, set(other.label_sets[other_label_set_id]))
    filtered_rows = rows.copy()
    filtered_rows[matched_indexes[~is_accepted[code_indexes]]] = -1
    return filtered_rows


def _have_overlap(labels: set[str], other_labels: set[str]) -> bool:
    return not labels or not labels.isdisjoint(other_labels)


def _are_nested(labels: set[str], other_labels: set[str]) -> bool:
    is_nested = labels <= other_labels or other_labels <= labels
    return is_nested and _have_overlap(labels, other_labels)
