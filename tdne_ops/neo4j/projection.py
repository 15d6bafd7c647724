"""The part of a database that a job reads, and the properties that identify its nodes."""

from dataclasses import dataclass
from typing import Self

from tdne_ops.neo4j.names import quote_name
from tdne_ops.storage.metadata import ProjectionMetadata


@dataclass(frozen=True)
class GraphProjection:
    """A job's source settings, resolved against the database.

    Parameters
    ----------
    labels : list of str or None
        Nodes with any of these labels are read. None selects all nodes.
    relationship_types : list of str
        The sorted types that are read. None of them holds predictions.
    id_property : str or None
        The key property of all nodes.
    unique_keys : dict of str to str
        Without `id_property`, the key property of each label that has a uniqueness constraint.
    """

    labels: list[str] | None
    relationship_types: list[str]
    id_property: str | None
    unique_keys: dict[str, str]

    @classmethod
    def from_metadata(cls, metadata: ProjectionMetadata) -> Self:
        """Restore the projection of a stored run."""
        return cls(
            metadata.labels, metadata.relationship_types, metadata.id_property, metadata.unique_keys
        )

    def to_metadata(self) -> ProjectionMetadata:
        """Return the form that is stored with a run."""
        return ProjectionMetadata(
            labels=self.labels,
            relationship_types=self.relationship_types,
            id_property=self.id_property,
            unique_keys=self.unique_keys,
        )

    def build_key_expression(self, variable: str) -> str:
        """Return Cypher for the key of the node `variable` as text, or null if it has no key."""
        if self.id_property:
            return f"toStringOrNull({variable}.{quote_name(self.id_property)})"
        keys_by_label = [
            f"CASE WHEN {variable}:{quote_name(label)} "
            f"THEN toStringOrNull({variable}.{quote_name(key_property)}) END"
            for label, key_property in self.unique_keys.items()
        ]
        return f"coalesce({', '.join(keys_by_label)})" if keys_by_label else "null"
