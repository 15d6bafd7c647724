import datetime

import numpy as np
import pandas as pd
import pytest

from tdne_ops.errors import InputError
from tdne_ops.io.edges import read_edge_list
from tdne_ops.io.options import ReadOptions

DAY_MILLISECONDS = 86_400_000
DAYS = [datetime.date(1970, 1, 2), None]


def build_csv(first, second, delimiter=","):
    rows = [("source", "target", "timestamp"), ("a", "b", first), ("b", "c", second)]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def build_parquet(timestamps):
    frame = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "timestamp": timestamps})
    return frame.to_parquet()


def read_timestamps(path, time_column=None):
    return read_edge_list(path, ReadOptions(), time_column).edges.timestamp


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (build_csv("1700000000", "-1.5"), [1_700_000_000, -1.5]),
        (build_csv("2,5", "", delimiter=";"), [2.5, np.nan]),
        (build_csv("1970-01-02", "1970-01-01T01:00:01+01:00"), [DAY_MILLISECONDS, 1000]),
        (build_csv("", "1970-01-02"), [np.nan, DAY_MILLISECONDS]),
        (build_csv("", ""), [np.nan, np.nan]),
        (build_parquet([5, None]), [5, np.nan]),
        (build_parquet(["5", None]), [5, np.nan]),
        (build_parquet(DAYS), [DAY_MILLISECONDS, np.nan]),
        (build_parquet(pd.to_datetime(DAYS)), [DAY_MILLISECONDS, np.nan]),
        (
            build_parquet(pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo")),
            [DAY_MILLISECONDS, np.nan],
        ),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_timestamp_column_gives_numbers_or_epoch_milliseconds(write_file, content, expected):
    np.testing.assert_array_equal(read_timestamps(write_file(content)), expected)


@pytest.mark.parametrize(
    ("content", "location"),
    [
        (build_csv("2020-01-31", "31/01/2020"), "Line 3 has the time '31/01/2020'"),
        (build_csv("1", "soon"), "Line 3 has the time 'soon'"),
        (build_csv("1", "1,234", delimiter="\t"), "Line 3 has '1,234'"),
        (build_parquet([1.0, np.inf]), "Row 2"),
        (build_parquet([[1], [2]]), "Row 1"),
        (build_parquet([{"year": 1}, {"year": 2}]), "Row 1"),
        (build_parquet([datetime.time(12), None]), "Row 1"),
        (build_parquet([True, False]), "Row 1"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_invalid_timestamp_is_warning_unless_column_is_requested(
    write_file, caplog, content, location
):
    path = write_file(content)
    assert read_timestamps(path) is None
    assert f"The column timestamp is not read. {location}" in caplog.text
    with pytest.raises(InputError, match=location):
        read_timestamps(path, "timestamp")


@pytest.mark.parametrize("first", ["1", "2020-01-31"])
def test_requested_column_rejects_empty_cell(write_file, first):
    with pytest.raises(InputError, match="Line 3 has no time"):
        read_timestamps(write_file(build_csv(first, "")), "timestamp")


def test_requested_column_overrides_timestamp_column(write_file):
    path = write_file("source,target,timestamp,Since\na,b,1,2\n")
    assert read_timestamps(path, "since").tolist() == [2]


@pytest.mark.parametrize("name", ["time", "Timestamp"])
def test_other_column_names_are_not_detected(write_file, name):
    assert read_timestamps(write_file(f"source,target,{name}\na,b,1\n")) is None
