"""Load a graph snapshot into Neo4j."""

import logging
from collections.abc import Collection

import numpy as np
import pandas as pd

from tdne_ops.config.base import validate_name
from tdne_ops.errors import InputError
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import fetch_job_states
from tdne_ops.neo4j.names import is_reserved_name
from tdne_ops.neo4j.write.loading import load_edges, load_nodes
from tdne_ops.pipeline.results import LoadResult

log = logging.getLogger(__name__)

DEFAULT_RELATIONSHIP_TYPE = "LINK"


def load_snapshot_into_database(
    snapshot: GraphSnapshot,
    connection: Connection,
    label: str,
    relationship_type: str | None,
    key_property: str,
) -> LoadResult:
    """Create the nodes and relationships of `snapshot` that are missing. This is idempotent.

    Parameters
    ----------
    snapshot : GraphSnapshot
        Each row of its edges becomes a relationship from source to target.
    connection : Connection
    label : str
        The label of every node, in addition to its labels in `snapshot`.
    relationship_type : str or None
        The type of every relationship. None keeps each edge's own type, or LINK if it has none.
    key_property : str
        The node property for the keys.

    Raises
    ------
    InputError
        If a name is invalid, or a type is reserved for predictions. Nothing is written then.
    """
    rows_by_type = _group_edges_by_type(snapshot.edges, relationship_type)
    for name in (label, key_property, *rows_by_type):
        validate_name(name)
    if snapshot.edges.timestamp is not None:
        log.warning("The column timestamp is not loaded. Relationships get only a weight.")
    created_count = 0
    with connection.open() as database:
        _check_unreserved_types(database, rows_by_type)
        _load_labeled_or_isolated_nodes(database, snapshot, label, key_property)
        for type_name, rows in rows_by_type.items():
            edges = _build_edge_frame(snapshot.edges.take(rows), snapshot.nodes.keys)
            created_count += load_edges(database, edges, label, type_name, key_property)
    return LoadResult(
        node_count=len(snapshot.nodes),
        relationship_count=len(snapshot.edges),
        relationships_created=created_count,
    )


def _group_edges_by_type(edges: EdgeTable, relationship_type: str | None) -> dict[str, np.ndarray]:
    """Return the row indexes of the edges for each relationship type, ordered by type."""
    if relationship_type:
        return {relationship_type: np.arange(len(edges))}
    type_names = [name or DEFAULT_RELATIONSHIP_TYPE for name in edges.type_names or ("",)]
    if edges.type_id is None:
        return {type_names[0]: np.arange(len(edges))}
    edge_types = pd.Series(pd.Categorical(type_names).take(edges.type_id))
    return dict(edge_types.groupby(edge_types, observed=True).indices)


def _check_unreserved_types(database: Database, type_names: Collection[str]) -> None:
    job_states = fetch_job_states(database).values()
    predicted_types = {name for state in job_states for name in state.relationship_types}
    for name in type_names:
        if is_reserved_name(name) or name in predicted_types:
            raise InputError(f"The type {name!r} is reserved for predictions. Choose another.")


def _load_labeled_or_isolated_nodes(
    database: Database, snapshot: GraphSnapshot, label: str, key_property: str
) -> None:
    """Load the nodes that `load_edges` would omit, or create without their labels."""
    nodes = snapshot.nodes
    is_labeled = np.array([bool(labels) for labels in nodes.label_sets])[nodes.label_set_ids]
    is_isolated = np.ones(len(nodes), bool)
    is_isolated[snapshot.edges.source] = False
    is_isolated[snapshot.edges.target] = False
    rows = np.flatnonzero(is_labeled | is_isolated)
    if not len(rows):
        return
    label_lists = [nodes.label_sets[label_set_id] for label_set_id in nodes.label_set_ids[rows]]
    created_count = load_nodes(database, nodes.keys[rows], label_lists, label, key_property)
    if is_labeled.any() and (existing_count := len(rows) - created_count):
        log.warning("Listed nodes that exist already, and keep their labels: %d", existing_count)


def _build_edge_frame(edges: EdgeTable, keys: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame({"source": keys[edges.source], "target": keys[edges.target]})
    return frame if edges.weight is None else frame.assign(weight=edges.weight)
