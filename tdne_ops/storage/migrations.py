"""Read format 1, which release 0.1.1 wrote. No other module knows its stored names.

Each function converts in memory, and returns data of the current format unchanged. Nothing is
rewritten on disk. The current release may continue a format 1 run, as when an approval waits
through an upgrade or a task is retried, so the format is decided for each file: in a directory
whose manifest has format 1, a document without a format key has format 1.

A malformed format 1 document raises `ValueError`, as one of the current format does in validation.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tdne_ops.storage import schemas
from tdne_ops.storage.base import JsonObject
from tdne_ops.storage.metrics import RunMetrics

type DocumentReader = Callable[[str], JsonObject | None]
"""Returns the unmigrated document at a relative path, or None if it is missing or damaged."""

LEGACY_PUBLICATION_FILE = "published.json"  # one file for all databases
# To remove from a `TdneJob` node when it is written in the current format
OBSOLETE_JOB_PROPERTIES = ("due", "figures")

# Names of format 1, and their replacements
_METRICS_KEYS = {
    "sweeps": "iterations",
    "fit": "explained_variance",
    "warm": "warm_start",
    "unchanged": "cached",
    "came_true": "confirmed_link_count",
    "previous_links": "previous_link_count",
}
_WARM_START_KEYS = {
    "step": "step_factor",
    "explained": "explained_variance",
    "total": "total_degree",
    "weakest": "min_component_norm",
    "basis": "basis_dimension",
}
_STATUSES = {"Yes": "passed", "With care": "warning", "No": "failed"}
_COLUMNS = {
    schemas.NODES_TABLE: {
        "witness": schemas.IDENTITY_RELATIONSHIP_ID_COLUMN,
        "witness_end": schemas.IDENTITY_NEIGHBOR_ID_COLUMN,
        "kind": schemas.LABEL_SET_ID_COLUMN,
    },
    schemas.EDGES_TABLE: {"wanted": schemas.TYPE_ID_COLUMN},
    schemas.ALIGNMENT_SAMPLE_TABLE: {},
    schemas.WARM_START_TABLE: {
        "target": schemas.TARGET_FACTOR_COLUMN,
        "basis": schemas.FEATURE_BASIS_COLUMN,
        "degree": schemas.DEGREES_COLUMN,
    },
}
_TABLE_DIRECTORIES = {schemas.ALIGNMENT_SAMPLE_TABLE: "stored", schemas.WARM_START_TABLE: "anchor"}
_MODEL_ARRAYS = {
    "embedding": (schemas.VECTORS_TABLE, schemas.EMBEDDING_COLUMN),
    "features": (schemas.VECTORS_TABLE, schemas.FEATURES_COLUMN),
    "source": (schemas.FACTORS_TABLE, schemas.SOURCE_COLUMN),
    "target": (schemas.FACTORS_TABLE, schemas.TARGET_COLUMN),
    "anchor_target": (schemas.WARM_START_TABLE, schemas.TARGET_FACTOR_COLUMN),
    "anchor_basis": (schemas.WARM_START_TABLE, schemas.FEATURE_BASIS_COLUMN),
    "anchor_degree": (schemas.WARM_START_TABLE, schemas.DEGREES_COLUMN),
}


# Run directories


class TableLocation(NamedTuple):
    """The subdirectory of a table, and whether its parts need `migrate_table_part`."""

    directory_name: str
    needs_migration: bool


def migrate_run_document(
    file_name: str, document: JsonObject | None, read_document: DocumentReader
) -> JsonObject | None:
    """Return the document `file_name` of a run in the current format.

    Parameters
    ----------
    file_name : str
        The name of the file in the current format.
    document : JsonObject or None
        Its content, or None if it is missing.
    read_document : DocumentReader
        Reads the other files of the run directory.

    Returns
    -------
    JsonObject or None
        None if the document is missing, or belongs to no known format.
    """
    if document is None and file_name == schemas.DISPLAY_NAMES_FILE:
        names = read_document("captions.json")
        return None if names is None else {"names": names}
    if document is None or document.get(schemas.FORMAT_KEY) == schemas.FORMAT_VERSION:
        return document
    is_manifest = file_name == schemas.MANIFEST_FILE
    manifest = document if is_manifest else read_document(schemas.MANIFEST_FILE)
    if manifest is None or manifest.get("format") != 1:
        return None
    with _translate_errors():
        match file_name:
            case schemas.MANIFEST_FILE:
                renamed = _rename_keys(document, {"database": "database_id", "due": "scheduled_at"})
                return renamed | {"database_address": None}
            case schemas.EXTRACT_FILE:
                return _migrate_extract(document, manifest["job"])
            case schemas.EMBED_FILE:
                return _migrate_metrics(document) | {
                    "method": manifest["job"]["method"],
                    "step_factor": document["step"],
                    "warm_start_parameters": _migrate_warm_start(document["anchor"]),
                }
            case schemas.PREDICT_FILE:
                return _migrate_metrics(document)
            case schemas.WRITE_FILE:
                return document | {"counts": document}  # validation ignores the other keys
            case schemas.REPORT_FILE:
                status = _STATUSES[document["verdict"]]
                return _rename_keys(document, {"doubts": "warnings"}) | {"status": status}
    return document


def locate_table(table_name: str, run_format: int, read_document: DocumentReader) -> TableLocation:
    """Locate a table in a run directory whose manifest has the format `run_format`."""
    needs_migration = run_format == 1 and table_name in _COLUMNS
    # Extract never runs again in the same directory, but embed may.
    if needs_migration and table_name == schemas.WARM_START_TABLE:
        embed = read_document(schemas.EMBED_FILE)
        needs_migration = embed is not None and schemas.FORMAT_KEY not in embed
    if needs_migration:
        return TableLocation(_TABLE_DIRECTORIES.get(table_name, table_name), True)
    return TableLocation(table_name, False)


def migrate_table_part(table_name: str, part: pa.Table, columns: list[str] | None) -> pa.Table:
    """Convert a whole format 1 part, and select those of `columns` that it has, if given."""
    arrays = _rename_keys(
        dict(zip(part.column_names, part.columns, strict=True)), _COLUMNS[table_name]
    )
    if schemas.TYPE_ID_COLUMN in arrays:  # a Boolean: whether the edge has the target type
        arrays[schemas.TYPE_ID_COLUMN] = arrays[schemas.TYPE_ID_COLUMN].cast(pa.int32())
    if "name" in arrays and (columns is None or schemas.SEED_COLUMN in columns):
        arrays[schemas.SEED_COLUMN] = _hash_names(arrays["name"])
    if table_name == schemas.ALIGNMENT_SAMPLE_TABLE:
        arrays.pop("name", None)
    return pa.table({name: arrays[name] for name in columns or arrays if name in arrays})


def _hash_names(names: pa.ChunkedArray) -> np.ndarray:
    # Imported here, because pandas is slow to import and the metadata does not need it.
    import pandas as pd

    from tdne_ops.graph.keys import hash_keys

    return hash_keys(pd.Index(names.to_pandas()))


def _migrate_extract(document: JsonObject, job: JsonObject) -> JsonObject:
    projection = _rename_keys(document["selection"], {"types": "relationship_types"})
    type_names = []
    if job["target_relationship_type"]:
        type_names = ["", job["target_relationship_type"]]  # the other types were not recorded
    elif job["query"] is None and len(projection["relationship_types"]) == 1:
        type_names = projection["relationship_types"]
    return _rename_keys(document, {"kinds": "label_sets", "previous": "previous_run_id"}) | {
        "type_names": type_names,
        "projection": projection,
        "has_predecessor": document["previous"] is not None,
        "observed_read_at": None,
        "history": [_migrate_metrics(metrics) for metrics in document["history"]],
    }


def _migrate_metrics(document: JsonObject) -> JsonObject:
    metrics = _rename_keys(document, _METRICS_KEYS)
    if "evaluation" in metrics:
        metrics["evaluation"] = _rename_keys(metrics["evaluation"], {"hidden": "held_out_count"})
    return metrics


def _migrate_warm_start(document: JsonObject | None) -> JsonObject | None:
    return document and _rename_keys(document | document["settings"], _WARM_START_KEYS)


# Publications, job states and model files


def migrate_publication(document: JsonObject, read_run_document: DocumentReader) -> JsonObject:
    """Convert `LEGACY_PUBLICATION_FILE`, which names only the current run.

    `read_run_document` takes a path relative to the job directory.
    """
    run_id = document.get("run")
    if not isinstance(run_id, str) or not run_id.replace("-", "").isalnum():
        raise ValueError(f"{run_id!r} is not the id of a run.")
    manifest = read_run_document(f"{run_id}/manifest.json") or {}
    extract = read_run_document(f"{run_id}/extract.json") or {}
    previous_run_id = extract.get("previous")
    return {
        "database_address": None,
        "database_id": manifest.get("database"),
        "runs": [previous_run_id, run_id] if previous_run_id else [run_id],
    }


def migrate_job_state(properties: JsonObject) -> JsonObject:
    """Return the properties of a `TdneJob` node in the current format.

    The format property is unchanged. Metrics that cannot be parsed are dropped.
    """
    if properties.get(schemas.JOB_FORMAT, 1) != 1:
        return properties
    migrated = _rename_keys(properties, {"due": schemas.JOB_SCHEDULED_AT})
    try:
        with _translate_errors():
            document = _migrate_metrics(json.loads(migrated.pop("figures")))
            metrics = RunMetrics.model_validate(document | {"run": properties["runs"][-1]})
    except ValueError:  # also before the job's first write has finished
        return migrated
    return migrated | {schemas.JOB_METRICS: metrics.to_json()}


def migrate_model_file(
    header: JsonObject, arrays: Mapping[str, np.ndarray]
) -> tuple[JsonObject, Mapping[str, np.ndarray]]:
    """Return the header and the arrays of a model file in the current format."""
    if header.get(schemas.FORMAT_KEY) != 1:
        return header, arrays
    with _translate_errors():
        node_count = len(header["nodes"])
        migrated_header = {
            "parameters": header["parameters"],
            "snapshot": {
                "node_keys": header["nodes"],
                "label_sets": [[]],
                "type_names": [],
                "directed": header["directed"],
            },
            "embedding_model": {
                "method": header["model"]["method"],
                "step_factor": arrays["step"].tolist(),
                "explained_variance": header["model"]["explained"],
                "iterations": header["model"]["n_sweeps"],
                "warm_start_parameters": _migrate_warm_start(header["anchor"]),
            },
            "link_model": None,
        }
        # Format 1 holds the CSR adjacency matrix, with an undirected edge in both directions.
        sources = np.repeat(np.arange(node_count, dtype=np.int32), np.diff(arrays["indptr"]))
        targets = arrays["indices"].astype(np.int32, copy=False)
        edge_rows = slice(None) if header["directed"] else sources <= targets
        columns = {
            (schemas.NODES_TABLE, schemas.LABEL_SET_ID_COLUMN): np.zeros(node_count, np.int32),
            (schemas.EDGES_TABLE, schemas.SOURCE_COLUMN): sources[edge_rows],
            (schemas.EDGES_TABLE, schemas.TARGET_COLUMN): targets[edge_rows],
            (schemas.EDGES_TABLE, schemas.WEIGHT_COLUMN): arrays["data"][edge_rows],
            (schemas.REJECTED_TABLE, schemas.SOURCE_COLUMN): np.empty(0, np.int32),
            (schemas.REJECTED_TABLE, schemas.TARGET_COLUMN): np.empty(0, np.int32),
        }
    columns |= {key: arrays[name] for name, key in _MODEL_ARRAYS.items() if name in arrays}
    return migrated_header, {
        schemas.COLUMN_ARRAY.format(table=table_name, column=column_name): array
        for (table_name, column_name), array in columns.items()
    }


def _rename_keys(document: JsonObject, new_keys: Mapping[str, str]) -> JsonObject:
    return {new_keys.get(key, key): value for key, value in document.items()}


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"Malformed format 1 data: {error!r}") from error
