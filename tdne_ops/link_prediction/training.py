"""Self-supervised training: hold out edges, and label the candidates that recover them."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.graph.sparse import contains_entries
from tdne_ops.link_prediction.calibration import Calibrator, fit_calibrator
from tdne_ops.link_prediction.candidates.batch import CandidateBatch
from tdne_ops.link_prediction.candidates.generator import CandidateGenerator
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.candidates.sampling import NegativeSampling
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.ranker.model import Ranker
from tdne_ops.link_prediction.ranker.training import train_ranker
from tdne_ops.link_prediction.splits import (
    FOLD_COUNT,
    EdgeSplit,
    RandomStream,
    iterate_folds,
    sample_nodes,
)
from tdne_ops.link_prediction.top_k import ScoredPairs, find_top_indexes
from tdne_ops.link_prediction.traversal.limits import SearchLimits
from tdne_ops.progress import track_progress


@dataclass(frozen=True)
class TrainingOptions:
    """Tuning values for collecting the training examples."""

    # No ranker is trained with fewer target edges, or with fewer examples of either class.
    min_edge_count: int = 200
    min_class_size: int = 100
    # Folds are added until this many adjacency entries have been held out.
    target_held_out_count: int = 30_000
    # A small graph is partitioned into folds up to this many times (repeated k-fold).
    max_repeat_count: int = 3
    # The expected number of sources over all the folds of one repeat, before subsampling.
    sources_per_repeat: int = 50_000
    # One in this many sources with no held-out edge is kept, with this sample weight.
    source_subsampling_factor: int = 4
    # Likewise for the candidates that no generator ranked near its top.
    candidate_subsampling_factor: int = 4
    # The calibrator is fitted to the best candidates: this many for each positive example.
    calibration_pairs_per_positive: int = 4
    # The number of those pairs that are scored again on the graph that is predicted on.
    rescored_pair_count: int = 8000


OPTIONS = TrainingOptions()


class TrainingExamples(NamedTuple):
    """Candidates in batches, and a label and a sample weight for each one, in the same order."""

    batches: list[CandidateBatch]
    labels: np.ndarray  # whether the candidate is a held-out edge
    sample_weights: np.ndarray  # the number of candidates that it represents


class TrainingResult(NamedTuple):
    """A ranker, and its highest-scoring training examples, from which it is calibrated."""

    ranker: Ranker
    top_pairs: ScoredPairs
    labels: np.ndarray
    sample_weights: np.ndarray

    def fit_calibrator(self, generator: CandidateGenerator, holdout_count: int) -> Calibrator:
        """Calibrate the ranker for the graph of `generator`.

        Parameters
        ----------
        generator : CandidateGenerator
            The generator whose candidates will be scored.
        holdout_count : int
            How many times a fold was removed from that graph to obtain the training graphs.
        """
        pairs = self._sample_absent_pairs(generator.index.dataset)
        batches = generator.score_pairs(self.ranker, pairs.source, pairs.target)
        new_scores = ScoredPairs.concatenate(batches).score
        scores = self.top_pairs.score
        calibrator = fit_calibrator(scores, self.labels, self.sample_weights, holdout_count)
        return calibrator.adapt(pairs.score, new_scores)

    def _sample_absent_pairs(self, dataset: LinkDataset) -> ScoredPairs:
        """Return a weighted sample of the top pairs that are no edges, sorted by source.

        References
        ----------
        Efraimidis and Spirakis, "Weighted random sampling with a reservoir", Information
        Processing Letters 97, 2006.
        """
        is_edge = dataset.is_target_edge(self.top_pairs.source, self.top_pairs.target)
        rows = np.flatnonzero(~is_edge)
        draws = np.random.default_rng(0).exponential(1 / self.sample_weights[rows])
        pairs = self.top_pairs.take(rows[find_top_indexes(-draws, OPTIONS.rescored_pair_count)])
        return pairs.take(np.argsort(pairs.source, kind="stable"))


def train_on_dataset(dataset: LinkDataset, seed: int, backend: CpuBackend) -> TrainingResult | None:
    """Train a ranker on `dataset`. Return None if it yields too few examples."""
    if not (examples := collect_training_examples(dataset, seed, backend)):
        return None
    batches, labels, sample_weights = examples
    teacher_count = SearchLimits.for_node_count(dataset.node_count).teacher_count
    features = [batch.features for batch in batches]
    ranker = train_ranker(features, labels, sample_weights, teacher_count, seed, backend)

    scored_batches = backend.pool.starmap(lambda batch: batch.compute_scores(ranker), zip(batches))
    pairs = ScoredPairs.concatenate(scored_batches)
    top_fraction = OPTIONS.calibration_pairs_per_positive * labels.mean()
    is_top = pairs.score >= np.quantile(pairs.score, max(1 - top_fraction, 0))
    return TrainingResult(ranker, pairs.take(is_top), labels[is_top], sample_weights[is_top])


def collect_training_examples(
    dataset: LinkDataset, seed: int, backend: CpuBackend
) -> TrainingExamples | None:
    """Generate labeled candidates on several folds. Return None if there are too few."""
    if dataset.target_edges.edge_count < OPTIONS.min_edge_count:
        return None
    entry_count = dataset.target_edges.adjacency.nnz
    required_fold_count = math.ceil(OPTIONS.target_held_out_count * FOLD_COUNT / entry_count)
    fold_count = min(required_fold_count, FOLD_COUNT * OPTIONS.max_repeat_count)
    seeds = [(seed, RandomStream.TRAINING_FOLDS, i) for i in range(_count_repeats(fold_count))]
    splits = islice(chain(*(iterate_folds(dataset, seed) for seed in seeds)), fold_count)

    parts: list[TrainingExamples] = []
    for fold_index, split in enumerate(track_progress("train the ranker", splits, fold_count)):
        parts += _collect_fold(split, fold_index, fold_count, seed, backend)
    if not parts:
        return None
    labels = np.concatenate([part.labels for part in parts])
    if min(labels.sum(), (~labels).sum()) < OPTIONS.min_class_size:
        return None
    batches = [batch for part in parts for batch in part.batches]
    sample_weights = np.concatenate([part.sample_weights for part in parts])
    return TrainingExamples(batches, labels, sample_weights)


def _count_repeats(fold_count: int) -> int:
    return math.ceil(fold_count / FOLD_COUNT)


def _collect_fold(
    split: EdgeSplit, fold_index: int, fold_count: int, seed: int, backend: CpuBackend
) -> list[TrainingExamples]:
    train, held_out = split
    index = build_candidate_index(train, seed, backend)
    repeat_count = _count_repeats(fold_count)
    source_count = repeat_count * OPTIONS.sources_per_repeat / max(fold_count, 2)
    source_fraction = min(source_count / max(len(index.sources), 1), 1)
    probabilities = source_fraction / _compute_source_weights(held_out, index.sources)
    sample_seed = seed, RandomStream.TRAINING_SOURCES, fold_index
    sources = sample_nodes(train, index.sources, probabilities, sample_seed)

    sampling = NegativeSampling(
        held_out_offsets=held_out.indptr.astype(np.int32, copy=False),
        held_out_targets=held_out.indices.astype(np.int32, copy=False),
        leading_interval=repeat_count,
        trailing_interval=repeat_count * OPTIONS.candidate_subsampling_factor,
        node_hashes=train.target_edges.node_hashes,
        salt=seed << 8 | fold_index,
    )
    generator = CandidateGenerator(index, backend)
    return list(generator.map_candidates(partial(_label_batch, held_out), sources, 0, sampling))


def _compute_source_weights(held_out: sp.csr_array, sources: np.ndarray) -> np.ndarray:
    """A source with no held-out edge yields only negatives, so such sources are subsampled."""
    has_held_out_edge = held_out.indptr[sources + 1] > held_out.indptr[sources]
    return np.where(has_held_out_edge, 1, OPTIONS.source_subsampling_factor)


def _label_batch(held_out: sp.csr_array, batch: CandidateBatch) -> TrainingExamples:
    labels = contains_entries(held_out, batch.source, batch.target)
    sample_weights = batch.sample_weight * _compute_source_weights(held_out, batch.source)
    copied_batch = CandidateBatch(*map(np.copy, batch))  # the generator reuses its buffers
    return TrainingExamples([copied_batch], labels, sample_weights.astype(np.float32))
