from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tdne_ops import TDNEError
from tdne_ops.graph.timestamps import parse_timestamps

MILLISECONDS = 1_769_817_600_000  # 2026-01-31T00:00Z


@pytest.mark.parametrize(
    "values",
    [
        [MILLISECONDS, None],
        [str(MILLISECONDS), ""],
        ["2026-01-31", ""],
        ["2026-01-31T02:00:00+02:00", None],
        [date(2026, 1, 31), None],
        [datetime(2026, 1, 31), None],
        pd.to_datetime(["2026-01-31T01:00", None]).tz_localize("Europe/Paris"),
        pd.arrays.ArrowExtensionArray(pa.array([date(2026, 1, 31), None])),
        pd.arrays.ArrowExtensionArray(pa.array([datetime(2026, 1, 31), None])),
    ],
)
def test_all_representations_give_epoch_milliseconds(values):
    np.testing.assert_array_equal(parse_timestamps(values, str), [MILLISECONDS, np.nan])


@pytest.mark.parametrize(
    "values", [["2026-01-31", "2026-02-01", "soon"], [1, 2, "2026-01-31"], [1, 2, np.inf]]
)
def test_invalid_value_is_named_with_its_row(values):
    with pytest.raises(TDNEError, match=f"Line 2 has the time '{values[2]}'"):
        parse_timestamps(values, "Line {}".format)
