"""Hard negative mining."""

import numpy as np
import pytest
from scipy.special import expit

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.link_prediction.ranker.mining import MiningOptions, gather_rows, mine_hard_negatives


def test_gather_rows_matches_indexing_the_concatenation():
    matrix = np.arange(30, dtype=np.float32).reshape(10, 3)
    batches = np.split(matrix, [0, 4, 4, 5, 10])  # the first, third and last batches are empty
    row_indexes = np.array([9, 0, 4, 4, 3, 5])
    np.testing.assert_array_equal(gather_rows(batches, row_indexes), matrix[row_indexes])


def test_mining_prefers_hard_negatives_and_weights_are_unbiased():
    rng, row_count = np.random.default_rng(0), 60_000
    features = rng.normal(size=(row_count, 3)).astype(np.float32)
    labels = rng.random(row_count) < expit(2 * features[:, 0] - 4)
    sample_weights = rng.choice([1, 4], row_count).astype(np.float32)
    sample_weights[labels] = 1
    options = MiningOptions(max_positive_count=1000, target_negative_count=10_000)

    with open_cpu_backend(1) as backend:
        batches = np.array_split(features, 7)
        sample = mine_hard_negatives(batches, labels, sample_weights, rng, backend, options)

    np.testing.assert_array_equal(sample.labels, labels[sample.row_indexes])
    assert sample.labels.sum() == 1000
    negatives = features[sample.row_indexes[~sample.labels], 0]
    negative_weights = sample.importance_weights[~sample.labels]
    assert len(negatives) == pytest.approx(10_000, rel=0.05)
    population_mean = np.average(features[~labels, 0], weights=sample_weights[~labels])
    assert negatives.mean() > population_mean + 0.3
    assert np.average(negatives, weights=negative_weights) == pytest.approx(
        population_mean, abs=0.05
    )
    sample_logit = np.log(1000 / negative_weights.sum())
    population_logit = np.log(labels.sum() / sample_weights[~labels].sum())
    assert sample_logit + sample.logit_offset == pytest.approx(population_logit, abs=0.05)
