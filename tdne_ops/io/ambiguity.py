"""Reject an edge list that has two interpretations, and name the flag that selects one."""

import logging
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tdne_ops.errors import InputError
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.io.columns import EndpointColumns, find_conventional_endpoints
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.raw_table import SAMPLE_SIZE, RawTable

log = logging.getLogger(__name__)


def check_endpoint_columns(
    table: RawTable, endpoints: EndpointColumns, options: ReadOptions
) -> None:
    """Check on a sample of the rows that `endpoints` are the intended key columns."""
    sources = table.get_sample(endpoints.source).astype(str)
    targets = table.get_sample(endpoints.target).astype(str)
    _check_integer_format(table, sources, targets)
    _check_integer_format(table, targets, sources)

    has_common_keys = targets.isin(sources).any()
    if table.has_header:
        is_conventional = find_conventional_endpoints(table.column_names) is not None
        if has_common_keys and not options.bipartite and not is_conventional:
            log.info(
                "Equal keys in the two columns are one node. If they are not, give --bipartite."
            )
    elif not has_common_keys and not options.target and len(table.column_names) > 2:
        _check_triples(sources, targets, table.get_sample(2))


def check_header(
    table: RawTable, endpoints: EndpointColumns, keys: pd.Index, edges: EdgeTable
) -> None:
    """Check that no edge was skipped as a title, and that no header was read as an edge."""
    for row in table.title_rows:
        if len(row) == len(table.column_names) and any(row[index] in keys for index in endpoints):
            raise InputError(
                f"The row {table.column_names} looks like a header, but there are edges above it. "
                "Give --no-header, or --header to skip them."
            )
    if table.has_header or len(edges) == 1:
        return

    first_row = table.cells.iloc[0]
    is_pandas_header = list(first_row.iloc[:2]) == ["0", "1"]  # pandas' default column names
    has_number = any(re.match(r"-?[\d.]+$", cell) for cell in first_row)
    if has_number and not is_pandas_header:
        return
    node_pairs = np.column_stack([edges.source, edges.target])
    if np.isin(node_pairs[0], node_pairs[1:]).any():
        return
    first_keys = [first_row[index] for index in endpoints]
    later_keys = keys[node_pairs[1:SAMPLE_SIZE].ravel()]
    if not _extract_patterns(first_keys) <= _extract_patterns(later_keys):
        raise InputError(
            f"{table.describe_row(0)} ({', '.join(map(repr, first_keys))}) may be an edge or a "
            "header. Give --no-header, or --header, or name the columns with --source and --target."
        )


def _check_integer_format(table: RawTable, keys: pd.Series, other_keys: pd.Series) -> None:
    """Reject `other_keys` such as `2.0` beside `keys` such as `2`: as text, they never match."""
    if keys.str.fullmatch(r"\d+").all() and other_keys.str.fullmatch(r"\d+\.0").all():
        raise InputError(
            f"{table.describe_row(0)} has the key {other_keys.iloc[0]!r}, and the other endpoint "
            "column has integers, so no key would match. Save both columns as integers."
        )


def _check_triples(first: pd.Series, second: pd.Series, third: pd.Series) -> None:
    """Reject three columns that may be (subject, predicate, object) triples."""
    third_has_keys = third.isin(first).mean() > 0.5 or third.str.match(r"[^\d+.-]").all()
    if third_has_keys and second.nunique() < third.nunique():
        raise InputError(
            "Column 2 may contain the targets, or types as in `a knows b`. "
            "Give --target 2 or --target 3."
        )


def _extract_patterns(keys: Iterable[str]) -> set[str]:
    """Replace each run of digits by 0, so that `user17` and `user4` have the same pattern."""
    return {re.sub(r"\d+", "0", key) for key in keys}
