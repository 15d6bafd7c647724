"""Open a file or standard input, detect its format, and parse it into a `RawTable`."""

import gzip
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tdne_ops.errors import InputError
from tdne_ops.io.options import STANDARD_STREAM
from tdne_ops.io.raw_table import RawTable
from tdne_ops.io.text import LayoutDetector, read_text_table

GZIP_MAGIC = b"\x1f\x8b"
PARQUET_MAGIC = b"PAR1"


def read_table(path: str | Path, encoding: str, detect_layout: LayoutDetector) -> RawTable:
    """Read a text or Parquet file. The content determines the format, not the file's name.

    Parameters
    ----------
    path : str or Path
        The file, which may be gzip-compressed. `-` is standard input.
    encoding : str
        The encoding of a text file.
    detect_layout : callable
        Returns the `TextLayout` of a text file, given its leading lines.

    Raises
    ------
    InputError
        If the file cannot be read or parsed.
    """
    try:
        with _open_seekable(path) as file:
            if _has_prefix(file, PARQUET_MAGIC):
                return _read_parquet_table(file)
            return read_text_table(file, encoding, detect_layout)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {str(cause).rstrip('.')}.") from None


@contextmanager
def _open_seekable(path: str | Path) -> Iterator[IO[bytes]]:
    """Yield the decompressed bytes. A pipe is copied to a temporary file first."""
    with ExitStack() as stack:
        file: IO[bytes] = sys.stdin.buffer
        if path != STANDARD_STREAM:
            file = stack.enter_context(open(path, "rb"))  # noqa: PTH123  # Path("") would be "."
        if not file.seekable():
            copy = stack.enter_context(TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        if _has_prefix(file, GZIP_MAGIC):
            file = cast(IO[bytes], gzip.GzipFile(fileobj=file))
        yield file


def _has_prefix(file: IO[bytes], prefix: bytes) -> bool:
    file.seek(0)
    leading_bytes = file.read(len(prefix))
    file.seek(0)
    return leading_bytes == prefix


def _read_parquet_table(file: IO[bytes]) -> RawTable:
    table = pq.ParquetFile(file).read()
    columns = {
        column_index: pd.arrays.ArrowExtensionArray(_decode_dictionary(column))
        for column_index, column in enumerate(table.columns)
    }
    cells = pd.DataFrame(columns, index=pd.RangeIndex(1, len(table) + 1))
    return RawTable(table.column_names, has_header=True, cells=cells)


def _decode_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
