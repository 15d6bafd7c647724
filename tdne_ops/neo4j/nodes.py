"""References to the nodes that a run has read, and their verification in later transactions.

Neo4j reuses a deleted node's id within a second. Each reference therefore includes the node's
labels and its key or, if it has no key, the id of one of its relationships.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdne_ops.neo4j.database import Database, Transaction, run_query
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.storage import schemas

type RowIndexes = Sequence[int] | np.ndarray

# Binds each node of the parameter `$element_ids` to `n`, and its index in that list to `i`.
MATCH_NODES = (
    "UNWIND range(0, size($element_ids) - 1) AS i MATCH (n) WHERE elementId(n) = $element_ids[i]"
)
# Binds each pair of `$source_ids` and `$target_ids` to `source` and `target`, and its index to `i`.
MATCH_NODE_PAIRS = """
    UNWIND range(0, size($source_ids) - 1) AS i
    MATCH (source) WHERE elementId(source) = $source_ids[i]
    MATCH (target) WHERE elementId(target) = $target_ids[i]"""
MAX_DISPLAY_NAME_LENGTH = 200
# A qualified key is its labels, joined by LABEL_SEPARATOR, then KEY_SEPARATOR and the key.
LABEL_SEPARATOR = "\t"
KEY_SEPARATOR = "\n"


@dataclass(frozen=True)
class NodeReferences:
    """The data that locates and verifies a run's nodes in the database.

    Parameters
    ----------
    table : pyarrow.Table
        One row for each node, with the columns of a run's node table. A missing key is "".
    label_sets : list of list of str
        The labels for each value of the label set column.
    projection : GraphProjection
        The projection that the nodes were read with.
    """

    table: pa.Table
    label_sets: list[list[str]]
    projection: GraphProjection

    def __len__(self) -> int:
        return len(self.table)

    def verify_nodes(
        self, tx: Transaction, row_indexes: RowIndexes, update_clause: str = "", **parameters: Any
    ) -> np.ndarray:
        """Check that each element id still belongs to the node that was read.

        Parameters
        ----------
        tx : Transaction
            The result is valid until this transaction ends.
        row_indexes : array of int
            The rows of `table` to verify.
        update_clause : str, optional
            Cypher that runs on each verified node `n`, whose index in `row_indexes` is `i`.
        **parameters
            The parameters of `update_clause`.

        Returns
        -------
        numpy.ndarray
            A Boolean mask: whether each node still has its labels and its key or identity
            relationship, and was not filtered out by `update_clause`.
        """
        query = f"""{MATCH_NODES}
              AND all(label IN $label_sets[$label_set_ids[i]] WHERE label IN labels(n))
              AND CASE WHEN $keys[i] <> ''
                THEN {self.projection.build_key_expression("n")} = $keys[i]
                ELSE EXISTS {{
                  MATCH (source)-[r]->(target)
                  WHERE id(r) = $relationship_ids[i] AND type(r) IN $relationship_types
                    AND [id(source), id(target)]
                        IN [[id(n), $neighbor_ids[i]], [$neighbor_ids[i], id(n)]]
                }} END
            {update_clause}
            RETURN collect(i) AS verified_indexes"""

        def get_values(column: str) -> list[Any]:
            return list(self._take_column(column, row_indexes).to_numpy().tolist())

        [row] = run_query(
            tx,
            query,
            element_ids=get_values(schemas.ELEMENT_ID_COLUMN),
            keys=get_values(schemas.KEY_COLUMN),
            relationship_ids=get_values(schemas.IDENTITY_RELATIONSHIP_ID_COLUMN),
            neighbor_ids=get_values(schemas.IDENTITY_NEIGHBOR_ID_COLUMN),
            label_set_ids=get_values(schemas.LABEL_SET_ID_COLUMN),
            label_sets=self.label_sets,
            relationship_types=self.projection.relationship_types,
            **parameters,
        )
        is_verified = np.zeros(len(row_indexes), bool)
        is_verified[row["verified_indexes"]] = True
        return is_verified

    def fetch_display_names(self, database: Database, row_indexes: list[int]) -> dict[int, str]:
        """Return the `name` or `title` of each verified node that has one, by row index."""
        query = f"""{MATCH_NODES}
            WITH i, coalesce(toStringOrNull(n.name), toStringOrNull(n.title)) AS display_name
            WHERE display_name IS NOT NULL
            RETURN i, left(display_name, {MAX_DISPLAY_NAME_LENGTH}) AS display_name"""

        def read_names(tx: Transaction) -> dict[int, str]:
            is_verified = self.verify_nodes(tx, row_indexes)
            rows = run_query(tx, query, element_ids=self.get_element_ids(row_indexes))
            return {
                row_indexes[row["i"]]: row["display_name"] for row in rows if is_verified[row["i"]]
            }

        return database.execute_transaction(read_names, write=False)

    def get_element_ids(self, row_indexes: RowIndexes) -> list[str]:
        """Return the element id of each row."""
        return list(self._take_column(schemas.ELEMENT_ID_COLUMN, row_indexes).to_numpy())

    def get_keys(self, row_indexes: RowIndexes) -> pa.Array:
        """Return the key of each row, or its element id if it has no key."""
        keys = self._take_column(schemas.KEY_COLUMN, row_indexes)
        element_ids = self._take_column(schemas.ELEMENT_ID_COLUMN, row_indexes)
        return pc.if_else(pc.equal(keys, ""), element_ids, keys).combine_chunks()

    def get_keys_or_null(self) -> pa.ChunkedArray:
        """Return the keys of all rows, with null for a missing key."""
        keys = self.table[schemas.KEY_COLUMN]
        return pc.if_else(pc.equal(keys, ""), None, keys)

    def build_qualified_keys(self) -> pa.ChunkedArray:
        """Return each key prefixed with the labels within which it is unique, or null."""
        if self.projection.id_property:
            scope_labels = set(self.projection.labels or [])
        else:
            scope_labels = set(self.projection.unique_keys)
        prefix_by_label_set = [
            LABEL_SEPARATOR.join(
                label for label in labels if not scope_labels or label in scope_labels
            )
            for labels in self.label_sets
        ]
        prefixes = pa.array(prefix_by_label_set, pa.large_string())
        return pc.binary_join_element_wise(
            prefixes.take(self.table[schemas.LABEL_SET_ID_COLUMN]),
            self.get_keys_or_null(),
            pa.scalar(KEY_SEPARATOR, pa.large_string()),
        )

    def list_labels(self) -> set[str]:
        """Return the labels that at least one row has."""
        label_set_ids = np.unique(self.table[schemas.LABEL_SET_ID_COLUMN])
        return {label for index in label_set_ids for label in self.label_sets[index]}

    def format_labels(self, row_indexes: RowIndexes) -> pa.Array:
        """Return the labels of each row, joined by colons."""
        label_set_ids = self._take_column(schemas.LABEL_SET_ID_COLUMN, row_indexes).combine_chunks()
        return pa.array([":".join(labels) for labels in self.label_sets]).take(label_set_ids)

    def _take_column(self, column: str, row_indexes: RowIndexes) -> pa.ChunkedArray:
        return self.table[column].take(np.asarray(row_indexes, np.int64))
