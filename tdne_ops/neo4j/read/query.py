"""Read edges from a user's own Cypher query."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import numpy as np

from tdne_ops.errors import MAX_SHOWN_CHARACTERS, InputError
from tdne_ops.graph.converters import encode_types
from tdne_ops.graph.tables import UNKNOWN_TYPE
from tdne_ops.neo4j.database import Database, Transaction
from tdne_ops.neo4j.read.edge_batch import EdgeBatch
from tdne_ops.neo4j.read.edge_values import (
    build_timestamp_expression,
    build_weight_expression,
    convert_timestamps,
    convert_weights,
)
from tdne_ops.neo4j.read.query_validation import explain_query

BATCH_SIZE = 300_000  # rows
QUERY_TIMEOUT = 6 * 3600  # seconds; the query is one transaction, however large the graph
NOT_NODES_MESSAGE = (
    "The query's source and target are not nodes. Return the nodes, and not their properties."
)
ROW_ORIGIN = "A row of the query"
# What is fetched for each column that the query may return.
COLUMN_EXPRESSIONS = {
    "source": "id(source)",
    "target": "id(target)",
    "weight": build_weight_expression("weight"),
    "relationship_type": f"coalesce(relationship_type, '{UNKNOWN_TYPE}')",
    "timestamp": build_timestamp_expression("timestamp"),
}


def read_query_edges(database: Database, query: str) -> list[EdgeBatch]:
    """Run a query that has passed `check_query`. Rows with a null endpoint are skipped.

    The rows are streamed, because collecting them would hold all of them in the server's heap.

    Raises
    ------
    InputError
        If an endpoint is not a node, or if a weight, a type or a timestamp is invalid.
    """
    returned_columns = explain_query(database, query).columns
    columns = [name for name in COLUMN_EXPRESSIONS if name in returned_columns]
    expressions = ", ".join(COLUMN_EXPRESSIONS[name] for name in columns)
    wrapped_query = f"""CALL () {{\n{query.strip().rstrip(";")}\n}}
        WITH * WHERE source IS NOT NULL AND target IS NOT NULL
        RETURN CASE WHEN source IS :: NODE AND target IS :: NODE THEN [{expressions}] END"""
    try:
        explain_query(database, wrapped_query)
    except InputError as error:
        raise (InputError(NOT_NODES_MESSAGE) if "Type mismatch" in str(error) else error) from None

    def read_batches(tx: Transaction) -> list[EdgeBatch]:
        edges = (record[0] for record in tx.run(wrapped_query))
        return [_convert_batch(columns, batch) for batch in batched(edges, BATCH_SIZE)]

    return database.execute_transaction(read_batches, write=False, timeout=QUERY_TIMEOUT)


def _convert_batch(column_names: list[str], edges: Sequence[list[Any] | None]) -> EdgeBatch:
    if None in edges:
        raise InputError(NOT_NODES_MESSAGE)
    columns = dict(zip(column_names, zip(*edges, strict=True), strict=True))
    batch = EdgeBatch(np.array(columns["source"], np.int64), np.array(columns["target"], np.int64))
    if "weight" in columns:
        batch = batch._replace(weights=convert_weights(columns["weight"], ROW_ORIGIN))
    if "timestamp" in columns:
        batch = batch._replace(timestamps=convert_timestamps(columns["timestamp"], ROW_ORIGIN))
    if "relationship_type" in columns:
        _check_type_names(columns["relationship_type"])
        type_ids, type_names = encode_types(columns["relationship_type"])
        batch = batch._replace(type_ids=type_ids, type_names=type_names)
    return batch


def _check_type_names(values: Sequence[Any]) -> None:
    for value in values:
        if not isinstance(value, str):
            raise InputError(
                f"{ROW_ORIGIN} has the relationship_type {repr(value)[:MAX_SHOWN_CHARACTERS]}, "
                "which is not text. Return a name, as in type(r) AS relationship_type."
            )
