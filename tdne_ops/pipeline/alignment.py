"""Choose the earlier feature vectors that a run's vectors are aligned with."""

import pandas as pd

from tdne_ops.config.model import MAX_FEATURE_DIMENSION
from tdne_ops.embedding.alignment import PreviousEmbedding, select_alignment_rows
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.read.vectors import sample_vectors
from tdne_ops.pipeline.previous_run import find_previous_run
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.models import load_warm_start
from tdne_ops.storage.run import Run
from tdne_ops.storage.schemas import (
    FEATURES_COLUMN,
    SEED_COLUMN,
    VECTORS_TABLE,
)
from tdne_ops.storage.snapshot import load_alignment_sample, load_seeds, save_alignment_sample
from tdne_ops.storage.tables import decode_matrix


def can_align(previous_seeds: pd.Index, seeds: pd.Index) -> bool:
    """Return whether two runs have enough nodes in common to align their feature vectors."""
    sample = previous_seeds[select_alignment_rows(len(previous_seeds))]
    return bool(sample.isin(seeds).sum() >= _count_required_matches(len(sample), len(seeds)))


def sample_published_features(
    run: Run, database: Database, nodes: NodeReferences, previous_run: Run | None
) -> None:
    """Save a sample of the feature vectors in Neo4j, unless `previous_run` suffices to align."""
    seeds = pd.Index(nodes.table[SEED_COLUMN].to_numpy())
    previous_node_count = len(seeds)
    if previous_run:
        if can_align(load_seeds(previous_run), seeds):
            return
        previous_node_count = previous_run.read_metadata(ExtractMetadata).node_count
    job = run.job
    rows, features = sample_vectors(database, nodes, job.features_property, job.feature_dimension)
    if len(rows) >= _count_required_matches(previous_node_count, len(seeds)):
        save_alignment_sample(run, seeds[rows].to_numpy(), features)


def load_previous_embedding(
    run: Run, seeds: pd.Index, *, with_warm_start: bool
) -> PreviousEmbedding | None:
    """Load the sample that extract saved from Neo4j or, without one, the published run's vectors.

    Parameters
    ----------
    run : Run
    seeds : pandas.Index
        The seeds of the nodes of `run`.
    with_warm_start : bool
        Whether to load the published run's warm start state too.

    Returns
    -------
    PreviousEmbedding or None
        None if there are too few common nodes, or the dimension has changed.
    """
    previous_run = None
    if sample := load_alignment_sample(run):
        previous_seeds, features = sample
    else:
        previous_run = find_previous_run(run)
        if previous_run is None:
            return None
        previous_seeds = load_seeds(previous_run)
        if not can_align(previous_seeds, seeds):
            return None
        vectors = previous_run.take_rows(VECTORS_TABLE, select_alignment_rows(len(previous_seeds)))
        features = decode_matrix(vectors[FEATURES_COLUMN])
    if features.shape[1] != run.job.feature_dimension:
        return None
    warm_start = load_warm_start(previous_run) if previous_run and with_warm_start else None
    return PreviousEmbedding(previous_seeds, features, warm_start)


def _count_required_matches(previous_node_count: int, node_count: int) -> float:
    """Return the number of common nodes that determines a rotation, or half of a small graph."""
    return min(2 * MAX_FEATURE_DIMENSION, previous_node_count / 2, node_count / 2)
