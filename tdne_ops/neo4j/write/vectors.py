"""Write the vectors that differ from the stored ones, and remove obsolete vectors."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdne_ops.batching import split_batches
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import Database, Transaction, run_query
from tdne_ops.neo4j.markers import (
    build_checksum_expression,
    build_managed_predicate,
    build_written_predicate,
    get_marker_property,
)
from tdne_ops.neo4j.markers_format_1 import build_format_1_predicate, build_migration_query
from tdne_ops.neo4j.names import quote_name
from tdne_ops.neo4j.nodes import MATCH_NODES, NodeReferences
from tdne_ops.neo4j.scan import scan_nodes
from tdne_ops.neo4j.write.executor import WRITER_THREAD_COUNT, WriteExecutor
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.neo4j.write.vector_comparison import VectorSpec, find_outdated_vectors
from tdne_ops.progress import track_progress
from tdne_ops.storage.metadata import WriteCounts

BATCH_SIZE = 2000  # nodes


class VectorPart(NamedTuple):
    """The vectors of consecutive nodes, as matrices with one row for each node."""

    role_vectors: np.ndarray
    feature_vectors: np.ndarray


class PropertyWriteResult(NamedTuple):
    """The outcome of writing one vector property."""

    written_count: int
    unchanged_count: int
    skipped_rows: np.ndarray  # the nodes that failed verification


def write_vectors(
    executor: WriteExecutor,
    nodes: NodeReferences,
    parts: Iterable[VectorPart],
    role_spec: VectorSpec,
    feature_spec: VectorSpec,
    existing_properties: Collection[str],
) -> WriteCounts:
    """Write both vectors of each node, unless the stored one is within the tolerance.

    Parameters
    ----------
    executor : WriteExecutor
    nodes : NodeReferences
    parts : iterable of VectorPart
        The vectors, in the order of `nodes`.
    role_spec, feature_spec : VectorSpec
    existing_properties : collection of str
        The properties that the job has written before. Any other needs no comparison.
    """
    counts = WriteCounts()
    offset = 0
    for part in track_progress("write the vectors", parts, len(nodes), get_size=_count_rows):
        part_nodes = replace(nodes, table=nodes.table.slice(offset, _count_rows(part)))
        roles = write_vector_property(
            executor, part_nodes, role_spec, part.role_vectors, existing_properties
        )
        features = write_vector_property(
            executor, part_nodes, feature_spec, part.feature_vectors, existing_properties
        )
        counts += WriteCounts(
            embedding_written=roles.written_count,
            embedding_unchanged=roles.unchanged_count,
            features_written=features.written_count,
            features_unchanged=features.unchanged_count,
            nodes_skipped=len(np.union1d(roles.skipped_rows, features.skipped_rows)),
        )
        offset += len(part_nodes)
    return counts


def write_vector_property(
    executor: WriteExecutor,
    nodes: NodeReferences,
    spec: VectorSpec,
    vectors: np.ndarray,
    existing_properties: Collection[str],
) -> PropertyWriteResult:
    """Write one property from `vectors`, which has a row for each node. See `write_vectors`."""
    vectors = vectors.astype(np.float32, copy=False)
    # All are compared first, so that the write batches are full: each commit updates the indexes.
    if spec.property_name in existing_properties:
        outdated_rows = _find_outdated_rows(executor.database, nodes, spec, vectors)
        executor.renew_lease()
    else:
        outdated_rows = np.arange(len(vectors))
    update_clause = _build_update_clause(spec.property_name)

    def write_batch(tx: Transaction, rows: np.ndarray) -> np.ndarray:
        if executor.mode is WriteMode.DRY_RUN:
            return nodes.verify_nodes(tx, rows)
        return nodes.verify_nodes(
            tx,
            rows,
            update_clause,
            property_name=spec.property_name,
            dimension=vectors.shape[1],
            values=vectors[rows].ravel().tolist(),  # one flat list is faster to build and to send
        )

    masks = executor.execute_batches(write_batch, split_batches(outdated_rows, BATCH_SIZE))
    is_written = np.concatenate([np.empty(0, bool), *masks])
    return PropertyWriteResult(
        written_count=int(is_written.sum()),
        unchanged_count=len(vectors) - len(outdated_rows),
        skipped_rows=outdated_rows[~is_written],
    )


def remove_vectors(
    executor: WriteExecutor, property_name: str, retained_ids: pa.ChunkedArray | None = None
) -> WriteCounts:
    """Remove a vector property and its marker, except from the element ids in `retained_ids`.

    A value that a user has written over a vector is kept.
    """
    element_ids = _find_element_ids(executor.database, build_written_predicate(property_name))
    if retained_ids is not None:
        is_retained = pc.is_in(element_ids, retained_ids.combine_chunks())
        element_ids = element_ids.filter(pc.invert(is_retained))
    remove_clause = f"""
        FOREACH (_ IN CASE WHEN is_managed THEN [1] END | REMOVE n.{quote_name(property_name)})"""
    if marker_property := get_marker_property(property_name):
        remove_clause += f" REMOVE n.{quote_name(marker_property)}"
    query = f"""{MATCH_NODES}
        WITH n, {build_managed_predicate(property_name)} AS is_managed
        {remove_clause if executor.mode is WriteMode.APPLY else ""}
        RETURN count(CASE WHEN is_managed THEN 1 END) AS removed_count"""

    def remove_batch(tx: Transaction, batch: pa.ChunkedArray) -> int:
        return int(run_query(tx, query, element_ids=batch.to_pylist())[0]["removed_count"])

    removed_counts = executor.execute_batches(remove_batch, split_batches(element_ids, BATCH_SIZE))
    return WriteCounts(vectors_removed=sum(removed_counts))


def migrate_markers(executor: WriteExecutor, property_name: str) -> None:
    """Replace the format 1 markers of a vector property with checksums."""
    marker_property = get_marker_property(property_name)
    if marker_property is None or executor.mode is WriteMode.DRY_RUN:
        return
    element_ids = _find_element_ids(executor.database, build_format_1_predicate(marker_property))
    checksum = build_checksum_expression(f"n.{quote_name(property_name)}")
    query = build_migration_query(marker_property, build_managed_predicate(property_name), checksum)

    def migrate_batch(tx: Transaction, batch: pa.ChunkedArray) -> None:
        run_query(tx, query, element_ids=batch.to_pylist())

    list(executor.execute_batches(migrate_batch, split_batches(element_ids, BATCH_SIZE)))


def _count_rows(part: VectorPart) -> int:
    return len(part.role_vectors)


def _find_outdated_rows(
    database: Database, nodes: NodeReferences, spec: VectorSpec, vectors: np.ndarray
) -> np.ndarray:
    def compare_batch(rows: np.ndarray) -> np.ndarray:
        element_ids = nodes.get_element_ids(rows)
        return rows[find_outdated_vectors(database, spec, element_ids, vectors[rows])]

    batches = split_batches(np.arange(len(vectors)), BATCH_SIZE)
    return np.concatenate(list(map_batches(compare_batch, batches, WRITER_THREAD_COUNT)))


def _build_update_clause(property_name: str) -> str:
    """Return the clause for `verify_nodes` that stores vector `i` of `$values` on the node `n`."""
    vector = "$values[i * $dimension..(i + 1) * $dimension]"
    marker_property = get_marker_property(property_name)
    if marker_property is None:
        return f"CALL db.create.setNodeVectorProperty(n, $property_name, {vector})"
    # A user may have written a value since the ownership check.
    return f"""
        WITH n, i
        WHERE n.{quote_name(property_name)} IS NULL OR {build_managed_predicate(property_name)}
        WITH n, i, {vector} AS vector
        CALL db.create.setNodeVectorProperty(n, $property_name, vector)
        SET n.{quote_name(marker_property)} = {build_checksum_expression("vector")}"""


def _find_element_ids(database: Database, condition: str) -> pa.ChunkedArray:
    rows = scan_nodes(database, "RETURN collect(elementId(n)) AS element_ids", condition=condition)
    return pa.chunked_array([row["element_ids"] for row in rows], pa.string())
