"""Select and parse the weight column of an edge list."""

import logging
from collections.abc import Collection

import numpy as np

from tdne_ops.errors import InputError
from tdne_ops.graph.weights import validate_weights
from tdne_ops.io.columns import normalize_name, resolve_column
from tdne_ops.io.numbers import is_mostly_numeric, parse_numbers
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.raw_table import RawTable

log = logging.getLogger(__name__)

WEIGHT_NAMES = ("weight", "weights", "edgeweight")
THIRD_COLUMN = 2  # the index of the weights in a file without a header

MIN_EPOCH_VALUE = 1e7  # epoch seconds and dates such as 20260131 are larger
MIN_YEAR, MAX_YEAR = 1900, 2100
MIN_MONOTONIC_STEP_COUNT = 20  # fewer weights may be sorted by chance


def read_weights(
    table: RawTable, options: ReadOptions, used_columns: Collection[int]
) -> np.ndarray | None:
    """Return the weights, or None for an unweighted file.

    The column is `options.weight`, else one with a conventional name, else the third column of a
    file without a header. Only `options.weight` can select one of `used_columns`.
    """
    names = table.column_names
    if options.weight:
        if options.weight.lower() == "none":
            return None
        return _parse_weights(table, resolve_column(options.weight, names), options.decimal)

    unused_columns = [index for index in range(len(names)) if index not in used_columns]
    for column_index in unused_columns:
        if normalize_name(names[column_index]) in WEIGHT_NAMES:
            return _parse_weights(table, column_index, options.decimal)

    may_use_third_column = not table.has_header and THIRD_COLUMN in unused_columns
    if may_use_third_column and is_mostly_numeric(table.get_sample(THIRD_COLUMN)):
        weights = _parse_weights(table, THIRD_COLUMN, options.decimal)
        if _resembles_timestamps(weights):
            raise InputError(
                "Column 3 looks like a timestamp. Ignore it with --weight none, or read it as "
                "the weight with --weight 3."
            )
        log.info("Column 3 is read as the weight. --weight none ignores it.")
        return weights

    if candidates := [names[index] for index in unused_columns if _has_digits(table, index)]:
        log.info("No weights are read. --weight can name one of: %s", ", ".join(candidates))
    return None


def _parse_weights(table: RawTable, column_index: int, decimal_mark: str | None) -> np.ndarray:
    cells = table.cells[column_index]
    is_temporal = cells.dtype.kind in "mM"  # `validate_weights` rejects these by their type
    numbers = cells if is_temporal else parse_numbers(table, column_index, decimal_mark)
    return validate_weights(numbers, table.describe_row, original_values=cells)


def _has_digits(table: RawTable, column_index: int) -> bool:
    return bool(table.get_sample(column_index).astype(str).str.contains(r"\d").any())


def _resembles_timestamps(numbers: np.ndarray) -> bool:
    """Detect epoch times, dates without hyphens, years, and a mostly increasing sequence."""
    is_epoch = np.median(numbers) >= MIN_EPOCH_VALUE
    is_year = MIN_YEAR <= numbers.min() <= numbers.max() <= MAX_YEAR and not (numbers % 1).any()
    steps = np.diff(numbers)
    is_monotonic = len(steps) >= MIN_MONOTONIC_STEP_COUNT and (steps >= 0).all()
    return bool(is_epoch or is_year or (is_monotonic and (steps > 0).mean() > 0.5))
