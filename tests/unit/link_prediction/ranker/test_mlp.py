"""The forward pass against NumPy, and the gradient against finite differences."""

import numpy as np
import pytest

from tdne_ops.link_prediction.ranker.mlp import MLP, compute_gradient, initialize_parameters

INPUT_COUNT = 7
FINITE_DIFFERENCE_STEP = 1e-6


def compute_reference_outputs(parameters, inputs, unit_count):
    """Run the forward pass in float64, unpacking `parameters` independently of `MLP`."""
    parameters = parameters.astype(np.float64)
    weight_count = INPUT_COUNT * unit_count
    hidden_weights = parameters[:weight_count].reshape(INPUT_COUNT, unit_count)
    hidden_biases, output_weights = parameters[weight_count:-1].reshape(2, unit_count)
    return np.maximum(inputs @ hidden_weights + hidden_biases, 0) @ output_weights + parameters[-1]


@pytest.mark.parametrize("unit_count", [1, 13, 48])
@pytest.mark.parametrize("row_count", [0, 1, 50])
def test_forward_pass_matches_numpy(row_count, unit_count):
    rng = np.random.default_rng(0)
    parameters = initialize_parameters(INPUT_COUNT, unit_count, rng)
    inputs = rng.normal(size=(row_count, INPUT_COUNT)).astype(np.float32)

    outputs = MLP.from_parameters(parameters, INPUT_COUNT)(inputs)

    assert outputs.dtype == np.float32
    expected = compute_reference_outputs(parameters, inputs, unit_count)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)


@pytest.mark.parametrize("unit_count", [5, 32])
@pytest.mark.parametrize("uses_log_loss", [True, False], ids=["log loss", "squared loss"])
def test_gradient_matches_central_differences(uses_log_loss, unit_count):
    rng, row_count = np.random.default_rng(0), 40
    parameters = initialize_parameters(INPUT_COUNT, unit_count, rng)
    inputs = rng.normal(size=(row_count, INPUT_COUNT)).astype(np.float32)
    targets = rng.integers(2, size=row_count) if uses_log_loss else rng.normal(size=row_count)
    targets = targets.astype(np.float32)
    sample_weights = rng.uniform(0.1, 5, row_count).astype(np.float32)

    def compute_loss(perturbation):
        outputs = compute_reference_outputs(parameters + perturbation, inputs, unit_count)
        if uses_log_loss:
            losses = np.logaddexp(0, outputs) - targets * outputs
        else:
            losses = (outputs - targets) ** 2 / 2
        return np.average(losses, weights=sample_weights)

    # Training reuses both buffers, so their previous contents must not affect the result.
    workspace = np.full((row_count, unit_count), np.nan, np.float32)
    gradient = np.full_like(parameters, np.nan)
    compute_gradient(
        parameters, inputs, targets, sample_weights, uses_log_loss, workspace, gradient
    )

    expected = [
        (compute_loss(perturbation) - compute_loss(-perturbation)) / (2 * FINITE_DIFFERENCE_STEP)
        for perturbation in FINITE_DIFFERENCE_STEP * np.eye(len(parameters))
    ]
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-5)
