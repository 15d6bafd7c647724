"""The labels, relationship types, property keys and uniqueness constraints of a database."""

from typing import NamedTuple

from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import is_quotable
from tdne_ops.storage.schemas import JOB_LABEL


class Catalog(NamedTuple):
    """The names that occur in a database."""

    labels: set[str]  # without the label of job states
    relationship_types: set[str]
    property_keys: set[str]


def fetch_catalog(database: Database) -> Catalog:
    """Return the database's labels, relationship types and property keys."""
    query = """RETURN
        COLLECT { CALL db.labels() YIELD label RETURN label } AS labels,
        COLLECT { CALL db.relationshipTypes() YIELD relationshipType AS t RETURN t } AS types,
        COLLECT { CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey } AS keys"""
    [row] = database.read(query)
    return Catalog(set(row["labels"]) - {JOB_LABEL}, set(row["types"]), set(row["keys"]))


def fetch_unique_keys(database: Database, labels: set[str]) -> dict[str, str]:
    """Return the alphabetically first unique property of each of `labels` that has one."""
    query = """
        SHOW CONSTRAINTS YIELD type, entityType, labelsOrTypes, properties
        WHERE entityType = 'NODE' AND size(properties) = 1
          AND (type CONTAINS 'UNIQUENESS' OR type = 'NODE_KEY')
        RETURN labelsOrTypes[0] AS label, properties[0] AS property ORDER BY label, property"""
    unique_keys: dict[str, str] = {}
    for row in database.read(query):
        if row["label"] in labels and is_quotable(row["label"]) and is_quotable(row["property"]):
            unique_keys.setdefault(row["label"], row["property"])
    return unique_keys
