"""Fit an MLP by minibatch Adam.

Unlike the published algorithm, this variant does not correct the first moment's initial bias,
which only adds to the warmup. It adds epsilon to the squared gradient, inside the square root.

References
----------
D. P. Kingma and J. Ba, "Adam: A Method for Stochastic Optimization", ICLR, 2015.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from tdne_ops.kernels.jit import kernel
from tdne_ops.link_prediction.ranker.mlp import MLP, compute_gradient, initialize_parameters

BATCH_SIZE = 256
PEAK_LEARNING_RATE = 0.008
WARMUP_STEP_COUNT = 20
DECAY_SLOPE = 1.5  # the learning rate decays over the last 1 / DECAY_SLOPE of the steps
BETA_1 = 0.9  # the decay rate of the first moment
BETA_2 = 0.99  # the decay rate of the second moment
SQUARED_EPSILON = 1e-14
MIN_PARAMETER_MAGNITUDE = 1e-12  # weight decay must not produce denormal floats, which are slow


class Loss(Enum):
    """The training objective."""

    LOG = auto()  # the output is a logit, and the targets are 0 or 1
    SQUARED = auto()


@dataclass(frozen=True)
class FitOptions:
    """The hyperparameters of one MLP."""

    loss: Loss
    unit_count: int  # of the hidden layer
    step_count: int  # minibatches
    weight_decay: float  # the L2 penalty on every parameter but the output bias


def fit_mlp(
    inputs: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
    options: FitOptions,
    rng: np.random.Generator,
) -> MLP:
    """Train an MLP from a random initialization.

    Parameters
    ----------
    inputs : float32 array of shape (row_count, input_count)
        The rows must be shuffled: a minibatch is a contiguous slice, which avoids a gather.
    targets : array of shape (row_count,)
    sample_weights : float32 array of shape (row_count,)
    options : FitOptions
    rng : numpy.random.Generator
        Draws the initial parameters and the minibatches.

    Returns
    -------
    MLP
    """
    row_count, input_count = inputs.shape
    parameters = initialize_parameters(input_count, options.unit_count, rng)
    batch_starts = rng.integers(max(row_count - BATCH_SIZE, 0) + 1, size=options.step_count)
    _run_adam(
        parameters,
        inputs,
        targets.astype(np.float32),
        sample_weights,
        options.loss is Loss.LOG,
        batch_starts,
        np.float32(options.weight_decay),
    )
    return MLP.from_parameters(parameters, input_count)


@kernel
def _run_adam(
    parameters: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
    uses_log_loss: bool,
    batch_starts: np.ndarray,
    weight_decay: float,
) -> None:
    """Update `parameters` in place, by one step for each element of `batch_starts`."""
    step_count = len(batch_starts)
    batch_size = min(BATCH_SIZE, len(inputs))
    unit_count = len(parameters) // (inputs.shape[1] + 2)
    workspace = np.empty((batch_size, unit_count), np.float32)
    gradient = np.zeros_like(parameters)
    first_moment = np.zeros_like(parameters)
    second_moment = np.zeros_like(parameters)
    for step in range(step_count):
        rows = slice(batch_starts[step], batch_starts[step] + batch_size)
        compute_gradient(
            parameters,
            inputs[rows],
            targets[rows],
            sample_weights[rows],
            uses_log_loss,
            workspace,
            gradient,
        )
        learning_rate = compute_learning_rate(step, step_count)
        apply_adam_step(
            parameters, gradient, first_moment, second_moment, step, learning_rate, weight_decay
        )


@kernel
def compute_learning_rate(step: int, step_count: int) -> np.float32:
    """Warm up linearly, hold, and decay linearly to zero, which averages out minibatch noise."""
    warmup_factor = (step + 1) / WARMUP_STEP_COUNT
    decay_factor = DECAY_SLOPE * (1 - step / step_count)
    return np.float32(PEAK_LEARNING_RATE * min(warmup_factor, decay_factor, 1))


@kernel
def apply_adam_step(
    parameters: np.ndarray,
    gradient: np.ndarray,
    first_moment: np.ndarray,
    second_moment: np.ndarray,
    step: int,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Update `parameters` and both moments in place. `step` counts from 0.

    The last parameter is the output bias, to which `weight_decay` does not apply.
    """
    bias_correction = np.float32(1 / (1 - BETA_2 ** (step + 1)))
    min_magnitude = np.float32(MIN_PARAMETER_MAGNITUDE)
    for index in range(len(parameters)):
        is_penalized = index < len(parameters) - 1
        penalty = weight_decay * parameters[index] if is_penalized else np.float32(0)
        derivative = gradient[index] + penalty
        square = derivative * derivative + np.float32(SQUARED_EPSILON)
        first_moment[index] += np.float32(1 - BETA_1) * (derivative - first_moment[index])
        second_moment[index] += np.float32(1 - BETA_2) * (square - second_moment[index])
        root_mean_square = np.sqrt(second_moment[index] * bias_correction)
        updated = parameters[index] - learning_rate * first_moment[index] / root_mean_square
        parameters[index] = updated if abs(updated) > min_magnitude else min_magnitude
