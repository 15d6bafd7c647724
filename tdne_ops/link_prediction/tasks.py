"""The steps of a prediction, as functions that an executor can run on any machine.

Each takes picklable arguments, followed by the `CpuBackend` of the machine that runs it.
"""

from typing import NamedTuple

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.validation import check_finite
from tdne_ops.config.prediction import LinkLimits
from tdne_ops.link_prediction.candidates.generator import CandidateGenerator
from tdne_ops.link_prediction.candidates.index import CandidateIndex
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.evaluation import evaluate_split
from tdne_ops.link_prediction.explanations import explain_links
from tdne_ops.link_prediction.metrics import Evaluation
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.link_prediction.predicted_links import PredictedLinks
from tdne_ops.link_prediction.ranking import CandidateRanking
from tdne_ops.link_prediction.splits import split_randomly
from tdne_ops.link_prediction.top_k import ScoredPairs
from tdne_ops.link_prediction.training import TrainingResult, train_on_dataset


class TrainingOutcome(NamedTuple):
    """A ranker that is not yet calibrated."""

    result: TrainingResult | None
    holdout_count: int  # the folds that the training graphs lack, against the whole graph
    evaluation: Evaluation | None = None


def train_on_all_edges(dataset: LinkDataset, seed: int, backend: CpuBackend) -> TrainingOutcome:
    """Train a ranker with no fold reserved for evaluation."""
    return TrainingOutcome(train_on_dataset(dataset, seed, backend), holdout_count=1)


def train_and_evaluate(dataset: LinkDataset, seed: int, backend: CpuBackend) -> TrainingOutcome:
    """Train a ranker without a random fold, and evaluate it on that fold."""
    split = split_randomly(dataset, seed)
    result = train_on_dataset(split.train, seed, backend)
    evaluation = evaluate_split(split, result, seed, backend)
    return TrainingOutcome(result, holdout_count=2, evaluation=evaluation)


def calibrate_model(
    outcome: TrainingOutcome, index: CandidateIndex, backend: CpuBackend
) -> LinkModel:
    """Return the model whose probabilities hold for the graph of `index`."""
    if not outcome.result:
        return LinkModel(index.feature_schema, None, None)
    generator = CandidateGenerator(index, backend)
    calibrator = outcome.result.fit_calibrator(generator, outcome.holdout_count)
    return LinkModel(index.feature_schema, outcome.result.ranker, calibrator)


def rank_partition(
    index: CandidateIndex,
    model: LinkModel,
    limits: LinkLimits,
    partition_index: int,
    partition_count: int,
    backend: CpuBackend,
) -> ScoredPairs:
    """Return the best candidates of one partition of the sources."""
    ranking = CandidateRanking(CandidateGenerator(index, backend), model.score_function, limits)
    return ranking.rank_partition(partition_index, partition_count)


def select_links(
    index: CandidateIndex,
    model: LinkModel,
    limits: LinkLimits,
    partitions: list[ScoredPairs],
    min_probability: float | None,
    backend: CpuBackend,
) -> PredictedLinks:
    """Merge the results of `rank_partition`, and add probabilities and explanations."""
    ranking = CandidateRanking(CandidateGenerator(index, backend), model.score_function, limits)
    pairs = ranking.merge_batches(partitions) if partitions else ScoredPairs.concatenate([])
    check_finite("link scores", pairs.score)

    probabilities = np.full(len(pairs.score), np.nan)
    if model.calibrator:
        probabilities = model.calibrator(pairs.score)
        check_finite("link probabilities", probabilities)
    if min_probability:
        is_likely = probabilities >= min_probability
        pairs, probabilities = pairs.take(is_likely), probabilities[is_likely]

    directed = index.dataset.target_edges.directed
    reasons, via = explain_links(
        index.neighbor_lists, pairs.source, pairs.target, directed, backend
    )
    return PredictedLinks(*pairs, probabilities, reasons, via)
