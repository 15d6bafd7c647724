"""Read the vectors that are stored on nodes."""

from typing import NamedTuple

import numpy as np

from tdne_ops.batching import split_batches
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import Database, Transaction, run_query
from tdne_ops.neo4j.names import quote_name
from tdne_ops.neo4j.nodes import MATCH_NODES, NodeReferences

BATCH_SIZE = 2000  # nodes
MAX_SAMPLE_SIZE = 20_000  # more than enough to determine the rotation of an alignment


class VectorSample(NamedTuple):
    """Some nodes' stored vectors."""

    row_indexes: np.ndarray
    vectors: np.ndarray  # float32, one row for each of `row_indexes`


def read_vectors(
    tx: Transaction, element_ids: list[str], property_name: str, dimension: int
) -> np.ndarray:
    """Return a float32 row for each node. It is NaN unless the value is a vector of `dimension`."""
    value = f"n.{quote_name(property_name)}"
    query = f"""{MATCH_NODES} AND {value} IS NOT NULL
        RETURN collect(i) AS indexes, collect({value}) AS vectors"""
    [row] = run_query(tx, query, element_ids=element_ids)
    vectors = np.full((len(element_ids), dimension), np.nan, np.float32)
    for index, vector in zip(row["indexes"], row["vectors"], strict=True):
        if isinstance(vector, list) and len(vector) == dimension and isinstance(vector[0], float):
            vectors[index] = vector
    return vectors


def sample_vectors(
    database: Database, nodes: NodeReferences, property_name: str, dimension: int
) -> VectorSample:
    """Read evenly spaced rows of `nodes`, and return those with a finite vector of `dimension`."""

    def read_batch(rows: np.ndarray) -> np.ndarray:
        element_ids = nodes.get_element_ids(rows)
        return database.execute_transaction(
            lambda tx: read_vectors(tx, element_ids, property_name, dimension), write=False
        )

    sample_rows = np.arange(0, len(nodes), len(nodes) // MAX_SAMPLE_SIZE + 1)
    vectors = np.concatenate(list(map_batches(read_batch, split_batches(sample_rows, BATCH_SIZE))))
    is_valid = np.isfinite(vectors).all(axis=1)
    return VectorSample(sample_rows[is_valid], vectors[is_valid])
