"""The settings that select the graph."""

from typing import Annotated, Literal

from tdne_ops.config.base import CASE_INSENSITIVE, Name, NameList, Settings

Orientation = Annotated[Literal["natural", "reverse", "undirected"], CASE_INSENSITIVE]


class SourceSettings(Settings):
    """Which nodes and relationships are read from Neo4j."""

    node_labels: NameList | None = None
    """Read only the nodes with any of these labels."""
    relationship_types: NameList | None = None
    """Read only the relationships of these types. By default, all but predictions are read."""
    relationship_weight_property: Name | None = None
    """The relationship property that holds a weight. A relationship without it has weight 1."""
    orientation: Orientation = "natural"
    """Read relationships in their stored direction (natural), in reverse, or undirected."""
    node_id_property: Name | None = None
    """The property that identifies a node. Without it, a uniqueness constraint is used."""
    query: str | None = None
    """Read-only Cypher that returns the nodes source and target, and optionally weight,
    relationship_type and timestamp."""

    @property
    def directed(self) -> bool:
        """Whether the graph's edges have a direction."""
        return self.orientation != "undirected"
