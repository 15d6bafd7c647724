"""Carry each node's identity over from the previous run, so that its vectors stay aligned.

A node's seed identifies it in all stages and determines its random draws. It starts as the hash of
the node's name, and is inherited for as long as the node's key or element id identifies it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from tdne_ops.graph.keys import hash_keys
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.sparse import contains_entries
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.neo4j import identity
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.read.snapshot import ExtractedGraph
from tdne_ops.pipeline.run_nodes import load_node_references, load_relocated_nodes
from tdne_ops.storage.run import Run
from tdne_ops.storage.schemas import KEY_COLUMN, LABEL_SET_ID_COLUMN, NAME_COLUMN, SEED_COLUMN
from tdne_ops.storage.snapshot import load_edges, load_seeds

MIN_PRESERVED_FRACTION = 0.5  # of the compared edges, for a match to count as the same node


class _NodeMatching(NamedTuple):
    """A candidate matching with the previous run. Each array has an entry for each current node."""

    previous_rows: np.ndarray  # -1 for an unmatched node
    compared_counts: np.ndarray  # the node's edges whose endpoints are both matched
    preserved_counts: np.ndarray  # those of them that the previous run had too


def assign_seeds(
    database: Database, graph: ExtractedGraph, previous_run: Run | None
) -> ExtractedGraph:
    """Add the column `seed` to the nodes of `graph`.

    The nodes of `previous_run` keep their seeds and their order, and new nodes follow them.
    """
    seeds = hash_keys(pd.Index(graph.nodes.table[NAME_COLUMN].to_pandas()))
    if previous_run is None:
        return _append_seeds(graph, seeds)
    previous_seeds = load_seeds(previous_run)
    previous_rows = _match_previous_nodes(database, graph, previous_run)
    is_matched = previous_rows >= 0
    _rehash_collisions(seeds, np.flatnonzero(~is_matched), previous_seeds)
    seeds[is_matched] = previous_seeds[previous_rows[is_matched]]
    order = np.argsort(np.where(is_matched, previous_rows, len(previous_seeds)), kind="stable")
    return _reorder_nodes(_append_seeds(graph, seeds), order)


def build_seeded_snapshot(graph: ExtractedGraph, directed: bool) -> GraphSnapshot:
    """Convert the result of `assign_seeds` to a snapshot, whose node keys are the seeds."""
    table, label_sets = graph.nodes.table, graph.nodes.label_sets
    nodes = NodeTable.from_seeds(table[SEED_COLUMN], table[LABEL_SET_ID_COLUMN], label_sets)
    return GraphSnapshot(nodes, graph.edges, directed, graph.rejected)


def _append_seeds(graph: ExtractedGraph, seeds: np.ndarray) -> ExtractedGraph:
    table = graph.nodes.table.append_column(SEED_COLUMN, pa.array(seeds))
    return ExtractedGraph(replace(graph.nodes, table=table), graph.edges, graph.rejected)


def _rehash_collisions(seeds: np.ndarray, new_rows: np.ndarray, previous_seeds: pd.Index) -> None:
    """Change in place the seed of each new node whose name belonged to another node before."""
    rows = new_rows
    while len(rows := rows[previous_seeds.get_indexer(seeds[rows]) >= 0]):
        seeds[rows] = pd.util.hash_array(seeds[rows])


def _reorder_nodes(graph: ExtractedGraph, order: np.ndarray) -> ExtractedGraph:
    if (np.diff(order) == 1).all():
        return graph
    new_indexes = np.argsort(order)
    return ExtractedGraph(
        replace(graph.nodes, table=graph.nodes.table.take(order)),
        graph.edges.renumber(new_indexes),
        graph.rejected.renumber(new_indexes),
    )


def _match_previous_nodes(
    database: Database, graph: ExtractedGraph, previous_run: Run
) -> np.ndarray:
    """Return each node's row in `previous_run`, or -1.

    Keys can be renamed and element ids reused, so the edges decide wherever the two disagree.
    """
    nodes, previous_nodes = graph.nodes, load_node_references(previous_run)
    by_id = identity.match_element_ids(nodes, previous_nodes)
    by_key = identity.match_keys(nodes, previous_nodes)
    is_certain = (by_id >= 0) & (by_key == by_id)
    if is_certain.all():
        return by_id

    by_key = identity.merge_matches(by_key, identity.match_bare_keys(nodes, previous_nodes))
    if _get_key_properties(nodes) != _get_key_properties(previous_nodes):
        relocated = load_relocated_nodes(previous_run, database)  # by their previous keys
        by_key = identity.merge_matches(identity.match_element_ids(nodes, relocated), by_key)
    previous_adjacency = _build_adjacency(load_edges(previous_run), len(previous_nodes))
    rows, compared_counts, preserved_counts = _select_matching(
        graph.edges, previous_adjacency, by_key, by_id
    )

    is_preserved = preserved_counts >= MIN_PRESERVED_FRACTION * compared_counts
    is_preserved &= preserved_counts > 0
    are_keys_valid = preserved_counts.sum() >= MIN_PRESERVED_FRACTION * compared_counts.sum()
    is_key_match = (rows == by_key) & pc.not_equal(nodes.table[KEY_COLUMN], "").to_numpy()
    return np.where(is_certain | is_preserved | (is_key_match & are_keys_valid), rows, -1)


def _get_key_properties(nodes: NodeReferences) -> tuple[str | None, dict[str, str]]:
    return nodes.projection.id_property, nodes.projection.unique_keys


def _build_adjacency(edges: EdgeTable, node_count: int) -> sp.csr_array:
    entries = np.ones(len(edges), bool), (edges.source, edges.target)
    return sp.csr_array(entries, shape=(node_count, node_count))


def _select_matching(
    edges: EdgeTable, previous_adjacency: sp.csr_array, by_key: np.ndarray, by_id: np.ndarray
) -> _NodeMatching:
    """Prefer the matches by key, unless preferring those by element id preserves more edges."""
    key_first_rows = identity.merge_matches(by_key, by_id)
    id_first_rows = identity.merge_matches(by_id, by_key)
    matchings = [_score_matching(edges, previous_adjacency, key_first_rows)]
    if not np.array_equal(key_first_rows, id_first_rows):
        matchings.append(_score_matching(edges, previous_adjacency, id_first_rows))
    return max(matchings, key=lambda matching: matching.preserved_counts.sum())


def _score_matching(
    edges: EdgeTable, previous_adjacency: sp.csr_array, previous_rows: np.ndarray
) -> _NodeMatching:
    is_matched = previous_rows >= 0
    is_compared = is_matched[edges.source] & is_matched[edges.target]
    sources, targets = edges.source[is_compared], edges.target[is_compared]
    is_preserved = contains_entries(
        previous_adjacency, previous_rows[sources], previous_rows[targets]
    )
    is_missing = ~is_preserved  # the orientation may have changed, so try the reverse edges too
    is_preserved[is_missing] = contains_entries(
        previous_adjacency, previous_rows[targets[is_missing]], previous_rows[sources[is_missing]]
    )
    node_count = len(previous_rows)
    return _NodeMatching(
        previous_rows,
        compared_counts=_count_degrees(sources, targets, node_count),
        preserved_counts=_count_degrees(sources[is_preserved], targets[is_preserved], node_count),
    )


def _count_degrees(sources: np.ndarray, targets: np.ndarray, node_count: int) -> np.ndarray:
    return np.bincount(sources, minlength=node_count) + np.bincount(targets, minlength=node_count)
