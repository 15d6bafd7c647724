"""The test for a drop in precision between two runs, for the quality gate and the report."""

import math
from dataclasses import dataclass

from tdne_ops.storage.metrics import EvaluationMetadata


@dataclass(frozen=True)
class PrecisionDropThresholds:
    """A drop counts only if it is both large and statistically significant."""

    # The drop must exceed this fraction of the previous precision,
    max_relative_drop: float
    # and this number of standard errors.
    max_standard_errors: float
    # With fewer held-out edges in either run, the normal approximation is unreliable.
    min_held_out_count: int = 100


GATE_THRESHOLDS = PrecisionDropThresholds(max_relative_drop=0.5, max_standard_errors=4.0)
# Three standard errors of independent edges, whose variance is half of that used here.
WARNING_THRESHOLDS = PrecisionDropThresholds(
    max_relative_drop=0.3, max_standard_errors=3 / math.sqrt(2)
)


def is_precision_drop(
    current: EvaluationMetadata | None,
    previous: EvaluationMetadata | None,
    thresholds: PrecisionDropThresholds,
) -> bool:
    """Return whether precision fell, by a one-sided two-proportion z-test with pooled variance.

    Parameters
    ----------
    current, previous : EvaluationMetadata or None
        The evaluations of the two runs. The result is False if either is missing.
    thresholds : PrecisionDropThresholds
        `GATE_THRESHOLDS` or `WARNING_THRESHOLDS`.
    """
    if not (current and current.tdne and previous and previous.tdne):
        return False
    current_count, previous_count = current.held_out_count, previous.held_out_count
    if min(current_count, previous_count) < thresholds.min_held_out_count:
        return False
    current_precision, previous_precision = current.tdne.precision, previous.tdne.precision
    hit_count = current_precision * current_count + previous_precision * previous_count
    pooled_precision = hit_count / (current_count + previous_count)
    # Twice the binomial variance, because an undirected edge is counted from both endpoints.
    variance = 2 * pooled_precision * (1 - pooled_precision)
    standard_error = math.sqrt(variance * (1 / current_count + 1 / previous_count))

    is_large = current_precision < (1 - thresholds.max_relative_drop) * previous_precision
    drop = previous_precision - current_precision
    return is_large and drop > thresholds.max_standard_errors * standard_error
