"""The cells of a file, before any column is interpreted."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from tdne_ops.errors import InputError

SAMPLE_SIZE = 10_000  # the number of leading rows that the detection heuristics inspect
MAX_QUOTED_LENGTH = 60  # the number of characters of a cell that an error message quotes
MARKDOWN_RULE = ":?---+:?"


@dataclass(frozen=True)
class RawTable:
    """A parsed text or Parquet file.

    Attributes
    ----------
    column_names : list of str
        The header's cells. Without a header, the 1-based column numbers.
    has_header : bool
        Whether `column_names` come from the file.
    cells : pandas.DataFrame
        Column labels are 0-based column indexes. Row labels are 1-based record numbers in the
        file, which count the header and the skipped rows.
    delimiter : str or None
        None for Parquet.
    title_rows : list of list of str
        The rows above the header, which were skipped.
    """

    column_names: list[str]
    has_header: bool
    cells: pd.DataFrame
    delimiter: str | None = None
    title_rows: list[list[str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def is_text(self) -> bool:
        return self.delimiter is not None

    def get_sample(self, column_index: int) -> pd.Series:
        """Return the first `SAMPLE_SIZE` cells of a column."""
        return self.cells[column_index].iloc[:SAMPLE_SIZE]

    def describe_row(self, row_index: int) -> str:
        """Return the location of the row at the 0-based `row_index`: "Line 7" or "Row 7"."""
        record_number = self.cells.index[row_index]
        if not self.is_text:
            return f"Row {record_number}"
        earlier_rows = self.cells.iloc[:row_index]
        quoted_newline_count = sum(
            column.str.count("\n").sum() for _, column in earlier_rows.items()
        )
        return f"Line {record_number + quoted_newline_count}"

    def reject_rows(
        self, is_invalid: np.ndarray | pd.Series, problem: str, values: pd.Series | None = None
    ) -> None:
        """Raise an `InputError` for the first invalid row, if there is one.

        Parameters
        ----------
        is_invalid : array of bool
            A mask over the rows.
        problem : str
            The message after the row's location. `{}` stands for the row's item of `values`.
        values : pandas.Series, optional
            One value for each row.
        """
        if not is_invalid.any():
            return
        row_index = int(is_invalid.argmax())
        if values is not None:
            problem = problem.replace("{}", repr(str(values.iloc[row_index])[:MAX_QUOTED_LENGTH]))
        raise InputError(f"{self.describe_row(row_index)} {problem}")

    def drop_header_rows(self, column_indexes: tuple[int, ...]) -> Self:
        """Drop Markdown's rule, and the headers that concatenated text files repeat.

        A row repeats the header if it equals the header in all of `column_indexes`. One column
        is not enough to decide that, because a key may equal the column's name.
        """
        if not (self.has_header and self.is_text):
            return self
        is_header = np.zeros(len(self), bool)
        if len(column_indexes) > 1:
            matches = [self.cells[index] == self.column_names[index] for index in column_indexes]
            is_header = np.all(matches, axis=0)
        first_cell = self.cells[column_indexes[0]].iloc[:1]
        is_header[:1] |= first_cell.str.fullmatch(MARKDOWN_RULE).all()
        return replace(self, cells=self.cells[~is_header]) if is_header.any() else self


def convert_to_text(cells: pd.Series) -> pd.Series:
    """Return a column of any type as text, in which a null is empty."""
    return cells.astype("string[pyarrow]").fillna("")
