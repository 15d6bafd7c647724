"""Train the ranker to distinguish held-out edges from the other candidates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.ranker.compression import compress_features
from tdne_ops.link_prediction.ranker.distillation import distill_ensemble
from tdne_ops.link_prediction.ranker.mining import gather_rows, mine_hard_negatives
from tdne_ops.link_prediction.ranker.mlp import MLP
from tdne_ops.link_prediction.ranker.model import Ranker

STATISTICS_STRIDE = 5  # one row in this many is used for the mean and the standard deviation
STANDARD_DEVIATION_EPSILON = 0.01  # keeps a nearly constant input from being amplified


def train_ranker(
    feature_batches: Sequence[np.ndarray],
    labels: np.ndarray,
    sample_weights: np.ndarray,
    teacher_count: int,
    seed: int,
    backend: CpuBackend,
) -> Ranker:
    """Mine hard negatives, train an ensemble of MLPs on them, and distill it into one MLP.

    Parameters
    ----------
    feature_batches : sequence of float32 arrays of shape (batch_size, feature_count)
        The candidates' features. Their concatenation has one row for each label.
    labels : bool array of shape (candidate_count,)
        Whether each candidate is a held-out edge. Both values must occur.
    sample_weights : float32 array of shape (candidate_count,)
        The number of candidates that each row represents after subsampling.
    teacher_count : int
        The size of the ensemble.
    seed : int
        Determines the result, whatever the number of threads.
    backend : CpuBackend

    Returns
    -------
    Ranker
    """
    rng = np.random.default_rng(seed)
    sample = mine_hard_negatives(feature_batches, labels, sample_weights, rng, backend)
    feature_scale = sample.feature_scale
    inputs = compress_features(gather_rows(feature_batches, sample.row_indexes), feature_scale)
    means, standard_deviations = _standardize_in_place(inputs)
    student = distill_ensemble(
        inputs, sample.labels, sample.importance_weights, teacher_count, rng, backend
    )
    network = _fold_standardization(student, means, standard_deviations)
    output_bias = network.output_bias + sample.logit_offset
    return Ranker(feature_scale, replace(network, output_bias=output_bias))


def _standardize_in_place(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Center and scale each column, and return the means and the standard deviations."""
    subsample = inputs[::STATISTICS_STRIDE]
    means = subsample.mean(axis=0)
    standard_deviations = subsample.std(axis=0) + np.float32(STANDARD_DEVIATION_EPSILON)
    inputs -= means
    inputs /= standard_deviations
    return means, standard_deviations


def _fold_standardization(network: MLP, means: np.ndarray, standard_deviations: np.ndarray) -> MLP:
    """Return the equivalent MLP for inputs that are not standardized."""
    hidden_weights = network.hidden_weights / standard_deviations[:, None]
    hidden_biases = network.hidden_biases - means @ hidden_weights
    return replace(network, hidden_weights=hidden_weights, hidden_biases=hidden_biases)
