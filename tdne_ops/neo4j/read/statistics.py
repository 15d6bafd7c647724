"""Describe a database from its count store and from small samples."""

from typing import NamedTuple

from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import is_quotable, quote_name
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.neo4j.read.catalog import fetch_catalog

SAMPLE_SIZE = 1000  # relationships of each type
MAX_LABEL_PAIRS = 3


class TypeStatistics(NamedTuple):
    """The description of one relationship type."""

    relationship_count: int
    endpoint_labels: list[tuple[list[str], list[str]]]  # the most frequent (source, target) labels
    numeric_properties: list[str]


class ProjectionSize(NamedTuple):
    """Upper bounds on the size of a projection."""

    node_count: int
    edge_count: int


def count_labels(database: Database) -> dict[str, int]:
    """Return the node count of each label that a job file can name, sorted by label."""
    labels = sorted(filter(is_quotable, fetch_catalog(database).labels))
    return {label: _count_matches(database, f"(entity:{quote_name(label)})") for label in labels}


def describe_types(database: Database, relationship_types: list[str]) -> dict[str, TypeStatistics]:
    """Return the statistics of each type."""
    return {name: _describe_type(database, name) for name in relationship_types}


def count_projection(database: Database, projection: GraphProjection) -> ProjectionSize:
    """Return upper bounds on the size of `projection`, without a scan."""
    label_filters = [f":{quote_name(label)}" for label in projection.labels or []] or [""]
    node_count = sum(
        _count_matches(database, f"(entity{label_filter})") for label_filter in label_filters
    )
    edge_count = sum(
        _count_matches(database, f"({label_filter})-[entity:{quote_name(name)}]->()")
        for label_filter in label_filters
        for name in projection.relationship_types
    )
    return ProjectionSize(min(node_count, 2 * edge_count), edge_count)


def _describe_type(database: Database, name: str) -> TypeStatistics:
    sample_clause = f"""
        MATCH (source)-[r:{quote_name(name)}]->(target)
        WITH source, r, target LIMIT {SAMPLE_SIZE}"""
    label_query = f"""{sample_clause}
        RETURN labels(source) AS source_labels, labels(target) AS target_labels, count(*) AS count
        ORDER BY count DESC LIMIT {MAX_LABEL_PAIRS}"""
    property_query = f"""{sample_clause}
        UNWIND keys(r) AS key
        WITH key WHERE r[key] IS :: INTEGER | FLOAT RETURN DISTINCT key ORDER BY key"""
    return TypeStatistics(
        relationship_count=_count_matches(database, f"()-[entity:{quote_name(name)}]->()"),
        endpoint_labels=[
            (row["source_labels"], row["target_labels"]) for row in database.read(label_query)
        ],
        numeric_properties=[row["key"] for row in database.read(property_query)],
    )


def _count_matches(database: Database, pattern: str) -> int:
    """Count the variable `entity` of `pattern`."""
    return int(database.read(f"MATCH {pattern} RETURN count(entity) AS count")[0]["count"])
