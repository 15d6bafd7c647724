"""Find columns by name: the names that options give, and the conventional ones."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tdne_ops.errors import InputError, build_unknown_name_error
from tdne_ops.io.options import ReadOptions

# Normalized names of the source and target columns, in order of precedence.
ENDPOINT_NAMES = (
    ("source", "target"),
    ("source", "destination"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("start", "end"),
    ("head", "tail"),
    ("origin", "destination"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("nodea", "nodeb"),
)
ENDPOINT_SUFFIXES = ("", "id", "node", "nodeid", "name")


class EndpointColumns(NamedTuple):
    """The 0-based indexes of the source and target columns."""

    source: int
    target: int


def normalize_name(name: str) -> str:
    """Return a column name without case, punctuation and `neo4j-admin` annotations.

    >>> [normalize_name(name) for name in (":START_ID(Person)", "# From Node", "Weight:float")]
    ['startid', 'fromnode', 'weight']
    """
    if id_field := re.search(r":(START_ID|END_ID)", name, re.IGNORECASE):
        name = id_field[1]
    return re.sub(r"(?<=\w):(float|double|int|long)$|[\W_]", "", name.strip().casefold())


def find_column(name: str, column_names: Sequence[str]) -> int | None:
    """Return the index of the column named `name`, exactly or else after normalization."""
    if name in column_names:
        return column_names.index(name)
    normalized_name = normalize_name(name)
    normalized_names = list(map(normalize_name, column_names))
    return normalized_names.index(normalized_name) if normalized_name in normalized_names else None


def resolve_column(reference: str, column_names: Sequence[str]) -> int:
    """Return the index of the column that an option gives by name or by 1-based number."""
    is_number = reference.isdecimal() and 0 < int(reference) <= len(column_names)
    if is_number and reference not in column_names:
        return int(reference) - 1
    if (column_index := find_column(reference, column_names)) is None:
        raise build_unknown_name_error("column", reference, column_names)
    return column_index


def find_conventional_endpoints(column_names: Sequence[str]) -> EndpointColumns | None:
    """Return the endpoint columns if they have conventional names, such as `from` and `to`."""
    normalized_names = list(map(normalize_name, column_names))
    for suffix in ENDPOINT_SUFFIXES:
        for pair in ENDPOINT_NAMES:
            names = [name + suffix for name in pair]
            if all(name in normalized_names for name in names):
                return EndpointColumns(*map(normalized_names.index, names))
    return None


def has_endpoint_names(cells: Sequence[str], options: ReadOptions) -> bool:
    """Return whether `cells` contain the endpoint names of `options`, or conventional ones."""
    references = (options.source, options.target)
    names = {normalize_name(name) for name in references if name and not name.isdecimal()}
    if names:
        return names <= set(map(normalize_name, cells))
    return find_conventional_endpoints(cells) is not None


def resolve_endpoints(
    column_names: Sequence[str], has_header: bool, options: ReadOptions
) -> EndpointColumns:
    """Return the endpoint columns: from `options`, by conventional names, or the first two."""
    default = find_conventional_endpoints(column_names)
    if default is None and (not has_header or len(column_names) == 2):
        default = EndpointColumns(0, 1)
    source, target = default or (None, None)
    if options.source:
        source = resolve_column(options.source, column_names)
    if options.target:
        target = resolve_column(options.target, column_names)
    if source is None or target is None:
        raise InputError(
            f"Cannot identify the endpoints among the columns {', '.join(map(repr, column_names))}."
            " Name them with --source and --target."
        )
    if source == target:
        raise InputError(
            f"The column {column_names[source]!r} is both the source and the target. "
            "Give --source and --target."
        )
    return EndpointColumns(source, target)
