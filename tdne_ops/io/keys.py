"""Convert key columns to text keys and node indexes."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tdne_ops.errors import InputError
from tdne_ops.io.columns import EndpointColumns
from tdne_ops.io.raw_table import RawTable


def factorize_keys(table: RawTable, column_index: int, role: str) -> tuple[np.ndarray, pd.Series]:
    """Validate a key column, and return each row's code and the distinct keys as text.

    `role` is the column's name in error messages: source, target or node.
    """
    column = table.cells[column_index]
    if column.dtype.kind == "f":
        raise InputError(f"The {role}s are floats, which round long ids. Store text or integers.")
    if isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_nested(column.dtype.pyarrow_dtype):
        raise InputError(f"The {role}s are of type {column.dtype}. Store text or integers.")
    codes, distinct_values = column.factorize()
    text = pc.cast(pa.array(distinct_values.array), pa.large_string())
    keys = pd.Series(text, dtype="string[pyarrow]")

    # A null cell has the code -1, which selects the appended item.
    is_empty = np.append((keys == "").to_numpy(bool), True)
    table.reject_rows(is_empty[codes], f"has no {role}. Fill it in, or delete the line.")
    is_multiline = keys.str.contains("\n", regex=False).to_numpy(bool)
    table.reject_rows(is_multiline[codes], f"has a {role} that spans lines. Close its quote.")
    return codes.astype(np.int32), keys


def index_endpoints(
    table: RawTable, endpoints: EndpointColumns, is_bipartite: bool
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Return the sorted keys of all nodes, and each row's source and target index in them."""
    source_codes, source_keys = factorize_keys(table, endpoints.source, "source")
    target_codes, target_keys = factorize_keys(table, endpoints.target, "target")

    source_space, target_space = "source", "target"
    if not is_bipartite:
        source_space = _parse_id_space(table.column_names[endpoints.source])
        target_space = _parse_id_space(table.column_names[endpoints.target])
    if source_space != target_space:
        source_keys = f"{source_space}:" + source_keys if source_space else source_keys
        target_keys = f"{target_space}:" + target_keys if target_space else target_keys

    node_indexes, keys = pd.concat([source_keys, target_keys]).factorize(sort=True)
    source_indexes, target_indexes = np.split(node_indexes.astype(np.int32), [len(source_keys)])
    return keys, source_indexes[source_codes], target_indexes[target_codes]


def _parse_id_space(column_name: str) -> str:
    """Return `Person` for `:START_ID(Person)`. In `neo4j-admin`, keys are unique per ID space."""
    match = re.search(r"_ID\((.+)\)", column_name)
    return match[1] if match else ""
