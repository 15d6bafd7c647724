"""The names and offsets of the columns of a feature matrix."""

from collections import Counter
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class FeatureGroup:
    """Adjacent columns that one function computes."""

    name: str
    column_names: tuple[str, ...]

    def add_prefix(self, prefix: str) -> Self:
        """Return a copy with `prefix` before the group's name and each column's name."""
        return type(self)(prefix + self.name, tuple(prefix + name for name in self.column_names))


@dataclass(frozen=True)
class FeatureSchema:
    """The layout of a feature matrix. All column offsets are derived from it.

    Parameters
    ----------
    groups : tuple of FeatureGroup
        In column order.

    Raises
    ------
    ValueError
        If two groups or two columns have the same name.

    Examples
    --------
    >>> schema = FeatureSchema((FeatureGroup("paths", ("a", "b")), FeatureGroup("edges", ("c",))))
    >>> schema.feature_names, schema.column_count, schema.get_slice("edges")
    (('a', 'b', 'c'), 3, slice(2, 3, None))
    """

    groups: tuple[FeatureGroup, ...]

    def __post_init__(self) -> None:
        group_names = tuple(group.name for group in self.groups)
        for subject, names in ("group", group_names), ("column", self.feature_names):
            if duplicates := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"The feature schema has duplicate {subject} names: {duplicates}")

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each column."""
        return tuple(name for group in self.groups for name in group.column_names)

    @property
    def column_count(self) -> int:
        return sum(len(group.column_names) for group in self.groups)

    def get_slice(self, group_name: str) -> slice:
        """Return the columns of a group as a slice. Raises KeyError for an unknown group."""
        columns = self.get_columns(group_name)
        return slice(columns.start, columns.stop)

    def get_columns(self, group_name: str) -> range:
        """Return the column indexes of a group. Raises KeyError for an unknown group."""
        start = 0
        for group in self.groups:
            stop = start + len(group.column_names)
            if group.name == group_name:
                return range(start, stop)
            start = stop
        raise KeyError(f"The feature schema has no group {group_name!r}")
