"""Validate edge weights, and map them into a range in which a float32 fit is finite and useful.

A weight far above the others dominates all the components of a least-squares fit. One far below
them overflows the inverse powers of the degrees.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tdne_ops.errors import MAX_SHOWN_CHARACTERS, InputError

MAX_FLOAT = float(np.finfo(np.float64).max)
OVERFLOW_SCALE = 2.0**-64  # no sum of weights overflows at this scale
TAIL_PERCENT = 5
MAX_PERCENTILE_RATIO = 30.0  # of the upper percentile to the lower one
LOWER_LIMIT, MIN_UPPER_LIMIT, OUTLIER_RATIO = 1e-6, 10.0, 100.0  # in units of the center
OUTLIER_BUDGET = 0.05  # the outliers' total weight, in centers for each edge
MIN_SCALE, MAX_SCALE = 1e-100, 1e100  # degrees and their inverses stay well within float64


def validate_weights(
    values: Any, describe_row: Callable[[int], str], original_values: Any = None
) -> np.ndarray:
    """Convert edge weights from any source to a new float64 array.

    Parameters
    ----------
    values : sequence
        Numbers, or text that holds numbers.
    describe_row : callable
        Returns the location of the value at an index, such as "Line 5", for the error message.
    original_values : sequence, optional
        The values to show in the error message, if `values` were parsed from them.

    Raises
    ------
    InputError
        If a value is missing, infinite or not a real number.
    """
    series = pd.Series(values)
    numbers = series if series.dtype.kind in "mM" else pd.to_numeric(series, errors="coerce")
    if numbers.dtype.kind in "mMc":
        raise InputError(f"The weights are of type {numbers.dtype}. Make them real numbers.")
    weights = numbers.to_numpy(np.float64, na_value=np.nan, copy=True)
    if len(invalid_rows := np.flatnonzero(~np.isfinite(weights))):
        row = int(invalid_rows[0])
        shown = series if original_values is None else pd.Series(original_values)
        [value] = shown.iloc[[row]].tolist()
        raise InputError(
            f"{describe_row(row)} has the weight {repr(value)[:MAX_SHOWN_CHARACTERS]}, which is "
            "not a finite number. Correct it, or remove the edge."
        )
    return weights


def sum_parallel_edges(
    weights: np.ndarray, endpoints: tuple[np.ndarray, np.ndarray], node_count: int
) -> sp.csr_array:
    """Build the adjacency matrix. A sum that overflows saturates at `MAX_FLOAT`."""
    shape = node_count, node_count
    adjacency = sp.csr_array((weights, endpoints), shape=shape)
    if (overflowed := ~np.isfinite(adjacency.data)).any():
        # Sum again, because weights of the opposite sign may cancel a partial sum that overflowed.
        sums = sp.csr_array((weights * OVERFLOW_SCALE, endpoints), shape=shape).data[overflowed]
        limit = MAX_FLOAT * OVERFLOW_SCALE
        adjacency.data[overflowed] = np.clip(sums, -limit, limit) / OVERFLOW_SCALE
    return adjacency


def compress_weights(weights: np.ndarray) -> np.ndarray:
    """Apply a power transform to widely spread magnitudes, and then winsorize the outliers.

    The center is the geometric mean of the lower and upper percentiles of the nonzero
    magnitudes. Signs, zeros and the order of the magnitudes are preserved. If no weight needs to
    change, the result is `weights` itself. Infinity counts as `MAX_FLOAT`.

    >>> compress_weights(np.array([1, -1, 0, 1, 1e9, 1e-80])).round(9).tolist()
    [1.0, -1.0, 0.0, 1.0, 10.0, 1e-06]
    """
    if not weights.any() or _is_narrow_range(float(weights.min()), float(weights.max())):
        return weights  # most graphs need no copy and no percentiles
    magnitudes = np.minimum(np.abs(weights), MAX_FLOAT)
    lower, upper = _find_percentiles(magnitudes[magnitudes > 0])
    if _is_narrow_range(lower, upper):
        # Keep the unit, so that a new outlier leaves the degrees valid for a warm start.
        compressed = _winsorize(magnitudes, center=np.sqrt(lower * upper))
    else:
        compressed = _winsorize(_apply_power_transform(magnitudes, lower, upper), center=1.0)
    compressed *= np.sign(weights)
    return weights if np.array_equal(compressed, weights) else compressed


def _apply_power_transform(magnitudes: np.ndarray, lower: float, upper: float) -> np.ndarray:
    """Map the center to 1, and `upper / lower` to at most `MAX_PERCENTILE_RATIO`. In place."""
    log_lower, log_upper, max_log_ratio = np.log([lower, upper, MAX_PERCENTILE_RATIO])
    with np.errstate(divide="ignore", over="ignore"):  # zero stays zero; infinity is winsorized
        logs = np.log(magnitudes, out=magnitudes)
        logs -= (log_lower + log_upper) / 2
        logs *= max_log_ratio / max(log_upper - log_lower, max_log_ratio)
        return np.exp(logs, out=logs)


def _winsorize(magnitudes: np.ndarray, center: float) -> np.ndarray:
    """Clip in place. Each outlier can occupy a component, so more of them lower the limit."""
    outlier_count = np.count_nonzero(magnitudes > OUTLIER_RATIO * center)
    limit = OUTLIER_RATIO
    if outlier_count:
        budget = OUTLIER_BUDGET * np.count_nonzero(magnitudes)
        limit = np.clip(budget / outlier_count, MIN_UPPER_LIMIT, OUTLIER_RATIO)
    return np.clip(magnitudes, LOWER_LIMIT * center, limit * center, out=magnitudes)


def _is_narrow_range(minimum: float, maximum: float) -> bool:
    """Whether weights in this range need neither the power transform nor another unit."""
    return minimum >= MIN_SCALE and maximum <= min(minimum * MAX_PERCENTILE_RATIO, MAX_SCALE)


def _find_percentiles(values: np.ndarray) -> list[float]:
    """Return the lower and upper percentiles. Reorders `values`.

    Both are rounded toward the median, so that one outlier on each side is never a percentile.
    """
    last_index = len(values) - 1
    tail_count = min(-(-last_index * TAIL_PERCENT // 100), last_index // 2)
    indexes = [tail_count, last_index - tail_count]
    values.partition(indexes)
    return values[indexes].tolist()
