"""A multilayer perceptron (MLP) with one hidden ReLU layer and one linear output.

scikit-learn's `MLPClassifier` holds the GIL, so several of them would not train in parallel.
These kernels release it. For training, the parameters are packed into one float32 vector, in the
order of `MLP`'s fields.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tdne_ops.kernels.jit import kernel


@dataclass(frozen=True)
class MLP:
    """relu(inputs @ hidden_weights + hidden_biases) @ output_weights + output_bias.

    Parameters
    ----------
    hidden_weights : float32 array of shape (input_count, unit_count)
    hidden_biases : float32 array of shape (unit_count,)
    output_weights : float32 array of shape (unit_count,)
    output_bias : float32 array of shape (1,)
    """

    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    @classmethod
    def from_parameters(cls, parameters: np.ndarray, input_count: int) -> Self:
        """Unpack a parameter vector. The fields are views of it."""
        unit_count = len(parameters) // (input_count + 2)
        boundaries = [input_count * unit_count, -unit_count - 1, -1]
        weights, hidden_biases, output_weights, output_bias = np.split(parameters, boundaries)
        hidden_weights = weights.reshape(input_count, unit_count)
        return cls(hidden_weights, hidden_biases, output_weights, output_bias)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Run the forward pass: return one float32 output for each row of `inputs`."""
        projections = inputs @ self.hidden_weights
        outputs = _compute_outputs(projections, self.hidden_biases, self.output_weights)
        return outputs + self.output_bias


def initialize_parameters(
    input_count: int, unit_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw a parameter vector uniformly from ±sqrt(6 / input_count): He initialization.

    References
    ----------
    K. He, X. Zhang, S. Ren and J. Sun, "Delving Deep into Rectifiers: Surpassing Human-Level
    Performance on ImageNet Classification", ICCV, 2015.
    """
    parameter_count = (input_count + 2) * unit_count + 1
    return rng.uniform(-1, 1, parameter_count).astype(np.float32) * (6 / input_count) ** 0.5


@kernel
def compute_gradient(
    parameters: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
    uses_log_loss: bool,
    workspace: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Backpropagate the weighted mean loss of one minibatch. All arrays are float32.

    Parameters
    ----------
    parameters : array of shape (parameter_count,)
    inputs : array of shape (row_count, input_count)
    targets, sample_weights : arrays of shape (row_count,)
    uses_log_loss : bool
        If true, the output is a logit, and the loss is the binary cross-entropy. Otherwise the
        loss is half the squared error.
    workspace : array of shape (row_count, unit_count)
        Overwritten: by the hidden layer's projections, and then by the loss's gradient in them.
    gradient : array of shape (parameter_count,)
        Overwritten by the result.
    """
    zero, one = np.float32(0), np.float32(1)
    row_count, input_count = inputs.shape
    unit_count = workspace.shape[1]
    biases_start = input_count * unit_count
    outputs_start = biases_start + unit_count
    hidden_biases = parameters[biases_start:outputs_start]
    output_weights = parameters[outputs_start:-1]
    hidden_bias_gradient = gradient[biases_start:outputs_start]
    output_weight_gradient = gradient[outputs_start:-1]
    normalized_weights = sample_weights / sample_weights.sum()

    np.dot(inputs, parameters[:biases_start].reshape(input_count, unit_count), workspace)
    outputs = _compute_outputs(workspace, hidden_biases, output_weights)

    gradient[biases_start:] = 0
    for row in range(row_count):
        output = outputs[row] + parameters[-1]
        prediction = one / (one + np.exp(-output)) if uses_log_loss else output
        error = (prediction - targets[row]) * normalized_weights[row]
        gradient[-1] += error
        for unit in range(unit_count):
            activation = max(workspace[row, unit] + hidden_biases[unit], zero)
            workspace[row, unit] = error * output_weights[unit] if activation > 0 else zero
            output_weight_gradient[unit] += error * activation
            hidden_bias_gradient[unit] += workspace[row, unit]
    np.dot(inputs.T, workspace, gradient[:biases_start].reshape(input_count, unit_count))


@kernel
def _compute_outputs(
    projections: np.ndarray, hidden_biases: np.ndarray, output_weights: np.ndarray
) -> np.ndarray:
    """Return relu(projections + hidden_biases) @ output_weights, in one pass."""
    outputs = np.empty(len(projections), np.float32)
    for row in range(len(projections)):
        total = np.float32(0)
        for unit in range(len(hidden_biases)):
            activation = max(projections[row, unit] + hidden_biases[unit], np.float32(0))
            total += activation * output_weights[unit]
        outputs[row] = total
    return outputs
