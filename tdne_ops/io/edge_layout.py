"""Detect the header and the delimiter of an edge list in a text file."""

import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tdne_ops.errors import InputError
from tdne_ops.io.columns import has_endpoint_names
from tdne_ops.io.options import ReadOptions
from tdne_ops.io.text import (
    DELIMITERS,
    TextLayout,
    is_data_line,
    is_plausible_header,
    split_header,
    split_line,
)

SNIFFED_LINE_COUNT = 100
# Formats that would be misread as edge lists, by a pattern for their first line.
UNSUPPORTED_FORMATS = {
    r"%%MatrixMarket": "is a Matrix Market file. Delete this line and the line of sizes",
    r"\*(Vertices|Network)": "is a Pajek file. Keep only the lines below *Edges or *Arcs",
    r"\S+ \S+ \{['\"]": "contains dictionaries. Save it with NetworkX's write_weighted_edgelist",
    r",0,1(,2)?$": "has pandas' row numbers. Save it with index=False and named columns",
}
# A first cell that contains another delimiter, or is itself a space-delimited edge.
UNSPLIT_CELL = re.compile(r"\t|;|^\S+ \S+ [-\d{]")


def detect_edge_layout(head: list[str], options: ReadOptions) -> TextLayout:
    """Return the layout of an edge list, given its leading lines `head`."""
    for pattern, problem in UNSUPPORTED_FORMATS.items():
        if head and re.match(pattern, head[0]):
            raise InputError(f"Line 1 shows that this {problem}.")
    if options.header is not False and (layout := _find_header(head, options)):
        return layout

    data_lines = [line for line in head if is_data_line(line)]
    if not data_lines:
        raise InputError("The file has no edges. Give one row per edge: source, then target.")
    delimiter = options.delimiter or _sniff_delimiter(data_lines[-SNIFFED_LINE_COUNT:])
    if options.header:
        column_names = split_header(data_lines[0], delimiter)
        return TextLayout(delimiter, column_names, header_index=head.index(data_lines[0]))

    cell_counts = Counter(len(split_line(line, delimiter)) for line in data_lines)
    [(modal_cell_count, _)] = cell_counts.most_common(1)
    column_names = [str(index + 1) for index in range(max(modal_cell_count, 2))]
    return TextLayout(delimiter, column_names, header_index=None)


def _find_header(head: list[str], options: ReadOptions) -> TextLayout | None:
    """Search for a delimiter and a line that names both endpoint columns under it."""
    for delimiter in options.delimiter or DELIMITERS:
        for line_index, line in enumerate(head):
            names = split_header(line, delimiter)
            has_names = len(names) >= 2 and has_endpoint_names(names, options)
            if has_names and is_plausible_header(head, line_index, delimiter):
                return TextLayout(delimiter, names, line_index)
    return None


def _sniff_delimiter(lines: list[str]) -> str:
    """Run DuckDB's CSV sniffer, and check that its result splits `lines`."""
    import duckdb  # slow to import, and only needed for a file without a known header

    query = "SELECT Delimiter FROM sniff_csv(?, comment = '', null_padding = true, header = false)"
    with TemporaryDirectory() as directory, duckdb.connect() as database:
        sample_path = Path(directory, "sample.csv")
        sample_path.write_text("\n".join(lines) + "\n", "utf-8")
        try:
            [(delimiter,)] = database.execute(query, [str(sample_path)]).fetchall()
        except duckdb.Error:
            raise InputError("Cannot detect the delimiter. Give it with --delimiter.") from None

    rows = [split_line(line, delimiter) for line in lines]
    split_row_count = sum(len(row) > 1 for row in rows)
    if split_row_count * 2 < len(rows):  # the sniffer does not consider spaces
        return " "
    if all(UNSPLIT_CELL.search(row[0]) for row in rows):
        raise InputError(f"{delimiter!r} may not be the delimiter. Give it with --delimiter.")
    return str(delimiter)
