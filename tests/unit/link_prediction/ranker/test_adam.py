"""The Adam step against NumPy, the learning rate schedule, and convergence."""

import numpy as np
import pytest
from scipy.special import expit

from tdne_ops.link_prediction.ranker.adam import (
    BATCH_SIZE,
    FitOptions,
    Loss,
    apply_adam_step,
    compute_learning_rate,
    fit_mlp,
)


def test_adam_steps_match_numpy():
    rng, parameter_count = np.random.default_rng(0), 37
    learning_rate, weight_decay = np.float32(0.01), np.float32(0.3)
    parameters = rng.normal(size=parameter_count).astype(np.float32)
    moments = np.zeros((2, parameter_count), np.float32)
    expected = parameters.astype(np.float64)
    first_moment = second_moment = 0
    is_penalized = np.arange(parameter_count) < parameter_count - 1

    for step in range(30):
        gradient = rng.normal(size=parameter_count).astype(np.float32)
        apply_adam_step(parameters, gradient, *moments, step, learning_rate, weight_decay)

        penalized_gradient = gradient + weight_decay * expected * is_penalized
        first_moment = 0.9 * first_moment + 0.1 * penalized_gradient
        second_moment = 0.99 * second_moment + 0.01 * (penalized_gradient**2 + 1e-14)
        corrected_second_moment = second_moment / (1 - 0.99 ** (step + 1))
        expected -= learning_rate * first_moment / np.sqrt(corrected_second_moment)

    np.testing.assert_allclose(parameters, expected, atol=1e-5)
    np.testing.assert_allclose(moments, [first_moment, second_moment], atol=1e-5)


def test_zero_gradient_produces_neither_nan_nor_denormal():
    parameters = np.array([0, 1e-40, -1e-20, 1], np.float32)
    gradient, *moments = np.zeros((3, 4), np.float32)

    apply_adam_step(parameters, gradient, *moments, 0, np.float32(0.01), np.float32(0))

    np.testing.assert_array_equal(parameters, np.float32([1e-12, 1e-12, 1e-12, 1]))


@pytest.mark.parametrize(
    ("step", "fraction_of_peak"), [(0, 0.05), (9, 0.5), (19, 1), (100, 1), (200, 0.5), (299, 0.005)]
)
def test_learning_rate_warms_up_holds_and_decays(step, fraction_of_peak):
    assert compute_learning_rate(step, 300) == pytest.approx(0.008 * fraction_of_peak)


@pytest.mark.parametrize("row_count", [BATCH_SIZE // 2, 4 * BATCH_SIZE])
def test_squared_loss_fits_nonlinear_function(row_count):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(row_count, 4)).astype(np.float32)
    targets = np.abs(inputs[:, 0]) - inputs[:, 1]
    options = FitOptions(Loss.SQUARED, unit_count=16, step_count=3000, weight_decay=1e-5)

    network = fit_mlp(inputs, targets, np.ones(row_count, np.float32), options, rng)

    assert np.mean((network(inputs) - targets) ** 2) < 0.01 * targets.var()


def test_log_loss_fits_weighted_class_probability():
    rng = np.random.default_rng(0)
    labels = rng.random(4000) < 0.5
    inputs = np.ones((len(labels), 4), np.float32)
    sample_weights = np.where(labels, 1, 4).astype(np.float32)
    options = FitOptions(Loss.LOG, unit_count=8, step_count=600, weight_decay=1e-5)

    network = fit_mlp(inputs, labels, sample_weights, options, rng)

    assert expit(network(inputs[:1])[0]) == pytest.approx(0.2, abs=0.02)
