"""Read a job's graph."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from tdne_ops.config.source import SourceSettings
from tdne_ops.errors import InputError
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.neo4j.read.edge_batch import EdgeBatch, build_edge_table
from tdne_ops.neo4j.read.edges import EdgeReader, read_rejected_edges
from tdne_ops.neo4j.read.nodes import check_keys, read_nodes, sort_by_name
from tdne_ops.neo4j.read.query import read_query_edges
from tdne_ops.storage import schemas


@dataclass(frozen=True)
class ExtractedGraph:
    """A graph as it was read from Neo4j.

    Parameters
    ----------
    nodes : NodeReferences
        The nodes that have an edge.
    edges : EdgeTable
        The endpoints are rows of `nodes`. The orientation "reverse" has been applied.
    rejected : EdgeTable
        The pairs whose predicted link a user has rejected.
    """

    nodes: NodeReferences
    edges: EdgeTable
    rejected: EdgeTable


def read_graph(
    database: Database,
    source_settings: SourceSettings,
    projection: GraphProjection,
    time_property: str | None = None,
) -> ExtractedGraph:
    """Read the nodes and the edges of a projection.

    Parameters
    ----------
    database : Database
    source_settings : SourceSettings
    projection : GraphProjection
        The result of `resolve_projection` for the same settings.
    time_property : str, optional
        The relationship property to read as the timestamp. A query's timestamp column is always
        read.

    Returns
    -------
    ExtractedGraph
        Its nodes are sorted by the name column.

    Raises
    ------
    InputError
        If there is no edge, or if a key, a weight or a timestamp is invalid.
    """
    # The nodes come first, so that a node that is replaced during the read fails verification.
    nodes = read_nodes(database, projection)
    batches = _read_edges(database, source_settings, nodes, time_property)
    first_batch = list(islice(batches, 1))  # starts the threads, which read on during the sort
    nodes = sort_by_name(nodes)
    edges = build_edge_table(_get_node_ids(nodes), chain(first_batch, batches))
    if len(edges) == 0:
        raise InputError(
            "The job matches no relationships, so nothing was written. Check that the query or "
            "relationship_types match some, and that node_labels covers both of their endpoints."
        )
    if source_settings.orientation == "reverse":
        edges = edges.reverse()

    has_edge = np.zeros(len(nodes), bool)
    has_edge[edges.source] = True
    has_edge[edges.target] = True
    if not has_edge.all():
        nodes = replace(nodes, table=nodes.table.filter(has_edge))
        edges = edges.renumber(has_edge.cumsum(dtype=np.int32) - 1)
    check_keys(nodes)
    rejected = build_edge_table(_get_node_ids(nodes), read_rejected_edges(database))
    return ExtractedGraph(nodes, edges, rejected)


def _read_edges(
    database: Database, source: SourceSettings, nodes: NodeReferences, time_property: str | None
) -> Iterator[EdgeBatch]:
    if source.query is not None:
        return iter(read_query_edges(database, source.query))
    types = nodes.projection.relationship_types
    reader = EdgeReader(database, types, source.relationship_weight_property, time_property)
    return reader.read(_get_node_ids(nodes))


def _get_node_ids(nodes: NodeReferences) -> np.ndarray:
    return nodes.table[schemas.ID_COLUMN].to_numpy()
