"""Checksums that distinguish a job's vectors from a user's values in the same property.

A vector property outside the reserved namespace has a marker property, which holds the checksum of
the vector that was written. All Cypher here refers to the node variable `n`.
"""

from tdne_ops.neo4j.markers_format_1 import build_format_1_predicate
from tdne_ops.neo4j.names import is_reserved_name, quote_name

MARKER_PREFIX = "tdne_wrote_"
CHECKSUM_TOLERANCE = 1e-7  # relative; accepts a vector that was exported and imported as text


def get_marker_property(property_name: str) -> str | None:
    """Return the marker of a vector property, or None for a reserved name, which needs none."""
    return None if is_reserved_name(property_name) else MARKER_PREFIX + property_name


def build_checksum_expression(vector: str) -> str:
    """Return Cypher for the checksum of `vector`. It is stored, so a change needs a migration."""
    return f"reduce(total = toFloat(size({vector})), x IN {vector} | 0.99 * total + x)"


def build_written_predicate(property_name: str) -> str:
    """Return Cypher for whether a job has written `property_name`, whatever its value is now."""
    return f"n.{quote_name(get_marker_property(property_name) or property_name)} IS NOT NULL"


def build_managed_predicate(property_name: str) -> str:
    """Return Cypher for whether `property_name` still holds the vector that a job wrote."""
    marker_property = get_marker_property(property_name)
    if marker_property is None:
        return build_written_predicate(property_name)
    vector = f"n.{quote_name(property_name)}"
    stored_checksum = f"toFloatOrNull(n.{quote_name(marker_property)})"
    difference = f"abs({stored_checksum} - {build_checksum_expression(vector)})"
    tolerance = f"{CHECKSUM_TOLERANCE} * (abs({stored_checksum}) + 1)"
    return f"""coalesce(CASE WHEN {vector} IS :: LIST<FLOAT NOT NULL> NOT NULL THEN
        {build_format_1_predicate(marker_property)} OR {difference} <= {tolerance}
        END, false)"""
