"""The whole training procedure, on examples whose true logits are known."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import expit

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.link_prediction.ranker.model import SCORING_BATCH_SIZE
from tdne_ops.link_prediction.ranker.training import train_ranker

FEATURE_COUNT = 16


def generate_examples(row_count, seed):
    """Return features of very different scales, labels, and logits that are not monotonic."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(row_count, FEATURE_COUNT))
    logits = 2 * np.abs(latent[:, 0]) + latent[:, 1] - 4
    features = (latent * np.resize([1e4, 1e-3, 1, 0], FEATURE_COUNT)).astype(np.float32)
    return features, rng.random(row_count) < expit(logits), logits


def train_example_ranker(seed=0, n_jobs=1):
    features, labels, _ = generate_examples(40_000, seed=0)
    sample_weights = np.ones(len(labels), np.float32)
    with open_cpu_backend(n_jobs) as backend:
        return train_ranker(np.array_split(features, 5), labels, sample_weights, 3, seed, backend)


@pytest.fixture(scope="module")
def ranker():
    return train_example_ranker()


def test_ranker_recovers_true_probabilities_on_new_examples(ranker):
    features, _, logits = generate_examples(2 * SCORING_BATCH_SIZE + 1, seed=1)
    probabilities, expected = expit(ranker(features)), expit(logits)
    assert np.mean((probabilities - expected) ** 2) < 0.1 * expected.var()  # R² > 0.9
    assert probabilities.mean() == pytest.approx(expected.mean(), abs=0.01)


def test_ranker_accepts_empty_input(ranker):
    assert ranker(np.empty((0, FEATURE_COUNT), np.float32)).shape == (0,)


def test_weights_do_not_depend_on_thread_count(ranker):
    np.testing.assert_equal(astuple(train_example_ranker(n_jobs=3)), astuple(ranker))


def test_weights_depend_on_seed(ranker):
    other_weights = train_example_ranker(seed=1).network.hidden_weights
    assert not np.allclose(other_weights, ranker.network.hidden_weights)
