"""Parse the timestamp column of an edge list."""

import logging

import numpy as np
import pandas as pd
import pyarrow as pa

from tdne_ops.errors import InputError
from tdne_ops.graph.timestamps import parse_timestamps
from tdne_ops.io.numbers import is_mostly_numeric, parse_numbers
from tdne_ops.io.raw_table import SAMPLE_SIZE, RawTable

log = logging.getLogger(__name__)


def read_required_timestamps(
    table: RawTable, column_index: int, decimal_mark: str | None
) -> np.ndarray:
    """Read a column that the user named. A missing or invalid value raises `InputError`."""
    timestamps = _parse_column(table, column_index, decimal_mark)
    problem = "has no time. Write a number, or a date like 2026-01-31."
    table.reject_rows(np.isnan(timestamps), problem)
    return timestamps


def read_optional_timestamps(
    table: RawTable, column_index: int, decimal_mark: str | None
) -> np.ndarray | None:
    """Read a column that no option named. If a value is invalid, log a warning and return None."""
    try:
        return _parse_column(table, column_index, decimal_mark)
    except InputError as error:
        log.warning("The column %s is not read. %s", table.column_names[column_index], error)
        return None


def _parse_column(table: RawTable, column_index: int, decimal_mark: str | None) -> np.ndarray:
    """Return NaN for an empty cell."""
    cells = table.cells[column_index]
    if cells.dtype.kind == "M":  # pandas' own datetime type needs no conversion to text
        datetimes = pa.array(cells.array).to_pandas(date_as_object=False)
        return parse_timestamps(datetimes, table.describe_row)
    if pd.api.types.is_string_dtype(cells.dtype):
        is_present = (cells != "").to_numpy(bool, na_value=False)
        sample = cells.iloc[np.flatnonzero(is_present)[:SAMPLE_SIZE]]
        if len(sample) and is_mostly_numeric(sample):
            numbers = parse_numbers(table, column_index, decimal_mark)
            problem = "has the time {}, which is not a finite number."
            table.reject_rows(is_present & ~np.isfinite(numbers), problem, cells)
            return parse_timestamps(numbers, table.describe_row)
    return parse_timestamps(cells, table.describe_row)
