"""Build a `GraphSnapshot` from an edge list and an optional node list."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tdne_ops.errors import InputError
from tdne_ops.graph.labels import attach_nodes
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.io.edges import read_edge_list
from tdne_ops.io.nodes import read_node_list
from tdne_ops.io.options import STANDARD_STREAM, ReadOptions
from tdne_ops.progress import start_step

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FileGraph:
    """A graph as its files state it, before an orientation is applied.

    Attributes
    ----------
    snapshot : GraphSnapshot
        One directed edge per row of the edge list.
    is_undirected : ndarray of bool, or None
        Whether Gephi's `Type` column marks each row as undirected. None without that column.
    """

    snapshot: GraphSnapshot
    is_undirected: np.ndarray | None

    def apply_orientation(self, orientation: str | None) -> GraphSnapshot:
        """Return the oriented graph. See `read_snapshot` for `orientation`."""
        edges = self.snapshot.edges
        if orientation == "reverse":
            return replace(self.snapshot, edges=edges.reverse())
        if orientation == "undirected":
            return replace(self.snapshot, directed=False)
        if orientation == "natural" or self.is_undirected is None:
            return self.snapshot
        if self.is_undirected.all():
            return replace(self.snapshot, directed=False)
        return replace(self.snapshot, edges=_append_mirrored_edges(edges, self.is_undirected))


def read_snapshot(
    path: str | Path,
    options: ReadOptions,
    *,
    orientation: str | None = None,
    nodes_path: str | Path | None = None,
    time_column: str | None = None,
) -> GraphSnapshot:
    """Read a graph from files.

    Parameters
    ----------
    path : str or Path
        The edge list: delimited text or Parquet, optionally gzip-compressed. `-` is standard
        input. Besides endpoints and weights, it may have the columns `relationship_type` (or
        `type`) and `timestamp`.
    options : ReadOptions
        Overrides for what would be detected.
    orientation : {"natural", "reverse", "undirected"}, optional
        How to read all rows. By default they are directed, unless Gephi's `Type` column says
        otherwise. If it has both values, each undirected row becomes two directed edges.
    nodes_path : str or Path, optional
        A node list with the column `node`, and optionally `label`.
    time_column : str, optional
        The name or 1-based number of a column that has a valid time in every row. By default
        the column `timestamp` is read, and is skipped with a warning if it is invalid.

    Returns
    -------
    GraphSnapshot
        The keys are text, and sorted. The edges are in the file's order.

    Raises
    ------
    InputError
        If a file is unreadable, invalid or ambiguous.
    """
    file_graph = read_file_graph(path, options, nodes_path=nodes_path, time_column=time_column)
    return file_graph.apply_orientation(orientation)


def read_file_graph(
    path: str | Path,
    options: ReadOptions,
    *,
    nodes_path: str | Path | None = None,
    time_column: str | None = None,
) -> FileGraph:
    """Read a graph like `read_snapshot`, for a caller that also needs the file's own rows."""
    if path == nodes_path == STANDARD_STREAM:
        raise InputError("The edges and --nodes cannot both be standard input. Give one as a file.")
    start_step("read")
    edge_list = read_edge_list(path, options, time_column)
    snapshot = GraphSnapshot(NodeTable.from_keys(edge_list.keys), edge_list.edges, directed=True)
    if nodes_path is not None:
        try:
            snapshot = attach_nodes(snapshot, read_node_list(nodes_path, options))
        except InputError as error:
            raise InputError(f"--nodes {nodes_path}: {error}") from None
        # A footer or a mistyped key in the node list is an isolated node too, so state the count.
        if isolated_count := len(snapshot.nodes) - len(edge_list.keys):
            log.info("Nodes of %s that have no edge: %d", nodes_path, isolated_count)
    return FileGraph(snapshot, edge_list.is_undirected)


def _append_mirrored_edges(edges: EdgeTable, is_undirected: np.ndarray) -> EdgeTable:
    """Append the reverse of each undirected edge that is not a self-loop."""
    mirrored_rows = np.flatnonzero(is_undirected & (edges.source != edges.target))
    if not len(mirrored_rows):
        return edges
    return replace(
        edges.take(np.r_[np.arange(len(edges)), mirrored_rows]),
        source=np.r_[edges.source, edges.target[mirrored_rows]],
        target=np.r_[edges.target, edges.source[mirrored_rows]],
    )
