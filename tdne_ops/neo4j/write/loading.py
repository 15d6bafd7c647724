"""Load nodes and edges from tables. A load changes nothing that exists, so it is idempotent."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tdne_ops.batching import split_batches
from tdne_ops.errors import InputError
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import quote_name
from tdne_ops.progress import track_progress
from tdne_ops.storage.schemas import JOB_LABEL

BATCH_SIZE = 10_000  # nodes or relationships
THREAD_COUNT = 1  # parallel writes of relationships deadlock on their endpoints


def load_nodes(
    database: Database,
    keys: pd.Index,
    label_lists: Sequence[Sequence[str]],
    label: str = "Node",
    key_property: str = "id",
) -> int:
    """Create the nodes that are missing. Call this before `load_edges`.

    Parameters
    ----------
    database : Database
    keys : pandas.Index
        The unique keys of the nodes: all text or all numbers.
    label_lists : sequence of sequence of str
        The additional labels of each node. An existing node's labels are not changed.
    label : str
        The label of all nodes. It gets a uniqueness constraint on `key_property`.
    key_property : str

    Returns
    -------
    int
        The number of nodes that were created.

    Raises
    ------
    InputError
        If a label is invalid or reserved, or if the existing keys have another type.
    """
    rows_by_labels = defaultdict(list)
    for row, label_list in enumerate(label_lists):
        rows_by_labels[frozenset(label_list)].append(row)
    # All labels are validated before the first write.
    label_expressions = {labels: _quote_labels(sorted(labels)) for labels in rows_by_labels}
    if len(keys) == 0:
        return 0
    _prepare_label(database, label, key_property, keys)

    node_pattern = f"{_quote_labels([label])} {{{quote_name(key_property)}: key}}"
    created_count = 0
    for labels, rows in rows_by_labels.items():
        # MERGE, and not CREATE, because another load may create the node after the first check.
        query = f"""
            UNWIND $keys AS key
            WITH key WHERE NOT EXISTS {{ ({node_pattern}) }}
            MERGE (n{node_pattern})
            {f"ON CREATE SET n{label_expressions[labels]}" if labels else ""}
            RETURN count(n) AS created_count"""
        created_count += _create_nodes(database, query, keys[rows])
    return created_count


def load_edges(
    database: Database,
    edges: pd.DataFrame,
    label: str = "Node",
    relationship_type: str = "LINK",
    key_property: str = "id",
) -> int:
    """Create the nodes and relationships that are missing.

    Parameters
    ----------
    database : Database
    edges : pandas.DataFrame
        The columns source and target with node keys, and optionally weight. Rows with the same
        endpoints become one relationship with the sum of their weights.
    label : str
        The label of all nodes. It gets a uniqueness constraint on `key_property`.
    relationship_type, key_property : str

    Returns
    -------
    int
        The number of relationships that were created.

    Raises
    ------
    InputError
        If a name is invalid or reserved, or if the existing keys have another type.
    """
    endpoint_rows, keys = pd.factorize(pd.concat([edges["source"], edges["target"]]))
    quoted_type = quote_name(relationship_type)
    quoted_key = quote_name(key_property)
    _prepare_label(database, label, key_property, keys)
    node_query = f"""
        UNWIND $keys AS key MERGE (n{_quote_labels([label])} {{{quoted_key}: key}})
        RETURN collect(id(n)) AS node_ids"""
    # The id locates a node quickly, and the key verifies it.
    edge_query = f"""
        UNWIND range(0, size($source_ids) - 1) AS i
        MATCH (source) WHERE id(source) = $source_ids[i] AND source.{quoted_key} = $source_keys[i]
        MATCH (target) WHERE id(target) = $target_ids[i] AND target.{quoted_key} = $target_keys[i]
          AND NOT (source)-[:{quoted_type}]->(target)
        CREATE (source)-[:{quoted_type} {{weight: $weights[i]}}]->(target)
        RETURN count(*) AS created_count"""

    def merge_nodes(batch: pd.Index) -> list[int]:
        [row] = database.write_with_lock_timeout(node_query, keys=batch.tolist())
        return list(row["node_ids"])

    id_batches = map_batches(merge_nodes, split_batches(keys, BATCH_SIZE), THREAD_COUNT)
    node_ids = np.concatenate(list(id_batches))

    def create_edges(batch: pd.DataFrame) -> int:
        [row] = database.write_with_lock_timeout(
            edge_query,
            source_ids=node_ids[batch["source"]].tolist(),
            source_keys=keys[batch["source"]].tolist(),
            target_ids=node_ids[batch["target"]].tolist(),
            target_keys=keys[batch["target"]].tolist(),
            weights=batch["weight"].tolist() if "weight" in batch else [],  # null sets no property
        )
        return int(row["created_count"])

    source_rows, target_rows = endpoint_rows.reshape(2, -1)
    weights = edges["weight"].to_numpy() if "weight" in edges else None
    batches = split_batches(_sum_parallel_edges(source_rows, target_rows, weights), BATCH_SIZE)
    created_counts = map_batches(create_edges, batches, THREAD_COUNT)
    return sum(track_progress("load", created_counts, len(batches)))


def _quote_labels(labels: Sequence[str]) -> str:
    """Return the expression ``:A:B`` for labels that a load may write."""
    if JOB_LABEL in labels:
        raise InputError(f"The label {JOB_LABEL!r} is reserved for job states. Choose another.")
    return "".join(f":{quote_name(label)}" for label in labels)


def _prepare_label(database: Database, label: str, key_property: str, keys: pd.Index) -> None:
    """Check that the existing keys have the type of `keys`, and create the constraint."""
    pattern = f"(n{_quote_labels([label])})"
    key = f"n.{quote_name(key_property)}"
    # `IS :: STRING` is true for null, so a node without a key matches neither condition.
    has_other_type = (
        f"NOT {key} IS :: STRING" if isinstance(keys[0], str) else f"{key} IS :: STRING NOT NULL"
    )
    if database.exists(pattern, has_other_type):
        raise InputError(
            f"Nodes with the label {label!r} have keys of another type in {key_property!r}, so "
            "the load would duplicate them. Choose another --label or --key."
        )
    # No lock timeout: the transaction builds an index and validates all nodes with the label. On
    # a large label that takes longer than the timeout, and every retry would start again.
    database.write(f"CREATE CONSTRAINT IF NOT EXISTS FOR {pattern} REQUIRE {key} IS UNIQUE")


def _create_nodes(database: Database, query: str, keys: pd.Index) -> int:
    def create_batch(batch: pd.Index) -> int:
        [row] = database.write_with_lock_timeout(query, keys=batch.tolist())
        return int(row["created_count"])

    return sum(map_batches(create_batch, split_batches(keys, BATCH_SIZE), THREAD_COUNT))


def _sum_parallel_edges(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
) -> pd.DataFrame:
    """Return one row for each pair. Without `weights`, only parallel edges add a weight column."""
    edges = pd.DataFrame(
        {"source": sources, "target": targets, "weight": 1 if weights is None else weights}
    )
    pairs = edges.groupby(["source", "target"], as_index=False, sort=False).sum()
    if weights is None and len(pairs) == len(edges):
        return pairs.drop(columns="weight")
    pairs["weight"] = np.nan_to_num(pairs["weight"].to_numpy())  # a sum that overflows saturates
    return pairs
