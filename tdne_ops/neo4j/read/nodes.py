"""Read the nodes of a projection, name them, and validate their keys."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdne_ops.errors import InputError
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import build_name_filter
from tdne_ops.neo4j.nodes import KEY_SEPARATOR, LABEL_SEPARATOR, NodeReferences
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.neo4j.scan import scan_nodes
from tdne_ops.storage import schemas

SCHEMA = pa.schema(
    [
        (schemas.ID_COLUMN, pa.int64()),
        (schemas.ELEMENT_ID_COLUMN, pa.large_string()),
        (schemas.KEY_COLUMN, pa.large_string()),  # "" if the node has no key
        # Without a key: one of the node's relationships, and its other endpoint. Otherwise -1.
        (schemas.IDENTITY_RELATIONSHIP_ID_COLUMN, pa.int64()),
        (schemas.IDENTITY_NEIGHBOR_ID_COLUMN, pa.int64()),
        (schemas.LABEL_SET_ID_COLUMN, pa.int32()),
    ]
)
ID_NAME_LENGTH = 12  # the digits to which an id is padded, so that names sort numerically
MAX_REPORTED_LABELS = 5


def read_nodes(database: Database, projection: GraphProjection) -> NodeReferences:
    """Read all nodes with the projection's labels, including isolated ones, in no fixed order."""
    type_filter = build_name_filter(projection.relationship_types)
    return_clause = f"""
        WITH n, coalesce({projection.build_key_expression("n")}, '') AS key
        WITH n, key, CASE WHEN key = '' THEN
            (COLLECT {{
                MATCH (n)-[r{type_filter}]-(neighbor) RETURN [id(r), id(neighbor)] LIMIT 1
            }} + [[-1, -1]])[0]
        END AS identity
        RETURN labels(n) AS labels, identity IS NULL AS has_key,
               collect(id(n)) AS ids, collect(elementId(n)) AS element_ids, collect(key) AS keys,
               collect(identity[0]) AS relationship_ids, collect(identity[1]) AS neighbor_ids"""
    label_set_ids: dict[tuple[str, ...], int] = {}
    batches = []
    label_filter = build_name_filter(projection.labels)
    for row in scan_nodes(database, return_clause, label_filter=label_filter):
        node_count = len(row["ids"])
        label_set_id = label_set_ids.setdefault(tuple(sorted(row["labels"])), len(label_set_ids))
        no_ids = np.full(node_count, -1)
        columns = {
            schemas.ID_COLUMN: row["ids"],
            schemas.ELEMENT_ID_COLUMN: row["element_ids"],
            schemas.KEY_COLUMN: row["keys"],
            schemas.IDENTITY_RELATIONSHIP_ID_COLUMN: (
                no_ids if row["has_key"] else row["relationship_ids"]
            ),
            schemas.IDENTITY_NEIGHBOR_ID_COLUMN: no_ids if row["has_key"] else row["neighbor_ids"],
            schemas.LABEL_SET_ID_COLUMN: np.full(node_count, label_set_id, np.int32),
        }
        batches.append(pa.record_batch(columns, SCHEMA))
    table = pa.Table.from_batches(batches, SCHEMA).combine_chunks()
    return NodeReferences(table, [list(labels) for labels in label_set_ids], projection)


def sort_by_name(nodes: NodeReferences) -> NodeReferences:
    """Add the name column and sort by it. A node's name is its qualified key, or else its id."""
    names = nodes.build_qualified_keys()
    if nodes.projection.id_property:
        # Omit the labels where the key is unique, so that adding a label does not change the name.
        keys = nodes.get_keys_or_null()
        key_counts = pc.value_counts(keys)
        is_duplicate = pc.greater(key_counts.field("counts"), 1)
        duplicate_keys = key_counts.field("values").filter(is_duplicate)
        names = pc.if_else(pc.is_in(keys, duplicate_keys), names, keys)
    ids_as_text = nodes.table[schemas.ID_COLUMN].cast(pa.large_string())
    names = pc.coalesce(names, pc.utf8_lpad(ids_as_text, ID_NAME_LENGTH, "0"))
    table = nodes.table.append_column(schemas.NAME_COLUMN, names).sort_by(schemas.NAME_COLUMN)
    return replace(nodes, table=table.combine_chunks())


def check_keys(nodes: NodeReferences) -> None:
    """Raise `InputError` for a missing or duplicate key. `nodes` must be sorted by name."""
    if id_property := nodes.projection.id_property:
        keyless_table = nodes.table.filter(pc.equal(nodes.table[schemas.KEY_COLUMN], ""))
        if len(keyless_table):
            labels = sorted(replace(nodes, table=keyless_table).list_labels())
            raise InputError(
                f"{len(keyless_table):,} of the nodes have no text or number in {id_property!r}, "
                f"such as {keyless_table[schemas.ELEMENT_ID_COLUMN][0]}; their labels are "
                f"{labels[:MAX_REPORTED_LABELS]}. Set the property, or remove node_id_property, "
                "so that each label's uniqueness constraint gives its key."
            )
    names = nodes.table[schemas.NAME_COLUMN]
    duplicate_names = names[1:].filter(pc.equal(names[1:], names[:-1]))
    if len(duplicate_names):
        prefix, _, key = duplicate_names[0].as_py().partition(KEY_SEPARATOR)
        raise InputError(
            f"Several nodes with the labels {prefix.split(LABEL_SEPARATOR)} have the key {key!r}. "
            "Make the keys unique, or choose another node_id_property."
        )
