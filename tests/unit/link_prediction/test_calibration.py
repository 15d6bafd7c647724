"""Positive-unlabeled calibration, on scores whose true probabilities are known."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logit

from tdne_ops.link_prediction.calibration import Calibrator, compute_log_loss, fit_calibrator

IDENTITY = Calibrator(knots=np.empty(0), coefficients=np.array([0.0, 1.0]), logit_offset=0.0)


def compute_true_logits(scores):
    return np.where(scores < 1, 2 * scores - 2, scores - 1)


def generate_examples(row_count, label_frequency=0.5):
    """Return scores, and labels that mark a random `label_frequency` of the true links."""
    rng = np.random.default_rng(0)
    scores = rng.uniform(-2, 3, row_count).astype(np.float32)
    is_link = rng.random(row_count) < expit(compute_true_logits(scores))
    return scores, is_link & (rng.random(row_count) < label_frequency)


def test_logit_is_piecewise_linear_and_capped_before_the_offset():
    calibrator = Calibrator(np.array([-1.0, 2.0]), np.array([0.5, 3, 1, 0.25]), logit_offset=-1.0)
    logits = logit(calibrator(np.array([-2.0, -1, 0, 2, 6, 100])))
    np.testing.assert_allclose(logits, np.array([-3.5, -0.5, 0.5, 2.5, 3.5, 4.5]) - 1)


@pytest.mark.parametrize(
    ("holdout_count", "held_out_fraction", "missing_fraction"),
    [(1, 0.09, 0.19), (2, 0.081, 0.271)],
)
def test_fit_recovers_probabilities_from_partial_labels(
    holdout_count, held_out_fraction, missing_fraction
):
    scores, labels = generate_examples(200_000, held_out_fraction / missing_fraction)

    calibrator = fit_calibrator(scores, labels, np.ones(len(scores)), holdout_count)

    grid = np.linspace(-1.5, 2.5, 20)
    odds = np.exp(compute_true_logits(grid)) * 0.1 / missing_fraction
    np.testing.assert_allclose(calibrator(grid), odds / (1 + odds), atol=0.03)


@pytest.mark.parametrize(("positive_count", "knot_count"), [(1999, 0), (4000, 2), (20_000, 6)])
def test_knot_count_grows_with_positive_count(positive_count, knot_count):
    scores = np.linspace(3, -3, 40_000)
    labels = np.arange(len(scores)) < positive_count
    calibrator = fit_calibrator(scores, labels, np.ones(len(scores)), 1)
    assert len(calibrator.knots) == knot_count
    assert len(calibrator.coefficients) == knot_count + 2


def test_map_increases_even_if_labels_contradict_scores():
    scores, labels = generate_examples(30_000)
    calibrator = fit_calibrator(-scores, labels, np.ones(len(scores)), 1)
    assert (np.diff(calibrator(np.linspace(-5, 5, 100))) > 0).all()


def test_sample_weight_is_equivalent_to_repetition():
    scores, labels = generate_examples(3000)
    counts = np.where(labels, 1, 3)
    weighted = fit_calibrator(scores, labels, counts.astype(np.float32), 1)
    repeated = fit_calibrator(
        scores.repeat(counts), labels.repeat(counts), np.ones(counts.sum()), 1
    )
    np.testing.assert_equal(astuple(weighted), astuple(repeated))


def test_log_loss_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    coefficients = rng.normal(size=4)
    arguments = rng.normal(size=(50, 4)), rng.random(50) < 0.3, rng.uniform(1, 4, 50), 0.47
    expected = approx_fprime(coefficients, lambda point: compute_log_loss(point, *arguments)[0])
    np.testing.assert_allclose(compute_log_loss(coefficients, *arguments)[1], expected, rtol=1e-4)


def test_adapt_cancels_85_percent_of_a_score_shift():
    scores = np.linspace(-3, 2, 1000)
    adapted = IDENTITY.adapt(scores, scores + 2)
    np.testing.assert_allclose(adapted(scores + 2), expit(scores + 0.15 * 2))
    np.testing.assert_allclose(IDENTITY(scores), expit(scores))


def test_adapt_interpolates_between_quantiles():
    scores = np.linspace(0, 1, 1001)
    adapted = IDENTITY.adapt(scores, 3 * scores)
    upper_scores = scores[500:990]
    np.testing.assert_allclose(adapted(3 * upper_scores), expit((1 + 0.15 * 2) * upper_scores))


def test_adapt_without_pairs_changes_nothing():
    assert IDENTITY.adapt(np.empty(0), np.empty(0)) is IDENTITY
