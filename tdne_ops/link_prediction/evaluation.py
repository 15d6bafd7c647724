"""Measure predictions on edges that were held out from both the decomposition and the ranker."""

import numpy as np
import scipy.sparse as sp

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.config.prediction import LinkLimits
from tdne_ops.graph.sparse import contains_entries, filter_entries
from tdne_ops.link_prediction.baselines import (
    RankedLists,
    rank_by_adamic_adar,
    rank_by_degree_product,
)
from tdne_ops.link_prediction.candidates.batch import ScoreFunction
from tdne_ops.link_prediction.candidates.generator import CandidateGenerator
from tdne_ops.link_prediction.candidates.index import CandidateIndex, build_candidate_index
from tdne_ops.link_prediction.features.pairs import sum_tensor_slices
from tdne_ops.link_prediction.metrics import Evaluation, LinkMetrics
from tdne_ops.link_prediction.ranking import CandidateRanking
from tdne_ops.link_prediction.splits import EdgeSplit, RandomStream, sample_nodes
from tdne_ops.link_prediction.training import TrainingResult
from tdne_ops.link_prediction.traversal.neighbors import TOTAL_DEGREE

TARGET_HELD_OUT_COUNT = 10_000  # with more held-out edges, a sample of the sources is evaluated
RECALL_CUTOFF = 10
CALIBRATION_BIN_COUNT = 10


def evaluate_split(
    split: EdgeSplit, training: TrainingResult | None, seed: int, backend: CpuBackend
) -> Evaluation:
    """Measure the ranker and the baselines on the held-out edges.

    Parameters
    ----------
    split : EdgeSplit
        A held-out edge counts only if both its endpoints have a training edge.
    training : TrainingResult or None
        It must come from `split.train` alone. With None, the tensor's scores are evaluated.
    seed : int
    backend : CpuBackend
    """
    index = build_candidate_index(split.train, seed, backend)
    held_out = _drop_isolated_endpoints(split.held_out, index)
    sources = _sample_sources(held_out, index, seed)
    held_out_count = int(np.diff(held_out.indptr)[sources].sum())
    if not held_out_count:
        return Evaluation(held_out_count=0, is_trained=training is not None)

    generator = CandidateGenerator(index, backend)
    score_function = training.ranker if training else sum_tensor_slices
    lists = rank_by_score_function(generator, score_function, sources, held_out_count)
    calibration = []
    if training and len(lists.overall.score) >= CALIBRATION_BIN_COUNT:
        probabilities = training.fit_calibrator(generator, holdout_count=1)(lists.overall.score)
        labels = contains_entries(held_out, lists.overall.source, lists.overall.target)
        calibration = compute_calibration_curve(probabilities, labels)

    adamic_adar = rank_by_adamic_adar(generator, sources, held_out_count, RECALL_CUTOFF)
    degree_product = rank_by_degree_product(index, sources, held_out_count, RECALL_CUTOFF, backend)
    return Evaluation(
        held_out_count=held_out_count,
        is_trained=training is not None,
        calibration=calibration,
        tdne=compute_metrics(lists, held_out, sources),
        adamic_adar=compute_metrics(adamic_adar, held_out, sources),
        degree_product=compute_metrics(degree_product, held_out, sources),
    )


def rank_by_score_function(
    generator: CandidateGenerator, score_function: ScoreFunction, sources: np.ndarray, top_n: int
) -> RankedLists:
    """Score the candidates of `sources` once, and select both lists from them."""
    overall = CandidateRanking(generator, score_function, LinkLimits(top_n, None), sources)
    by_source = CandidateRanking(
        generator, score_function, LinkLimits(None, RECALL_CUTOFF), sources
    )
    batches = list(by_source.score_candidates(sources))
    return RankedLists(overall.merge_batches(batches), by_source.merge_batches(batches))


def compute_metrics(lists: RankedLists, held_out: sp.csr_array, sources: np.ndarray) -> LinkMetrics:
    """Return the precision and the recall of `lists` on the held-out edges of `sources`."""
    overall, by_source = lists
    held_out_counts = np.diff(held_out.indptr)[sources]
    hit_count = contains_entries(held_out, overall.source, overall.target).sum()
    precision = hit_count / held_out_counts.sum()

    is_hit = contains_entries(held_out, by_source.source, by_source.target)
    hit_counts = np.bincount(by_source.source, is_hit, held_out.shape[0])[sources]
    is_evaluated = held_out_counts > 0
    recalls = hit_counts[is_evaluated] / np.minimum(held_out_counts[is_evaluated], RECALL_CUTOFF)
    return LinkMetrics(float(precision), float(recalls.mean()))


def compute_calibration_curve(probabilities: np.ndarray, labels: np.ndarray) -> list[list[float]]:
    """Return the mean probability and the mean label of each decile of a ranked list."""
    deciles = np.array_split(np.c_[probabilities, labels], CALIBRATION_BIN_COUNT)
    return [decile.mean(axis=0).round(3).tolist() for decile in deciles]


def _drop_isolated_endpoints(held_out: sp.csr_array, index: CandidateIndex) -> sp.csr_array:
    has_edge = index.neighbor_lists.degrees[:, TOTAL_DEGREE] > 0
    entries = held_out.tocoo()
    return filter_entries(held_out, has_edge[entries.row] & has_edge[entries.col])


def _sample_sources(held_out: sp.csr_array, index: CandidateIndex, seed: int) -> np.ndarray:
    # A source that the training constraints exclude still counts with its held-out edges.
    excluded_sources = np.setdiff1d(np.flatnonzero(np.diff(held_out.indptr)), index.sources)
    sources = np.r_[index.sources, excluded_sources]
    probability = TARGET_HELD_OUT_COUNT / max(held_out.nnz, 1)
    return sample_nodes(
        index.dataset, sources, probability, (seed, RandomStream.EVALUATION_SOURCES)
    )
