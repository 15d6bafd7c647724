"""Write a table as CSV, TSV, Parquet or JSON Lines, to a file or to standard output."""

import gzip
import json
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tdne_ops.errors import InputError
from tdne_ops.io.atomic import open_atomically
from tdne_ops.io.options import STANDARD_STREAM

PARQUET_SUFFIXES = {".parquet", ".pq"}
# Any other suffix selects CSV, which would be a misleading content for these.
UNSUPPORTED_SUFFIXES = {
    ".xlsx", ".xls", ".json", ".jsonl", ".npy", ".npz", ".feather", ".zip", ".pkl",
}  # fmt: skip
GZIP_LEVEL = 3
JSON_BATCH_SIZE = 1000  # the number of rows that are converted to Python objects at a time

NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"
FORMULA_PREFIX = r"^(\s*[=+\-@]|\t|\r)"

type TableWriter = Callable[[pa.Table], None]


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Yield a binary stream for `path`. None and `-` are standard output.

    A regular file is replaced atomically, and keeps its permissions.

    Raises
    ------
    InputError
        If `path` cannot be opened for writing.
    """
    if path is None or str(path) == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_open_file(path))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        yield file


def write_table(path: Path | None, parts: Iterable[pa.Table], as_json: bool = False) -> int:
    """Write the concatenation of `parts`, and return its row count.

    Parameters
    ----------
    path : Path or None
        See `open_output`. The suffix selects the format: `.parquet`, `.tsv` or else CSV, with an
        optional `.gz` after a text format.
    parts : iterable of pyarrow.Table
        At least one table. The iteration starts after `path` is opened, so with a generator a
        bad path is reported before any computation.
    as_json : bool
        Write one JSON object per row, regardless of the suffix.
    """
    suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
    if suffixes and suffixes[-1] in UNSUPPORTED_SUFFIXES and not as_json:
        raise InputError(f"Cannot write {suffixes[-1]} files. Name it .csv, .tsv or .parquet.")
    is_compressed = suffixes[-1:] == [".gz"]
    if is_compressed:
        suffixes.pop()
    format_suffix = suffixes[-1] if suffixes else ""

    row_count = 0
    with ExitStack() as stack:
        file = stack.enter_context(open_output(path))
        if is_compressed:
            file = cast(IO[bytes], stack.enter_context(gzip.open(file, "wb", GZIP_LEVEL)))
        parts = iter(parts)
        first_part = next(parts)
        write = stack.enter_context(_open_writer(file, first_part.schema, format_suffix, as_json))
        for part in chain([first_part], parts):
            write(part)
            row_count += len(part)
    return row_count


def _open_file(path: Path) -> AbstractContextManager[IO[bytes]]:
    if not path.exists():
        return open_atomically(path.resolve())
    if not path.is_file():  # a pipe or a device cannot be replaced
        return path.open("wb")
    return open_atomically(path.resolve(), mode=stat.S_IMODE(path.stat().st_mode))


@contextmanager
def _open_writer(
    file: IO[bytes], schema: pa.Schema, suffix: str, as_json: bool
) -> Iterator[TableWriter]:
    if as_json:
        yield partial(_write_json_lines, file)
    elif suffix in PARQUET_SUFFIXES:
        with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
            yield writer.write_table
    else:
        delimiter = "\t" if suffix == ".tsv" else ","
        file.write(delimiter.join(schema.names).encode() + b"\n")  # Arrow would quote the names
        yield partial(_write_csv_rows, file, delimiter)


def _write_json_lines(file: IO[bytes], table: pa.Table) -> None:
    for batch in table.to_batches(JSON_BATCH_SIZE):
        file.writelines(json.dumps(row).encode() + b"\n" for row in batch.to_pylist())


def _write_csv_rows(file: IO[bytes], delimiter: str, table: pa.Table) -> None:
    columns = [_encode_csv_column(column) for column in table.columns]
    options = csv.WriteOptions(include_header=False, delimiter=delimiter)
    csv.write_csv(pa.table(columns, table.column_names), file, options)


def _encode_csv_column(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Encode lists as JSON, and prefix an apostrophe to text that a spreadsheet would evaluate."""
    if pa.types.is_list(column.type):
        encoded = [json.dumps(items or [], ensure_ascii=False) for items in column.to_pylist()]
        return pa.array(encoded, pa.string())
    if column.type not in (pa.string(), pa.large_string()):
        return column
    is_negative_number = pc.match_substring_regex(column, NEGATIVE_NUMBER)
    escaped = pc.replace_substring_regex(column, FORMULA_PREFIX, r"'\1")
    return pc.if_else(is_negative_number, column, escaped)
