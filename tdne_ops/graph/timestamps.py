"""Convert the edges' timestamps to numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tdne_ops.errors import MAX_SHOWN_CHARACTERS, InputError

EPOCH = pd.Timestamp(0, unit="ms", tz="UTC")
MILLISECOND = pd.Timedelta(1, "ms").as_unit("ms")
SAMPLE_SIZE = 10_000


def parse_timestamps(values: Any, describe_row: Callable[[int], str]) -> np.ndarray:
    """Convert timestamps to a new float64 array.

    Parameters
    ----------
    values : sequence
        Either numbers, which are kept, or dates, times and ISO 8601 text, which become epoch
        milliseconds. A time without a zone is in UTC. A null or an empty text becomes NaN.
    describe_row : callable
        Returns the location of the value at an index, such as "Line 5", for the error message.

    Raises
    ------
    InputError
        If a value is neither, or if numbers and dates are mixed.
    """
    series = pd.Series(values)
    is_present = series.notna().to_numpy()
    if series.dtype.kind not in "iufM":
        is_present = is_present & (series != "").to_numpy(bool, na_value=False)
    present = series[is_present]
    parsed = _parse_numbers(present) if _is_mostly_numeric(present) else _parse_datetimes(present)

    timestamps = np.full(len(series), np.nan)
    timestamps[is_present] = parsed
    if len(invalid_rows := np.flatnonzero(is_present & ~np.isfinite(timestamps))):
        row = int(invalid_rows[0])
        value = str(series.iloc[row])[:MAX_SHOWN_CHARACTERS]
        raise InputError(
            f"{describe_row(row)} has the time {value!r}. Write all times as numbers, or all as "
            "dates like 2026-01-31."
        )
    return timestamps


def _is_mostly_numeric(values: pd.Series) -> bool:
    if values.dtype.kind in "iuf" or values.empty:
        return True
    return bool(np.isfinite(_parse_numbers(values.iloc[:SAMPLE_SIZE])).mean() >= 0.5)


def _convert_to_text(values: pd.Series) -> pd.Series:
    # In pandas 2, `astype(str)` fails on a column of lists.
    return values if pd.api.types.is_string_dtype(values) else values.map(str)


def _parse_numbers(values: pd.Series) -> np.ndarray:
    # Through text, because pandas would convert a date to a number of unspecified unit.
    numbers = values if values.dtype.kind in "iuf" else _convert_to_text(values)
    return pd.to_numeric(numbers, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _parse_datetimes(values: pd.Series) -> np.ndarray:
    if not pd.api.types.is_datetime64_any_dtype(values) or isinstance(values.dtype, pd.ArrowDtype):
        values = _convert_to_text(values)
    datetimes = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
    return ((datetimes - EPOCH) / MILLISECOND).to_numpy(np.float64, na_value=np.nan)
