"""The settings that name the results in Neo4j."""

from typing import Self

from pydantic import model_validator

from tdne_ops.config.base import Name, Settings
from tdne_ops.errors import InputError


class OutputSettings(Settings):
    """The properties, the relationship type and the indexes that a job writes."""

    write_property: Name = "tdne_embedding"
    """The node property for the role vector of 2 × n_steps numbers."""
    features_property: Name = "tdne_features"
    """The node property for the feature vector, which describes the node's neighborhood."""
    write_relationship_type: Name = "TDNE_PREDICTED"
    """The type of the predicted relationships."""
    vector_indexes: bool = True
    """Maintain a vector index on each vector property, for each embedded label."""

    @model_validator(mode="after")
    def _check_distinct_properties(self) -> Self:
        if self.write_property == self.features_property:
            raise InputError("write_property and features_property are the same. Change one.")
        return self

    @property
    def vector_properties(self) -> list[str]:
        """The names of the role vector's property and the feature vector's."""
        return [self.write_property, self.features_property]
