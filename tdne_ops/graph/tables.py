"""The nodes and the edges of a property graph, as columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

UNKNOWN_TYPE = ""


@dataclass(frozen=True, eq=False)
class NodeTable:
    """A row for each node.

    Attributes
    ----------
    keys : pandas.Index
        The nodes' unique keys.
    label_set_ids : ndarray of int32
        Each node's index into `label_sets`.
    label_sets : list of list of str
        The distinct combinations of labels.
    seeds : ndarray of uint64, optional
        Each node's seed for random draws. The default is the hash of its key.
    """

    keys: pd.Index
    label_set_ids: np.ndarray
    label_sets: list[list[str]]
    seeds: np.ndarray | None = None

    @classmethod
    def from_keys(cls, keys: pd.Index) -> Self:
        """Return a table of nodes that have no labels."""
        return cls(keys, np.zeros(len(keys), np.int32), [[]])

    @classmethod
    def from_seeds(
        cls, seeds: ArrayLike, label_set_ids: ArrayLike, label_sets: list[list[str]]
    ) -> Self:
        """Return a job's table, whose keys are the seeds."""
        # Copies: Arrow's buffers are read-only, for which Numba would compile each kernel again.
        seed_array = np.array(seeds)
        return cls(pd.Index(seed_array), np.array(label_set_ids), label_sets, seed_array)

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """A row for each edge, as it was read. Parallel edges are not merged.

    Attributes
    ----------
    source, target : ndarray of int32
        The endpoints, as row indexes of the `NodeTable`.
    weight : ndarray of float64, optional
        Finite weights. The default is 1.
    type_id : ndarray of int32, optional
        Each edge's index into `type_names`. Without it, all edges have the first type, if any.
    type_names : tuple of str
        The relationship types. `UNKNOWN_TYPE` stands for a missing one.
    timestamp : ndarray of float64, optional
        Numbers as they were given, dates and times as epoch milliseconds, and NaN if missing.
    """

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray | None = None
    type_id: np.ndarray | None = None
    type_names: tuple[str, ...] = ()
    timestamp: np.ndarray | None = None

    @classmethod
    def empty(cls) -> Self:
        """Return a table with no edges."""
        return cls(np.empty(0, np.int32), np.empty(0, np.int32))

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return the edges that `rows` selects: indexes, a Boolean mask or a slice."""
        return self._map_columns(lambda column: column[rows])

    def reverse(self) -> Self:
        """Return the edges with their sources and targets swapped."""
        return replace(self, source=self.target, target=self.source)

    def renumber(self, new_indexes: np.ndarray) -> Self:
        """Return the edges with each endpoint `i` replaced by `new_indexes[i]`."""
        new_indexes = new_indexes.astype(np.int32, copy=False)
        return replace(self, source=new_indexes[self.source], target=new_indexes[self.target])

    def match_type(self, name: str) -> np.ndarray:
        """Return a Boolean mask: whether each edge has the relationship type `name`."""
        if name not in self.type_names:
            return np.zeros(len(self), bool)
        type_ids = np.zeros(len(self), np.int32) if self.type_id is None else self.type_id
        return type_ids == self.type_names.index(name)

    def _map_columns(self, function: Callable[[np.ndarray], np.ndarray]) -> Self:
        weight, type_id, timestamp = (
            None if column is None else function(column)
            for column in (self.weight, self.type_id, self.timestamp)
        )
        source, target = function(self.source), function(self.target)
        return type(self)(source, target, weight, type_id, self.type_names, timestamp)
