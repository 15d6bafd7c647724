"""Count the previous run's predicted links that have since become edges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdne_ops.pipeline.alignment import can_align
from tdne_ops.pipeline.previous_run import find_previous_run
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.run import Run
from tdne_ops.storage.schemas import LINKS_TABLE, SOURCE_COLUMN, TARGET_COLUMN
from tdne_ops.storage.snapshot import load_seeds


class LinkCounts(NamedTuple):
    """The previous run's links: how many are edges now, and how many there were."""

    confirmed: int
    total: int


def count_confirmed_links(
    run: Run, seeds: pd.Index, contains_edges: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> LinkCounts | None:
    """Look up the previous run's links in the graph of `run`.

    Parameters
    ----------
    run : Run
    seeds : pandas.Index
        The seeds of the nodes of `run`.
    contains_edges : callable
        Takes source and target indexes, and returns whether each pair is a target edge.

    Returns
    -------
    LinkCounts or None
        None if there is no previous run, or the count would be misleading.
    """
    previous_run = find_previous_run(run)
    # With other target edges, a pair can be an edge although the database has not changed.
    if previous_run is None or not _have_same_target_edges(previous_run, run):
        return None
    previous_seeds = load_seeds(previous_run)
    if not can_align(previous_seeds, seeds):
        return None  # too few nodes are identified, so the count would be near zero
    current_indexes = seeds.get_indexer(previous_seeds)
    links = previous_run.read_table(LINKS_TABLE, [SOURCE_COLUMN, TARGET_COLUMN])
    sources = current_indexes[links[SOURCE_COLUMN].to_numpy()]
    targets = current_indexes[links[TARGET_COLUMN].to_numpy()]
    has_endpoints = (sources >= 0) & (targets >= 0)
    is_edge = contains_edges(sources[has_endpoints], targets[has_endpoints])
    return LinkCounts(confirmed=int(is_edge.sum()), total=len(links))


def _have_same_target_edges(previous_run: Run, run: Run) -> bool:
    """Return whether the two runs' settings define the edges to predict in the same way."""
    previous_job, job = previous_run.job, run.job
    if (
        previous_job.links != job.links
        or previous_job.orientation != job.orientation
        or previous_job.query != job.query
        or previous_job.target_relationship_type != job.target_relationship_type
    ):
        return False
    if job.target_relationship_type:
        return True
    # A type that is new in the database is not a change of settings.
    if set(previous_job.relationship_types or []) == set(job.relationship_types or []):
        return True
    return _load_projected_types(previous_run) == _load_projected_types(run)


def _load_projected_types(run: Run) -> list[str]:
    return run.read_metadata(ExtractMetadata).projection.relationship_types
