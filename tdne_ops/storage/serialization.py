"""Convert edges and fitted models to arrays with stored names, and back.

Run directories and model files share these conversions, and differ only in their containers.
"""

from collections.abc import Mapping

import numpy as np

from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.warm_start import WarmStartParameters, WarmStartState
from tdne_ops.embedding.model import EmbeddingModel
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.link_prediction.calibration import Calibrator
from tdne_ops.link_prediction.features.schema import FeatureGroup, FeatureSchema
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.link_prediction.ranker.mlp import MLP
from tdne_ops.link_prediction.ranker.model import Ranker
from tdne_ops.storage import schemas
from tdne_ops.storage.model_metadata import (
    EmbeddingModelMetadata,
    FeatureGroupMetadata,
    LinkModelMetadata,
    WarmStartMetadata,
)

type Arrays = Mapping[str, np.ndarray]
"""The columns of a table, or the members of an archive, by stored name."""


def serialize_edges(edges: EdgeTable) -> Arrays:
    """Return the columns that `edges` has. Its `type_names` belong to the metadata."""
    columns = {
        schemas.SOURCE_COLUMN: edges.source,
        schemas.TARGET_COLUMN: edges.target,
        schemas.WEIGHT_COLUMN: edges.weight,
        schemas.TYPE_ID_COLUMN: edges.type_id,
        schemas.TIMESTAMP_COLUMN: edges.timestamp,
    }
    return {name: values for name, values in columns.items() if values is not None}


def deserialize_edges(columns: Arrays, type_names: tuple[str, ...] = ()) -> EdgeTable:
    """Invert `serialize_edges`."""
    return EdgeTable(
        source=columns[schemas.SOURCE_COLUMN],
        target=columns[schemas.TARGET_COLUMN],
        weight=columns.get(schemas.WEIGHT_COLUMN),
        type_id=columns.get(schemas.TYPE_ID_COLUMN),
        type_names=type_names,
        timestamp=columns.get(schemas.TIMESTAMP_COLUMN),
    )


def serialize_embedding_model(model: EmbeddingModel) -> dict[str, Arrays]:
    """Return the matrices with a row for each node, by table. Dask arrays are not fetched.

    `EmbeddingModelMetadata` holds the rest of the model.
    """
    matrices: dict[str, Arrays] = {
        schemas.VECTORS_TABLE: {
            schemas.EMBEDDING_COLUMN: model.role_vectors,
            schemas.FEATURES_COLUMN: model.feature_vectors,
        },
        schemas.FACTORS_TABLE: {
            schemas.SOURCE_COLUMN: model.factors.source,
            schemas.TARGET_COLUMN: model.factors.target,
        },
    }
    if model.warm_start is not None:
        matrices[schemas.WARM_START_TABLE] = {
            schemas.TARGET_FACTOR_COLUMN: model.warm_start.target_factor,
            schemas.FEATURE_BASIS_COLUMN: model.warm_start.feature_basis,
            schemas.DEGREES_COLUMN: model.warm_start.degrees,
        }
    return matrices


def deserialize_embedding_model(
    metadata: EmbeddingModelMetadata, matrices: Mapping[str, Arrays]
) -> EmbeddingModel:
    """Invert `serialize_embedding_model`."""
    warm_start = None
    if metadata.warm_start_parameters:
        warm_start = deserialize_warm_start(
            metadata.warm_start_parameters, matrices[schemas.WARM_START_TABLE]
        )
    return EmbeddingModel(
        method=metadata.method,
        factors=deserialize_factors(metadata, matrices[schemas.FACTORS_TABLE]),
        role_vectors=matrices[schemas.VECTORS_TABLE][schemas.EMBEDDING_COLUMN],
        feature_vectors=matrices[schemas.VECTORS_TABLE][schemas.FEATURES_COLUMN],
        explained_variance=metadata.explained_variance,
        iteration_count=metadata.iteration_count,
        warm_start=warm_start,
    )


def deserialize_factors(metadata: EmbeddingModelMetadata, columns: Arrays) -> CPFactors:
    """Build the factors from the columns of their table."""
    return CPFactors(
        source=columns[schemas.SOURCE_COLUMN],
        target=columns[schemas.TARGET_COLUMN],
        step=np.array(metadata.step_factor),
    )


def deserialize_warm_start(metadata: WarmStartMetadata, columns: Arrays) -> WarmStartState:
    """Build the warm start state from the columns of its table."""
    return WarmStartState(
        target_factor=columns[schemas.TARGET_FACTOR_COLUMN],
        feature_basis=columns[schemas.FEATURE_BASIS_COLUMN],
        degrees=columns[schemas.DEGREES_COLUMN],
        parameters=WarmStartParameters(**dict(metadata)),
    )


def serialize_link_model(model: LinkModel) -> tuple[LinkModelMetadata, Arrays]:
    """Split a link model into metadata and arrays. An untrained one has no arrays."""
    arrays = {}
    if ranker := model.ranker:
        arrays[schemas.FEATURE_SCALE_ARRAY] = ranker.feature_scale
        arrays[schemas.HIDDEN_WEIGHTS_ARRAY] = ranker.network.hidden_weights
        arrays[schemas.HIDDEN_BIASES_ARRAY] = ranker.network.hidden_biases
        arrays[schemas.OUTPUT_WEIGHTS_ARRAY] = ranker.network.output_weights
        arrays[schemas.OUTPUT_BIAS_ARRAY] = ranker.network.output_bias
    if calibrator := model.calibrator:
        arrays[schemas.KNOTS_ARRAY] = calibrator.knots
        arrays[schemas.COEFFICIENTS_ARRAY] = calibrator.coefficients
        arrays[schemas.SCORE_SHIFTS_ARRAY] = calibrator.score_shifts
    metadata = LinkModelMetadata(
        feature_groups=[
            FeatureGroupMetadata(name=group.name, column_names=group.column_names)
            for group in model.feature_schema.groups
        ],
        logit_offset=calibrator.logit_offset if calibrator else None,
    )
    return metadata, arrays


def deserialize_link_model(metadata: LinkModelMetadata, arrays: Arrays) -> LinkModel:
    """Invert `serialize_link_model`."""
    ranker = calibrator = None
    if schemas.FEATURE_SCALE_ARRAY in arrays:
        network = MLP(
            hidden_weights=arrays[schemas.HIDDEN_WEIGHTS_ARRAY],
            hidden_biases=arrays[schemas.HIDDEN_BIASES_ARRAY],
            output_weights=arrays[schemas.OUTPUT_WEIGHTS_ARRAY],
            output_bias=arrays[schemas.OUTPUT_BIAS_ARRAY],
        )
        ranker = Ranker(feature_scale=arrays[schemas.FEATURE_SCALE_ARRAY], network=network)
    if metadata.logit_offset is not None:
        calibrator = Calibrator(
            knots=arrays[schemas.KNOTS_ARRAY],
            coefficients=arrays[schemas.COEFFICIENTS_ARRAY],
            logit_offset=metadata.logit_offset,
            score_shifts=arrays[schemas.SCORE_SHIFTS_ARRAY],
        )
    groups = [FeatureGroup(group.name, group.column_names) for group in metadata.feature_groups]
    return LinkModel(FeatureSchema(tuple(groups)), ranker, calibrator)
