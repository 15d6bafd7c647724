"""The parts of a fitted model that are stored as JSON. Its arrays are in `serialization`."""

from typing import TYPE_CHECKING, Any, Self

from tdne_ops.storage import schemas
from tdne_ops.storage.base import StoredModel, configure_keys

if TYPE_CHECKING:  # they import Numba
    from tdne_ops.embedding.model import EmbeddingModel


class WarmStartMetadata(StoredModel):
    """The stored form of `WarmStartParameters`, with the same fields."""

    model_config = configure_keys(schemas.WARM_START_KEYS)

    step_factor: list[list[float]]
    explained_variance: float
    total_degree: float
    min_component_norm: float
    method: str
    n_steps: int
    random_state: int
    rank: int
    basis_dimension: int
    directed: bool


class EmbeddingModelMetadata(StoredModel):
    """All of an `EmbeddingModel` that does not have a row for each node."""

    model_config = configure_keys(schemas.EMBEDDING_MODEL_KEYS)

    method: str
    step_factor: list[list[float]]
    explained_variance: float
    iteration_count: int
    warm_start_parameters: WarmStartMetadata | None
    """None if the model has no warm start state."""

    @classmethod
    def from_model(cls, model: "EmbeddingModel", **extra_fields: Any) -> Self:
        """Describe `model`. `extra_fields` are the fields that a subclass adds."""
        parameters = None
        if model.warm_start is not None:
            parameters = WarmStartMetadata.model_validate(
                model.warm_start.parameters, from_attributes=True
            )
        return cls(
            method=model.method,
            step_factor=model.factors.step.tolist(),
            explained_variance=model.explained_variance,
            iteration_count=model.iteration_count,
            warm_start_parameters=parameters,
            **extra_fields,
        )


class FeatureGroupMetadata(StoredModel):
    """The stored form of a `FeatureGroup`."""

    model_config = configure_keys(schemas.FEATURE_GROUP_KEYS)

    name: str
    column_names: tuple[str, ...]


class LinkModelMetadata(StoredModel):
    """All of a `LinkModel` that is not an array."""

    model_config = configure_keys(schemas.LINK_MODEL_KEYS)

    feature_groups: list[FeatureGroupMetadata]
    logit_offset: float | None
    """That of the calibrator, or None if there is none."""


class SnapshotMetadata(StoredModel):
    """All of a model file's `GraphSnapshot` that is not an array."""

    model_config = configure_keys(schemas.SNAPSHOT_KEYS)

    node_keys: list[Any]
    """Strings, numbers and nested sequences of them. JSON preserves their types."""
    label_sets: list[list[str]]
    type_names: tuple[str, ...]
    directed: bool


class ModelParameters(StoredModel):
    """The constructor arguments of a saved estimator."""

    model_config = configure_keys(schemas.MODEL_PARAMETERS_KEYS)

    n_steps: int
    rank: int | str
    method: str
    directed: bool
    random_state: int
    n_jobs: int | None


class ModelFileHeader(StoredModel):
    """The JSON document in a model file."""

    model_config = configure_keys(schemas.MODEL_FILE_KEYS)

    parameters: ModelParameters
    snapshot: SnapshotMetadata
    embedding_model: EmbeddingModelMetadata
    link_model: LinkModelMetadata | None
