"""Convert the weights and timestamps that Cypher returns to arrays."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdne_ops.graph.timestamps import parse_timestamps
from tdne_ops.graph.weights import validate_weights

# The zone name after the offset in Cypher's `toString(datetime)`, as in +01:00[Europe/Berlin].
ZONE_NAME = re.compile(r"(Z|[+-]\d\d:\d\d)\[[^\]]+\]$")


def build_weight_expression(value: str) -> str:
    """Return Cypher for the weight in `value`. It is never null, which `collect` would drop."""
    return f"coalesce({value}, 1)"


def build_timestamp_expression(value: str) -> str:
    """Return Cypher for the timestamp in `value`, with NaN for null, which `collect` would drop.

    The server converts dates to epoch milliseconds, because the driver unpacks them slowly.
    """
    return f"""CASE WHEN {value} IS NULL THEN 0.0 / 0.0
        WHEN {value} IS :: DATE | LOCAL DATETIME | ZONED DATETIME
            THEN datetime(toStringOrNull({value})).epochMillis
        ELSE {value} END"""


def convert_weights(values: Sequence[Any], origin: str) -> np.ndarray:
    """Validate the values of `build_weight_expression`. `origin` starts the error message."""
    return validate_weights(_convert_to_array(values), lambda _: origin)


def convert_timestamps(values: Sequence[Any], origin: str) -> np.ndarray:
    """Parse the values of `build_timestamp_expression`. `origin` starts the error message."""
    array = _convert_to_array(values)
    if array.dtype != object:
        return parse_timestamps(array, lambda _: origin)
    # Dates have become numbers, so numbers and date text may be mixed.
    is_number = np.array([type(value) in (int, float) for value in values])
    texts = [ZONE_NAME.sub(r"\1", str(value)) for value in array[~is_number]]
    timestamps = np.empty(len(array))
    timestamps[is_number] = parse_timestamps(array[is_number].astype(float), lambda _: origin)
    timestamps[~is_number] = parse_timestamps(texts, lambda _: origin)
    return timestamps


def _convert_to_array(values: Sequence[Any]) -> np.ndarray:
    """Return a float64 array if all values are numbers, and an object array otherwise."""
    if set(map(type, values)) <= {int, float}:
        return np.array(values, np.float64)
    return np.fromiter(values, object, len(values))
