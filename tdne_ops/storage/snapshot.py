"""The graph in a run directory. Its nodes are identified by their seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.run import Run
from tdne_ops.storage.serialization import deserialize_edges, serialize_edges
from tdne_ops.storage.tables import decode_matrix, encode_matrix


def save_snapshot(run: Run, node_table: pa.Table, edges: EdgeTable, rejected: EdgeTable) -> None:
    """Write the tables of the extract stage.

    Parameters
    ----------
    run : Run
        The destination.
    node_table : pyarrow.Table
        The nodes, with the columns that `schemas.TABLE_COLUMNS` lists, `seed` included.
    edges, rejected : EdgeTable
        Their endpoints are row indexes of `node_table`. The caller records `edges.type_names` in
        `ExtractMetadata`.
    """
    run.write_table(schemas.NODES_TABLE, node_table)
    run.write_table(schemas.EDGES_TABLE, pa.table(serialize_edges(edges)))
    endpoints = EdgeTable(rejected.source, rejected.target)
    run.write_table(schemas.REJECTED_TABLE, pa.table(serialize_edges(endpoints)))


def load_snapshot(run: Run) -> GraphSnapshot:
    """Return the graph that the run read. Its node keys are the seeds."""
    extract = run.read_metadata(ExtractMetadata)
    table = run.read_table(schemas.NODES_TABLE, [schemas.SEED_COLUMN, schemas.LABEL_SET_ID_COLUMN])
    seeds, label_set_ids = table[schemas.SEED_COLUMN], table[schemas.LABEL_SET_ID_COLUMN]
    return GraphSnapshot(
        nodes=NodeTable.from_seeds(seeds, label_set_ids, extract.label_sets),
        edges=_read_edges(run, schemas.EDGES_TABLE, extract.type_names),
        directed=run.job.directed,
        rejected=_read_edges(run, schemas.REJECTED_TABLE),
    )


def load_edges(run: Run) -> EdgeTable:
    """Return the edges that the run read, as read-only arrays."""
    return _read_edges(run, schemas.EDGES_TABLE, run.read_metadata(ExtractMetadata).type_names)


def load_seeds(run: Run) -> pd.Index:
    """Return the seed of each node, which identifies it across runs."""
    table = run.read_table(schemas.NODES_TABLE, [schemas.SEED_COLUMN])
    return pd.Index(table[schemas.SEED_COLUMN].to_numpy())


def save_alignment_sample(run: Run, seeds: np.ndarray, feature_vectors: np.ndarray) -> None:
    """Write a sample of the feature vectors in the database, for embed to align to."""
    columns = {schemas.SEED_COLUMN: seeds, schemas.FEATURES_COLUMN: encode_matrix(feature_vectors)}
    run.write_table(schemas.ALIGNMENT_SAMPLE_TABLE, pa.table(columns))


def load_alignment_sample(run: Run) -> tuple[pd.Index, np.ndarray] | None:
    """Return the seeds and the feature vectors of the sample, or None if extract saved none."""
    if not run.has_table(schemas.ALIGNMENT_SAMPLE_TABLE):
        return None
    table = run.read_table(schemas.ALIGNMENT_SAMPLE_TABLE)
    seeds = pd.Index(table[schemas.SEED_COLUMN].to_numpy())
    return seeds, decode_matrix(table[schemas.FEATURES_COLUMN])


def _read_edges(run: Run, table_name: str, type_names: Sequence[str] = ()) -> EdgeTable:
    table = run.read_table(table_name)
    columns = {name: table[name].to_numpy() for name in table.column_names}
    return deserialize_edges(columns, tuple(type_names))
