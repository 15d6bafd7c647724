"""Edges between Neo4j node ids, and their conversion to an `EdgeTable`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdne_ops.graph.tables import EdgeTable

MAX_LOOKUP_SLOTS_PER_NODE = 16  # with sparser ids, a hash index replaces the lookup array


class EdgeBatch(NamedTuple):
    """Edges as they were read. All batches of one read have the same optional columns."""

    source_ids: np.ndarray  # int64 node ids
    target_ids: np.ndarray
    weights: np.ndarray | None = None
    timestamps: np.ndarray | None = None
    type_names: Sequence[str] = ()
    type_ids: np.ndarray | None = None  # indexes `type_names`; without it, all have the first


def build_edge_table(node_ids: np.ndarray, batches: Iterable[EdgeBatch]) -> EdgeTable:
    """Concatenate `batches`, with each node id replaced by its index in `node_ids`.

    An edge is dropped if an endpoint is not in `node_ids`: it is outside the projection, or was
    created after the nodes were read.

    Returns
    -------
    EdgeTable
        Its `type_names` are the sorted types that occur. With at most one, `type_id` is None.
    """
    find_rows = _build_row_lookup(node_ids)
    parts = []
    for batch in batches:
        part = EdgeTable(
            source=find_rows(batch.source_ids),
            target=find_rows(batch.target_ids),
            weight=batch.weights,
            type_id=batch.type_ids,
            type_names=tuple(batch.type_names),
            timestamp=batch.timestamps,
        )
        is_inside = (part.source >= 0) & (part.target >= 0)
        if is_inside.any():
            parts.append(part if is_inside.all() else part.take(is_inside))
    if not parts:
        return EdgeTable.empty()

    type_names = tuple(sorted({name for part in parts for name in _list_used_types(part)}))
    edges = EdgeTable(
        source=np.concatenate([part.source for part in parts]),
        target=np.concatenate([part.target for part in parts]),
        weight=_concatenate_optional([part.weight for part in parts]),
        type_names=type_names,
        timestamp=_concatenate_optional([part.timestamp for part in parts]),
    )
    if len(type_names) <= 1:
        return edges
    index_by_name = {name: index for index, name in enumerate(type_names)}
    type_ids = [_recode_types(part, index_by_name) for part in parts]
    return replace(edges, type_id=np.concatenate(type_ids))


def _list_used_types(edges: EdgeTable) -> Sequence[str]:
    if edges.type_id is None:
        return edges.type_names
    return [edges.type_names[index] for index in np.flatnonzero(np.bincount(edges.type_id))]


def _recode_types(edges: EdgeTable, index_by_name: dict[str, int]) -> np.ndarray:
    # A name is missing from `index_by_name` only if no edge uses it.
    new_ids = np.array([index_by_name.get(name, -1) for name in edges.type_names], np.int32)
    return np.full(len(edges), new_ids[0]) if edges.type_id is None else new_ids[edges.type_id]


def _concatenate_optional(columns: list[np.ndarray | None]) -> np.ndarray | None:
    arrays = [column for column in columns if column is not None]
    return np.concatenate(arrays) if arrays else None


def _build_row_lookup(node_ids: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that maps ids to their int32 indexes in `node_ids`, or to -1."""
    slot_count = node_ids.max(initial=0) + 2  # larger ids are clipped to the last slot
    if slot_count > MAX_LOOKUP_SLOTS_PER_NODE * len(node_ids):
        index = pd.Index(node_ids)
        return lambda ids: index.get_indexer(ids).astype(np.int32)
    rows = np.full(slot_count, -1, np.int32)
    rows[node_ids] = np.arange(len(node_ids))
    return partial(rows.take, mode="clip")
