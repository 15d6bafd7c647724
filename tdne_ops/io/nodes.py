"""Read a node list: the column `node`, and optionally the column `label`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tdne_ops.errors import InputError
from tdne_ops.graph.labels import KEY_COLUMN, LABEL_COLUMN
from tdne_ops.io.columns import find_column, resolve_column
from tdne_ops.io.keys import factorize_keys
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.raw_table import RawTable, convert_to_text
from tdne_ops.io.reader import read_table
from tdne_ops.io.text import DELIMITERS, TextLayout, is_plausible_header, split_header

LABEL_SEPARATOR = re.compile("[:;]")
SERIALIZED_LIST = r"\[.*\]"  # how pandas and Neo4j Browser write a list to CSV


def read_node_list(path: str | Path, options: ReadOptions) -> pd.DataFrame:
    """Read a node list in the form that `attach_nodes` takes.

    Parameters
    ----------
    path : str or Path
        A file in any format that `read_table` reads. A text file needs a header.
    options : ReadOptions
        Only `encoding` and `delimiter` apply. The header may show another delimiter.

    Returns
    -------
    pandas.DataFrame
        The column `node` with text keys, the column `label` with lists if the file has it, and
        the file's other named columns, unparsed.
    """
    table = read_table(path, options.encoding, partial(_detect_layout, options=options))
    key_index = resolve_column(KEY_COLUMN, table.column_names)
    label_index = find_column(LABEL_COLUMN, table.column_names)
    other_indexes = [
        index for index, name in enumerate(table.column_names) if name and index != key_index
    ]
    table = table.drop_header_rows((key_index, *other_indexes))
    if not len(table):
        raise InputError("The file has no nodes. Give one row per node.")

    codes, keys = factorize_keys(table, key_index, KEY_COLUMN)
    columns = {KEY_COLUMN: keys.array.take(codes)}
    if label_index is not None:
        columns[LABEL_COLUMN] = _read_labels(table, label_index)
    for index in other_indexes:
        name = table.column_names[index]
        if name in (KEY_COLUMN, LABEL_COLUMN) and index != label_index:
            raise InputError(f"Several columns are named {name!r}. Keep one of them.")
        if index != label_index:
            columns[name] = table.cells[index].array
    return pd.DataFrame(columns)


def _detect_layout(head: list[str], options: ReadOptions) -> TextLayout:
    """Prefer a header that also has `label`, because a title may contain the word "node"."""
    first_layout = None
    for layout in _iterate_header_candidates(head, (options.delimiter or "") + DELIMITERS):
        if find_column(LABEL_COLUMN, layout.column_names) is not None:
            return layout
        first_layout = first_layout or layout
    if first_layout is None:
        raise InputError(
            "The file has no header with the column node. Make line 1 `node` or `node,label`."
        )
    return first_layout


def _iterate_header_candidates(head: list[str], delimiters: str) -> Iterator[TextLayout]:
    """Yield each line that has the column `node`, under the first delimiter that splits it.

    For a single column that is the first of `delimiters`, by default a tab, so that its keys may
    contain spaces and commas.
    """
    for line_index, line in enumerate(head):
        layouts = []
        for delimiter in delimiters:
            names = split_header(line, delimiter)
            has_key_column = find_column(KEY_COLUMN, names) is not None
            if has_key_column and is_plausible_header(head, line_index, delimiter):
                layouts.append(TextLayout(delimiter, names, line_index))
        if layouts:
            yield next((layout for layout in layouts if len(layout.column_names) > 1), layouts[0])


def _read_labels(table: RawTable, column_index: int) -> np.ndarray:
    """Return an object array with each row's list of labels."""
    cells = table.cells[column_index]
    values = pa.array(cells.array)
    if pa.types.is_nested(values.type):
        try:
            label_lists = values.cast(pa.large_list(pa.large_string())).to_pylist()
        except pa.ArrowException:
            raise InputError(
                f"The labels are of type {values.type}. Store text or lists of text."
            ) from None
        return pd.Series(label_lists, dtype=object).to_numpy()

    text = convert_to_text(cells)
    for is_invalid, problem in (
        (text.str.contains("\n", regex=False), "has a label that spans lines. Close its quote."),
        (text.str.fullmatch(SERIALIZED_LIST), "has the label {}. Write several labels as A:B."),
    ):
        table.reject_rows(is_invalid, problem, text)
    codes, distinct_cells = text.factorize()
    label_lists = [_split_labels(cell) for cell in distinct_cells]
    return pd.Series(label_lists, dtype=object).to_numpy()[codes]


def _split_labels(cell: str) -> list[str]:
    """Split a text cell into labels.

    >>> _split_labels(":Person:Actor"), _split_labels("Person; Film critic"), _split_labels("")
    (['Person', 'Actor'], ['Person', 'Film critic'], [])
    """
    labels = (label.strip() for label in LABEL_SEPARATOR.split(cell))
    return [label for label in labels if label]
