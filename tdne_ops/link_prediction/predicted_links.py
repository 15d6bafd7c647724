"""The result of a prediction, and its conversion to tables."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

# The columns of the public link tables, with row indexes in place of keys.
LINK_SCHEMA = pa.schema(
    [
        ("source", pa.int32()),
        ("target", pa.int32()),
        ("score", pa.float64()),
        ("probability", pa.float64()),
        ("rank", pa.int64()),
        ("reason", pa.string()),
        ("via", pa.list_(pa.int32())),
    ]
)


@dataclass(frozen=True, eq=False)
class PredictedLinks:
    """Links by descending score. Reconstructed links have only the first three attributes.

    Attributes
    ----------
    source, target : ndarray of int32
        Row indexes of the nodes.
    score : ndarray
    probability : ndarray of float64, optional
        NaN if the graph has too few edges to train a ranker.
    reason : ndarray of str, optional
    via : ndarray of int32, optional
        For each link, a row of the nodes that connect its endpoints, padded with -1.
    """

    source: np.ndarray
    target: np.ndarray
    score: np.ndarray
    probability: np.ndarray | None = None
    reason: np.ndarray | None = None
    via: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.score)

    def to_arrow(self) -> pa.Table:
        """Return a table with `LINK_SCHEMA`. NaN and missing attributes become nulls."""
        via = None if self.via is None else pa.ListArray.from_arrays(*_flatten_via(self.via))
        columns = {
            "source": self.source,
            "target": self.target,
            "score": self.score,
            "probability": self.probability,
            "rank": np.arange(1, len(self) + 1),
            "reason": self.reason,
            "via": via,
        }
        arrays = [
            pa.nulls(len(self), field.type)
            if columns[field.name] is None
            else pa.array(columns[field.name], from_pandas=True).cast(field.type)
            for field in LINK_SCHEMA
        ]
        return pa.table(arrays, schema=LINK_SCHEMA)

    def to_frame(self, keys: pd.Index) -> pd.DataFrame:
        """Return a DataFrame in which the nodes' `keys` replace their row indexes."""
        frame = pd.DataFrame({"source": keys[self.source], "target": keys[self.target]})
        frame["score"] = self.score.astype(np.float64)
        if self.via is not None:
            offsets, rows = _flatten_via(self.via)
            via_keys = keys[rows].tolist()
            via_lists = [via_keys[start:stop] for start, stop in pairwise(offsets.tolist())]
            frame["probability"] = self.probability
            frame["reason"] = self.reason
            frame["via"] = pd.Series(via_lists, dtype=object)
        return frame


def replace_indexes_with_keys(
    table: pa.Table, keys: pa.Array, include_endpoints: bool = True
) -> pa.Table:
    """Replace the row indexes in a table with `LINK_SCHEMA` by the nodes' keys.

    Parameters
    ----------
    table : pyarrow.Table
    keys : pyarrow.Array
        The key of each node.
    include_endpoints : bool, optional
        If false, `source` and `target` stay indexes, and only `via` is converted.
    """
    via = table["via"].combine_chunks()
    columns = {name: table[name] for name in table.column_names}
    columns["via"] = pa.ListArray.from_arrays(
        via.offsets, keys.take(via.values), mask=via.is_null()
    )
    if include_endpoints:
        columns["source"] = keys.take(table["source"])
        columns["target"] = keys.take(table["target"])
    return pa.table(columns)


def _flatten_via(via: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the values of a list array, without the padding."""
    is_node = via >= 0
    return np.r_[0, is_node.sum(axis=1).cumsum()], via[is_node]
