"""Add a table of nodes, with their labels, to a snapshot."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tdne_ops.errors import InputError, build_unknown_name_error
from tdne_ops.graph.keys import sort_keys
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import NodeTable

log = logging.getLogger(__name__)

KEY_COLUMN, LABEL_COLUMN = "node", "label"


def attach_nodes(snapshot: GraphSnapshot, nodes: pd.DataFrame) -> GraphSnapshot:
    """Return `snapshot` with the labels in `nodes`, and with those of its nodes that have no edge.

    Parameters
    ----------
    snapshot : GraphSnapshot
        A snapshot with sorted keys and no labels. Its nodes that `nodes` omits get no label.
    nodes : DataFrame
        The column `node` holds keys. The optional column `label` holds a string, a list of strings
        or a null. A key in several rows gets the labels of all of them.

    Raises
    ------
    InputError
        If a key is missing, a label is not text, or no key occurs in `snapshot`.
    """
    _check_columns(nodes)
    listed_keys = pd.Index(nodes[KEY_COLUMN].to_numpy(), tupleize_cols=False)
    keys, new_indexes = _merge_keys(snapshot.nodes.keys, listed_keys)
    node_table = NodeTable.from_keys(keys)
    if LABEL_COLUMN in nodes:
        node_table = _build_labeled_nodes(keys, keys.get_indexer(listed_keys), nodes[LABEL_COLUMN])
    return replace(
        snapshot,
        nodes=node_table,
        edges=snapshot.edges.renumber(new_indexes),
        rejected=snapshot.rejected.renumber(new_indexes),
    )


def _check_columns(nodes: pd.DataFrame) -> None:
    if not isinstance(nodes, pd.DataFrame):
        raise InputError(
            f"nodes cannot be a {type(nodes).__name__}: give a DataFrame with the column node."
        )
    if not nodes.columns.is_unique:
        name = nodes.columns[nodes.columns.duplicated()][0]
        raise InputError(f"nodes has several columns named {name!r}. Keep one of them.")
    if KEY_COLUMN not in nodes:
        raise build_unknown_name_error("column of nodes:", KEY_COLUMN, map(str, nodes.columns))
    if (is_missing := nodes[KEY_COLUMN].isna()).any():
        raise InputError(f"Row {is_missing.idxmax()} of nodes has no key. Set it, or remove it.")
    if unused := [str(name) for name in nodes if name not in (KEY_COLUMN, LABEL_COLUMN)]:
        log.warning("Only the columns node and label are read, and not: %s", ", ".join(unused))


def _merge_keys(edge_keys: pd.Index, listed_keys: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """Return the sorted union of the keys, and the new index of each of `edge_keys`."""
    is_known = edge_keys.get_indexer(listed_keys) >= 0
    if len(listed_keys) and not is_known.any():
        raise InputError(
            f"No key of the nodes occurs in the edges. The nodes have keys like "
            f"{listed_keys[:1].tolist()[0]!r}, and the edges like {edge_keys[:1].tolist()[0]!r}."
        )
    if is_known.all():
        return edge_keys, np.arange(len(edge_keys))
    isolated_keys = listed_keys[~is_known].unique()
    # As objects, because a common numeric type could round long ids.
    all_keys = np.concatenate([edge_keys.to_numpy(object), isolated_keys.to_numpy(object)])
    keys, new_indexes = sort_keys(pd.Index(all_keys, dtype=object, tupleize_cols=False))
    return keys, new_indexes[: len(edge_keys)]


def _build_labeled_nodes(keys: pd.Index, rows: np.ndarray, cells: pd.Series) -> NodeTable:
    """Give the node `rows[i]` the labels in `cells[i]`. The label sets are sorted."""
    node_labels: list[tuple[str, ...]] = [()] * len(keys)
    for row, (index, cell) in zip(rows.tolist(), cells.items(), strict=True):
        labels = _parse_labels(cell, index)
        node_labels[row] = tuple(sorted({*node_labels[row], *labels}))
    label_sets = sorted(set(node_labels))
    ids_by_labels = {labels: label_set_id for label_set_id, labels in enumerate(label_sets)}
    label_set_ids = np.array([ids_by_labels[labels] for labels in node_labels], np.int32)
    return NodeTable(keys, label_set_ids, [list(labels) for labels in label_sets])


def _parse_labels(cell: Any, index: Any) -> list[str]:
    if isinstance(cell, str):
        return [cell] if cell else []
    items = list(cell) if pd.api.types.is_list_like(cell) else [cell]
    for item in items:
        if not isinstance(item, str) and pd.isna(item) is not True:
            raise InputError(
                f"Row {index} of nodes has a label of type {type(item).__name__}. Give a string "
                "or a list of strings."
            )
    return [item for item in items if isinstance(item, str) and item]
