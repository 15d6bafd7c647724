"""The file that `TDNE.save` writes: one archive with the graph and the fitted models."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tdne_ops.backends.validation import check_finite
from tdne_ops.embedding.model import EmbeddingModel
from tdne_ops.errors import InputError
from tdne_ops.graph.keys import compact_keys
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import NodeTable
from tdne_ops.io.atomic import open_atomically
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.storage import migrations, schemas, serialization
from tdne_ops.storage.archive import read_archive, write_archive
from tdne_ops.storage.base import check_document_version
from tdne_ops.storage.model_metadata import (
    EmbeddingModelMetadata,
    ModelFileHeader,
    ModelParameters,
    SnapshotMetadata,
)
from tdne_ops.storage.serialization import Arrays


@dataclass(frozen=True)
class SavedModel:
    """The content of a model file. `link_model` is None if no links had been predicted."""

    parameters: ModelParameters
    snapshot: GraphSnapshot
    embedding_model: EmbeddingModel
    link_model: LinkModel | None


def save_model_file(path: Path, saved: SavedModel) -> None:
    """Write `saved` to `path` atomically.

    Raises
    ------
    InputError
        If a node key is not a string, a number or a tuple of them, or `path` cannot be written.
    """
    snapshot = saved.snapshot
    tables = _serialize_snapshot(snapshot)
    tables |= serialization.serialize_embedding_model(saved.embedding_model)
    arrays = {
        schemas.COLUMN_ARRAY.format(table=table_name, column=column_name): array
        for table_name, columns in tables.items()
        for column_name, array in columns.items()
    }
    link_metadata = None
    if saved.link_model is not None:
        link_metadata, link_arrays = serialization.serialize_link_model(saved.link_model)
        arrays.update(link_arrays)
    header = ModelFileHeader(
        parameters=saved.parameters,
        snapshot=SnapshotMetadata(
            node_keys=_encode_keys(snapshot.nodes.keys),
            label_sets=snapshot.nodes.label_sets,
            type_names=snapshot.edges.type_names,
            directed=snapshot.directed,
        ),
        embedding_model=EmbeddingModelMetadata.from_model(saved.embedding_model),
        link_model=link_metadata,
    )
    try:
        with open_atomically(path) as file:
            write_archive(file, header, arrays)
    except OSError as error:
        raise InputError(f"Cannot save the model to {path}: {error.strerror}.") from None


def load_model_file(path: Path) -> SavedModel:
    """Read a model file of the current or an earlier format.

    Raises
    ------
    InputError
        If the file is missing, damaged or of a later format.
    TDNEError
        If its vectors contain NaN or infinity, which release 0.1.1 could save.
    """
    try:
        with path.open("rb") as file:
            document, arrays = read_archive(file)
        check_document_version(str(path), document)
        document, arrays = migrations.migrate_model_file(document, arrays)
        saved = _deserialize_model(ModelFileHeader.model_validate(document), arrays)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    except InputError:  # a subclass of ValueError, from the format check
        raise
    except (KeyError, ValueError):
        raise InputError(
            f"{path} is not a complete TDNE model. Give a file that TDNE.save wrote."
        ) from None
    check_finite(f"the embedding of {path}", saved.embedding_model.role_vectors)
    check_finite(f"the features of {path}", saved.embedding_model.feature_vectors)
    return saved


def _serialize_snapshot(snapshot: GraphSnapshot) -> dict[str, Arrays]:
    node_columns = {schemas.LABEL_SET_ID_COLUMN: snapshot.nodes.label_set_ids}
    if snapshot.nodes.seeds is not None:
        node_columns[schemas.SEED_COLUMN] = snapshot.nodes.seeds
    return {
        schemas.NODES_TABLE: node_columns,
        schemas.EDGES_TABLE: serialization.serialize_edges(snapshot.edges),
        schemas.REJECTED_TABLE: serialization.serialize_edges(snapshot.rejected),
    }


def _deserialize_model(header: ModelFileHeader, arrays: Arrays) -> SavedModel:
    tables = _group_arrays_by_table(arrays)
    nodes = NodeTable(
        keys=_decode_keys(header.snapshot.node_keys),
        label_set_ids=tables[schemas.NODES_TABLE][schemas.LABEL_SET_ID_COLUMN],
        label_sets=header.snapshot.label_sets,
        seeds=tables[schemas.NODES_TABLE].get(schemas.SEED_COLUMN),
    )
    type_names = header.snapshot.type_names
    snapshot = GraphSnapshot(
        nodes=nodes,
        edges=serialization.deserialize_edges(tables[schemas.EDGES_TABLE], type_names),
        directed=header.snapshot.directed,
        rejected=serialization.deserialize_edges(tables[schemas.REJECTED_TABLE]),
    )
    embedding_model = serialization.deserialize_embedding_model(header.embedding_model, tables)
    link_model = None
    if header.link_model is not None:
        link_model = serialization.deserialize_link_model(header.link_model, arrays)
    return SavedModel(header.parameters, snapshot, embedding_model, link_model)


def _group_arrays_by_table(arrays: Arrays) -> Mapping[str, Arrays]:
    tables = defaultdict[str, dict[str, np.ndarray]](dict)
    for table_name, required_columns in schemas.TABLE_COLUMNS.items():
        for column_name in (*required_columns, *schemas.OPTIONAL_EDGE_COLUMNS):
            array_name = schemas.COLUMN_ARRAY.format(table=table_name, column=column_name)
            if array_name in arrays:
                tables[table_name][column_name] = arrays[array_name]
    return tables


def _encode_keys(keys: pd.Index) -> list[Any]:
    if keys.inferred_type == "string" or keys.dtype.kind in "iu":
        return list(keys.tolist())
    return [_encode_key(key) for key in keys.tolist()]


def _encode_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return [_encode_key(item) for item in key]
    value = key.item() if isinstance(key, np.number | np.bool_) else key
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"Cannot save the key {key!r}. Use strings, numbers or tuples of them as keys."
        )
    return value


def _decode_keys(values: list[Any]) -> pd.Index:
    return compact_keys(pd.Index(map(_decode_key, values), dtype=object, tupleize_cols=False))


def _decode_key(value: Any) -> Any:
    return tuple(map(_decode_key, value)) if isinstance(value, list) else value
