"""Decode a delimited text file, and split it into cells."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pandas as pd

from tdne_ops.errors import InputError
from tdne_ops.io.raw_table import RawTable

HEAD_LINE_COUNT = 1000  # the number of leading lines that layout detection sees
DELIMITERS = "\t;,| "  # in the order in which they are tried; a space stands for any whitespace
COMMENT = re.compile(r"^(?:[ \t]*#|%(?:[ %]|$)).*", re.MULTILINE)
SPACED_COMMENT = re.compile(r"^#+(?: .*)?$", re.MULTILINE)  # does not match the key `#tag`


@dataclass(frozen=True)
class TextLayout:
    """The delimiter and the columns of a text file."""

    delimiter: str
    column_names: list[str]
    header_index: int | None  # the 0-based line of the header; None if there is no header


type LayoutDetector = Callable[[list[str]], TextLayout]


def read_text_table(file: IO[bytes], encoding: str, detect_layout: LayoutDetector) -> RawTable:
    """Parse a seekable `file`. See `read_table` for the parameters."""
    try:
        codec = codecs.lookup(encoding).name
        stream = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec)
        head = [line.rstrip("\n") for line in islice(stream, HEAD_LINE_COUNT)]
        if any("\0" in line for line in head):  # UTF-16 without a byte order mark, or binary data
            raise UnicodeError
        layout = detect_layout(head)
        stream.seek(0)
        return _parse_table(stream, layout)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except (UnicodeError, csv.Error):
        raise InputError(
            f"The file is not {encoding} text. Save it as CSV in UTF-8, or give its "
            "--encoding, such as cp1252 or utf-16."
        ) from None


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the stripped cells of one line."""
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def split_header(line: str, delimiter: str) -> list[str]:
    """Return the cells of a header, which may be a comment line, as in SNAP's files."""
    return split_line(line.lstrip("#% "), delimiter)


def is_data_line(line: str) -> bool:
    """Return whether `line` is not a comment and has a non-empty cell."""
    return bool(line.strip(DELIMITERS)) and not COMMENT.match(line)


def is_plausible_header(head: list[str], line_index: int, delimiter: str) -> bool:
    """Return whether a line that contains the expected column names is the header.

    A comment or a space-delimited title may contain these names by chance, so it must also have
    as many cells as the next row.
    """
    line = head[line_index]
    if delimiter != " " and not COMMENT.match(line):
        return True
    later_lines = head[line_index + 1 :]
    next_row = next((row for row in later_lines if row.strip() and not COMMENT.match(row)), "")
    return len(split_line(next_row, delimiter)) == len(split_header(line, delimiter))


def _parse_table(stream: IO[str], layout: TextLayout) -> RawTable:
    has_header = layout.header_index is not None
    skipped_line_count = 0 if layout.header_index is None else layout.header_index + 1
    skipped_lines = [stream.readline().rstrip("\n") for _ in range(skipped_line_count)]
    title_rows = [
        split_line(line, layout.delimiter) for line in skipped_lines[:-1] if is_data_line(line)
    ]

    # Under the header of a CSV or TSV file, a line that starts with `#tag` is data.
    allows_hash_keys = has_header and is_data_line(skipped_lines[-1]) and layout.delimiter != " "
    body = _CommentFilter(stream, SPACED_COMMENT if allows_hash_keys else COMMENT)
    column_count = len(layout.column_names)
    cells = _parse_cells(body, layout.delimiter, column_count, skipped_line_count)

    table = RawTable(layout.column_names, has_header, cells, layout.delimiter, title_rows)
    table.reject_rows(cells[column_count] != "", _describe_excess_cells(column_count))
    if body.comment_count and not allows_hash_keys:
        table.reject_rows(
            cells[1].str.startswith("#"),
            "has the key {}, and lines that start with # were skipped as comments. "
            "Save it as CSV with a header.",
            cells[1],
        )
    return table


class _CommentFilter(io.TextIOBase):
    """A stream that replaces comments with empty lines, which preserves the line numbers."""

    def __init__(self, stream: IO[str], pattern: re.Pattern[str]) -> None:
        self.stream = stream
        self.pattern = pattern
        self.comment_count = 0

    def read(self, size: int | None = -1) -> str:
        block = self.stream.read(size or -1) + self.stream.readline()  # ends at a line boundary
        if "#" in block or "%" in block:
            block, count = self.pattern.subn("", block)
            self.comment_count += count
        return block


def _parse_cells(
    stream: io.TextIOBase, delimiter: str, column_count: int, skipped_line_count: int
) -> pd.DataFrame:
    """Return the non-empty rows, with one extra column that reveals rows with too many cells."""
    try:
        cells = pd.read_csv(
            stream,
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(column_count + 1),
            dtype="string[pyarrow]",
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        raise _convert_parser_error(error, column_count, skipped_line_count) from None
    first_line_number = skipped_line_count + 1
    if len(cells) and not isinstance(cells.index, pd.RangeIndex):
        # pandas uses the excess cells of the first row as an index.
        raise InputError(f"Line {first_line_number} {_describe_excess_cells(column_count)}")
    cells = cells.apply(lambda column: column.str.strip())
    cells = cells.set_axis(cells.index + first_line_number)
    return cells[(cells != "").any(axis=1)]


def _convert_parser_error(
    error: pd.errors.ParserError, column_count: int, skipped_line_count: int
) -> InputError:
    if line_match := re.search(r"in line (\d+)", str(error)):
        line_number = skipped_line_count + int(line_match[1])
        return InputError(f"Line {line_number} {_describe_excess_cells(column_count)}")
    row_match = re.search(r"at row (\d+)", str(error))
    location = f"Line {skipped_line_count + int(row_match[1]) + 1}" if row_match else "The file"
    return InputError(f"{location} opens a quote that is never closed. Close it.")


def _describe_excess_cells(column_count: int) -> str:
    return f"has more than {column_count} cells. Quote any value that contains the delimiter."
