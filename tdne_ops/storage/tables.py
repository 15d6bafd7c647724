"""The encoding of a run's tables: Parquet parts of bounded size, and matrices as columns."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tdne_ops.batching import split_slices
from tdne_ops.storage import schemas

MAX_PART_BYTES = 32 * 2**20


def split_part_rows(row_count: int, byte_count: int) -> list[slice]:
    """Split a table's rows into parts of about `MAX_PART_BYTES`. An empty table has one part."""
    rows_per_part = max(row_count * MAX_PART_BYTES // max(byte_count, 1), 1)
    return split_slices(row_count, rows_per_part) or [slice(0, 0)]


def encode_part(table_name: str, part: pa.Table) -> memoryview:
    """Serialize a part as Parquet with checksums. Its columns must be those of `table_name`."""
    column_names = set(part.column_names)
    if table_name == schemas.EDGES_TABLE:
        column_names -= set(schemas.OPTIONAL_EDGE_COLUMNS)
    if column_names != set(schemas.TABLE_COLUMNS[table_name]):
        raise ValueError(
            f"The table {table_name!r} has the columns {part.column_names}, but the storage "
            f"format requires {list(schemas.TABLE_COLUMNS[table_name])}."
        )
    stream = pa.BufferOutputStream()
    pq.write_table(
        part, stream, use_dictionary=False, write_statistics=False, write_page_checksum=True
    )
    return memoryview(stream.getvalue())


def decode_part(content: bytes, columns: list[str] | None) -> pa.Table | None:
    """Read `columns` of a part, or all of them. Return None if the part is damaged."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        return file.read(columns)
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        return None


def encode_matrix(matrix: np.ndarray) -> pa.Array:
    """Return a column with the bytes of each row, in a struct field that is named for the dtype.

    Parquet reads a column of lists ten times slower.
    """
    row_type = pa.binary(matrix.shape[1] * matrix.itemsize)
    rows = pa.Array.from_buffers(row_type, len(matrix), [None, pa.py_buffer(matrix.ravel())])
    return pa.StructArray.from_arrays([rows], [matrix.dtype.name])


def decode_matrix(column: pa.ChunkedArray) -> np.ndarray:
    """Invert `encode_matrix`. The result is a writable copy."""
    field = column.type[0]
    row_bytes = field.type.byte_width
    buffers = []
    for chunk in column.chunks:
        rows = chunk.field(0)
        byte_count, byte_offset = len(rows) * row_bytes, rows.offset * row_bytes
        buffers.append(np.frombuffer(rows.buffers()[1], np.uint8, byte_count, byte_offset))
    return np.concatenate(buffers).reshape(-1, row_bytes).view(field.name)
