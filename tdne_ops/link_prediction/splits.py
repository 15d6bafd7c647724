"""Split the target edges into training edges and held-out edges."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.errors import InputError
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.sparse import filter_entries
from tdne_ops.kernels.hashing import draw_uniform
from tdne_ops.link_prediction.dataset import LinkDataset

FOLD_COUNT = 10


class RandomStream(IntEnum):
    """A component of a seed that makes the draws for different purposes independent."""

    EVALUATION_FOLD = 0
    TRAINING_FOLDS = 1
    TRAINING_SOURCES = 2
    EVALUATION_SOURCES = 3


class EdgeSplit(NamedTuple):
    """A dataset without some of its target edges, and those edges."""

    train: LinkDataset
    held_out: sp.csr_array


def iterate_folds(dataset: LinkDataset, seed: tuple[int, ...]) -> Iterator[EdgeSplit]:
    """Yield the `FOLD_COUNT` splits of a k-fold partition of the target edges.

    An edge's fold depends only on `seed` and its endpoints' hashes, so it is stable across runs.
    """
    graph = dataset.target_edges
    fold_ids = _assign_folds(dataset, seed)
    for fold_id in range(FOLD_COUNT):
        train_edges = filter_entries(graph.adjacency, fold_ids != fold_id)
        train = replace(dataset, target_edges=graph.with_edges(train_edges, graph.directed))
        yield EdgeSplit(train, filter_entries(graph.adjacency, fold_ids == fold_id))


def split_randomly(dataset: LinkDataset, seed: int) -> EdgeSplit:
    """Hold out one random fold for evaluation."""
    train, held_out = next(iterate_folds(dataset, (seed, RandomStream.EVALUATION_FOLD)))
    # The allowed classes of the whole graph would leak the held-out edges.
    return EdgeSplit(train.infer_allowed_classes(), _select_allowed(dataset, held_out))


def split_by_time(
    dataset: LinkDataset, snapshot: GraphSnapshot, settings: PredictionSettings
) -> EdgeSplit:
    """Hold out the pairs that were first linked in the latest fold of the target edges.

    Parameters
    ----------
    dataset : LinkDataset
        The dataset of `snapshot` and `settings`.
    snapshot : GraphSnapshot
        Provides the timestamps. An edge without one counts as the oldest. The training set has no
        edge, of any type, from the cutoff time or later.
    settings : PredictionSettings

    Raises
    ------
    InputError
        If the target edges have fewer than two distinct timestamps.
    """
    edges = snapshot.edges
    timestamps = np.zeros(len(edges)) if edges.timestamp is None else edges.timestamp
    timestamps = np.where(np.isnan(timestamps), -np.inf, timestamps)
    target_type = settings.target_relationship_type
    cutoff = _find_cutoff(timestamps[edges.match_type(target_type)] if target_type else timestamps)

    earlier_snapshot = replace(snapshot, edges=edges.take(timestamps < cutoff))
    train = LinkDataset.from_snapshot(earlier_snapshot, settings)
    graph = dataset.target_edges
    is_new = ~train.is_target_edge(graph.entry_rows, graph.adjacency.indices)
    return EdgeSplit(train, _select_allowed(dataset, filter_entries(graph.adjacency, is_new)))


def sample_nodes(
    dataset: LinkDataset, nodes: np.ndarray, probability: float | np.ndarray, seed: tuple[int, ...]
) -> np.ndarray:
    """Keep each of `nodes` with its `probability`, by a draw from its hash and `seed`."""
    return nodes[draw_uniform(dataset.target_edges.node_hashes[nodes], seed) < probability]


def _assign_folds(dataset: LinkDataset, seed: tuple[int, ...]) -> np.ndarray:
    """Return the fold of each stored entry. Both entries of an undirected edge share one."""
    graph = dataset.target_edges
    hashes = graph.node_hashes
    source_hashes = hashes * np.uint64(3) if graph.directed else hashes
    pair_hashes = np.repeat(source_hashes, np.diff(graph.adjacency.indptr))
    pair_hashes += hashes[graph.adjacency.indices]
    return (draw_uniform(pair_hashes, seed) * FOLD_COUNT).astype(np.int8)


def _find_cutoff(timestamps: np.ndarray) -> float:
    """Return the first time of the latest fold. Ties move it so that both sides are nonempty."""
    distinct_times = np.unique(timestamps)
    if len(distinct_times) < 2:
        raise InputError("The edges all have the same time, or none. Choose another --time.")
    quantile = np.quantile(timestamps, 1 - 1 / FOLD_COUNT, method="higher")
    return float(max(quantile, distinct_times[1]))


def _select_allowed(dataset: LinkDataset, edges: sp.csr_array) -> sp.csr_array:
    """Filter by the whole graph's constraints: an edge that training would exclude is a miss."""
    entries = edges.tocoo()
    return filter_entries(edges, dataset.is_allowed(entries.row, entries.col))
