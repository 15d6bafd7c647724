"""Read relationships by their source nodes, in batches that the server collects into lists."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tdne_ops.batching import split_batches, split_by_weight
from tdne_ops.errors import InputError
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import Database, Row
from tdne_ops.neo4j.names import REJECTED_TYPE, build_name_filter, quote_name
from tdne_ops.neo4j.read.edge_batch import EdgeBatch
from tdne_ops.neo4j.read.edge_values import (
    build_timestamp_expression,
    build_weight_expression,
    convert_timestamps,
    convert_weights,
)
from tdne_ops.neo4j.scan import scan_nodes
from tdne_ops.progress import track_progress

BATCH_SIZE = 300_000  # relationships, which take some tens of megabytes of the server's heap
BATCH_HEADROOM = 3  # at the average degree, a batch of source nodes fills a third of BATCH_SIZE
# An edge is sent as one integer, which halves the transfer: the target's id in the low bits, and
# the source's index within its batch in the high bits.
NODE_ID_BITS = 48  # enough for the node ids of every store format
MAX_SOURCES_PER_BATCH = 2 ** (63 - NODE_ID_BITS)


@dataclass
class EdgeReader:
    """Reads the outgoing relationships of given nodes. An instance serves one read.

    Parameters
    ----------
    database : Database
    relationship_types : list of str
    weight_property : str, optional
        A relationship without this property has weight 1.
    time_property : str, optional
        A relationship without this property has the timestamp NaN.
    """

    database: Database
    relationship_types: list[str]
    weight_property: str | None = None
    time_property: str | None = None
    _has_seen_weight: bool = field(default=False, init=False)
    _needs_relationship_ids: bool = field(default=False, init=False)

    def read(self, node_ids: np.ndarray) -> Iterator[EdgeBatch]:
        """Yield the relationships that start at `node_ids`.

        Raises
        ------
        InputError
            If a weight or a timestamp is invalid, or if no relationship has `weight_property`.
        """
        type_filter = build_name_filter(self.relationship_types)
        [row] = self.database.read(f"MATCH ()-[r{type_filter}]->() RETURN count(r) AS edge_count")
        source_count = len(node_ids) * BATCH_SIZE // (BATCH_HEADROOM * row["edge_count"] + 1)
        id_batches = split_batches(node_ids, min(max(source_count, 1), MAX_SOURCES_PER_BATCH))
        results = map_batches(self._read_sources, id_batches)
        for edge_batches in track_progress("read the relationships", results, len(id_batches)):
            yield from edge_batches
        if self.weight_property and not self._has_seen_weight:
            raise InputError(
                f"None of the relationships read has {self.weight_property!r}. Choose another "
                "relationship_weight_property."
            )

    def _read_sources(self, source_ids: np.ndarray) -> list[EdgeBatch]:
        """Read the edges of `source_ids` in queries of about `BATCH_SIZE` edges at most."""
        edge_batches = self._collect_edges(source_ids, limit=BATCH_SIZE)
        if edge_batches is not None:
            return edge_batches
        # Degrees are slow to count, so they are fetched only for a batch that overflows.
        type_filter = build_name_filter(self.relationship_types)
        query = f"""
            UNWIND $source_ids AS source_id OPTIONAL MATCH (n) WHERE id(n) = source_id
            RETURN collect(COUNT {{ (n)-[{type_filter}]->() }}) AS degrees"""
        degrees = np.array(self.database.read(query, source_ids=source_ids.tolist())[0]["degrees"])
        edge_batches = []
        for span in split_by_weight(degrees, BATCH_SIZE):
            partition_count = -(-degrees[span].sum() // BATCH_SIZE)  # above 1 only for one hub
            for partition in range(partition_count):
                condition = f"AND id(r) % {partition_count} = {partition}"
                edge_batches += self._collect_edges(source_ids[span], condition) or []
        return edge_batches

    def _collect_edges(
        self, source_ids: np.ndarray, condition: str = "", limit: int | None = None
    ) -> list[EdgeBatch] | None:
        """Return the edges of one query, or None if their number reached `limit`."""
        has_ids = self._needs_relationship_ids  # another thread may change it
        query = self._build_query(condition, limit, has_ids)
        rows = self.database.read(query, source_ids=source_ids.tolist())
        if any(row.get("weight_count") for row in rows):
            self._has_seen_weight = True
        if sum(len(row["endpoints"]) for row in rows) == limit:
            return None
        if not rows:
            return []

        rows.sort(key=lambda row: row.get("type_name", ""))
        endpoints = _concatenate_integers(rows, "endpoints")
        selected_rows: np.ndarray | slice = slice(None)
        if has_ids:
            # This also sorts parallel edges, so that their weights are summed in a fixed order.
            relationship_ids = _concatenate_integers(rows, "relationship_ids")
            selected_rows = np.unique(relationship_ids, return_index=True)[1]
        elif not np.diff(np.sort(endpoints)).all():
            # These are parallel relationships, or one that a concurrent write made the server
            # return twice. Only their ids can tell.
            self._needs_relationship_ids = True
            return self._collect_edges(source_ids, condition, limit)
        return [self._decode_rows(rows, source_ids, endpoints, selected_rows)]

    def _build_query(self, condition: str, limit: int | None, has_ids: bool) -> str:
        """Return a query with one row of parallel lists for each relationship type."""
        columns = ["collect(source_bits + id(target)) AS endpoints"]
        if len(self.relationship_types) > 1:  # as a grouping key, a type is sent once per batch
            columns.append("type(r) AS type_name")
        if self.weight_property:
            weight = f"r.{quote_name(self.weight_property)}"
            columns.append(f"collect({build_weight_expression(weight)}) AS weights")
            columns.append(f"count({weight}) AS weight_count")
        if self.time_property:
            timestamp = build_timestamp_expression(f"r.{quote_name(self.time_property)}")
            columns.append(f"collect({timestamp}) AS timestamps")
        if has_ids:
            columns.append("collect(id(r)) AS relationship_ids")
        return f"""
            UNWIND range(0, size($source_ids) - 1) AS i
            WITH $source_ids[i] AS source_id, i * {2**NODE_ID_BITS} AS source_bits
            MATCH (source)-[r{build_name_filter(self.relationship_types)}]->(target)
            WHERE id(source) = source_id {condition}
            {f"WITH source_bits, r, target LIMIT {limit}" if limit else ""}
            RETURN {", ".join(columns)}"""

    def _decode_rows(
        self,
        rows: list[Row],
        source_ids: np.ndarray,
        endpoints: np.ndarray,
        selected_rows: np.ndarray | slice,
    ) -> EdgeBatch:
        """Convert the rows of `_build_query`, and keep the edges at `selected_rows`."""
        endpoints = endpoints[selected_rows]
        weights = timestamps = type_ids = None
        if self.weight_property:
            origin = f"The property {self.weight_property!r} of a relationship"
            parts = [convert_weights(row["weights"], origin) for row in rows]
            weights = np.concatenate(parts)[selected_rows]
        if self.time_property:
            origin = f"The property {self.time_property!r} of a relationship"
            parts = [convert_timestamps(row["timestamps"], origin) for row in rows]
            timestamps = np.concatenate(parts)[selected_rows]
        if len(rows) > 1:
            edge_counts = [len(row["endpoints"]) for row in rows]
            type_ids = np.repeat(np.arange(len(rows), dtype=np.int32), edge_counts)[selected_rows]
        return EdgeBatch(
            source_ids=source_ids.take(endpoints >> NODE_ID_BITS),
            target_ids=endpoints & (2**NODE_ID_BITS - 1),
            weights=weights,
            timestamps=timestamps,
            type_names=[row.get("type_name", self.relationship_types[0]) for row in rows],
            type_ids=type_ids,
        )


def read_rejected_edges(database: Database) -> Iterator[EdgeBatch]:
    """Yield the pairs of nodes whose predicted link a user has rejected."""
    count_query = f"MATCH ()-[r:{REJECTED_TYPE}]->() RETURN count(r) AS edge_count"
    if not database.read(count_query)[0]["edge_count"]:
        return
    return_clause = f"""
        MATCH (n)-[:{REJECTED_TYPE}]->(target)
        RETURN collect(id(n)) AS source_ids, collect(id(target)) AS target_ids"""
    condition = f"EXISTS {{ (n)-[:{REJECTED_TYPE}]->() }}"
    for row in scan_nodes(database, return_clause, condition=condition):
        yield EdgeBatch(
            np.array(row["source_ids"], np.int64), np.array(row["target_ids"], np.int64)
        )


def _concatenate_integers(rows: list[Row], column: str) -> np.ndarray:
    return np.concatenate([np.fromiter(row[column], np.int64, len(row[column])) for row in rows])
