"""Cypher for the markers of format 1, which hold `true` in place of a checksum."""

from tdne_ops.neo4j.names import quote_name
from tdne_ops.neo4j.nodes import MATCH_NODES


def build_format_1_predicate(marker_property: str) -> str:
    """Return Cypher for whether the node `n` has a marker of format 1."""
    return f"n.{quote_name(marker_property)} = true"


def build_migration_query(marker_property: str, managed_predicate: str, checksum: str) -> str:
    """Return a query that upgrades the format 1 markers of the nodes `$element_ids`.

    A marker becomes the expression `checksum` where `managed_predicate` is true, and is removed
    elsewhere.
    """
    return f"""{MATCH_NODES} AND {build_format_1_predicate(marker_property)}
        SET n.{quote_name(marker_property)} = CASE WHEN {managed_predicate} THEN {checksum} END"""
