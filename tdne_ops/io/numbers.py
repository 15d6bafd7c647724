"""Parse numbers in text cells, with either decimal mark and with thousands separators."""

import numpy as np
import pandas as pd

from tdne_ops.io.raw_table import RawTable, convert_to_text

NUMBER_LIKE = r"[-+]?[\d.,]+([eE][-+]?\d+)?"
CANONICAL_NUMBER = r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def is_mostly_numeric(cells: pd.Series) -> bool:
    """Return whether at least half of `cells` look like numbers."""
    return bool(cells.astype(str).str.fullmatch(NUMBER_LIKE).mean() >= 0.5)


def parse_numbers(table: RawTable, column_index: int, decimal_mark: str | None) -> np.ndarray:
    """Return a column as float64, with NaN for each cell that is not a number.

    Raises
    ------
    InputError
        If `decimal_mark` is None and the column does not determine it.
    """
    column = table.cells[column_index]
    if column.dtype.kind not in "iufb":
        text = convert_to_text(column)
        column = _normalize_numbers(text, decimal_mark or _detect_decimal_mark(table, text))
    return column.astype("double[pyarrow]").to_numpy(np.float64, na_value=np.nan)


def _normalize_numbers(text: pd.Series, decimal_mark: str) -> pd.Series:
    """Rewrite each number in the syntax that Arrow parses. Any other cell becomes null."""
    separator = "," if decimal_mark == "." else "."
    if text.str.contains(separator, regex=False).any():
        grouped_number = rf"[-+]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+([{decimal_mark}]\d*)?"
        is_grouped = text.str.fullmatch(grouped_number)
        text = text.mask(is_grouped, text.str.replace(separator, "", regex=False))
        text = text.mask(text.str.contains(separator, regex=False), "")
    text = text.str.replace(decimal_mark, ".", regex=False).str.removeprefix("+")
    return text.where(text.str.fullmatch(CANONICAL_NUMBER))


def _detect_decimal_mark(table: RawTable, text: pd.Series) -> str:
    """Return the decimal mark, and reject a mark that may also be a thousands separator."""
    default_mark, other_mark = (",", ".") if table.delimiter == ";" else (".", ",")
    has_other_mark = text.str.contains(other_mark, regex=False)
    if not has_other_mark.any() or text.str.contains(rf"\{default_mark}\d*$").any():
        return default_mark

    marked_cells = text[has_other_mark]
    may_be_thousands = marked_cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}\{other_mark}\d{{3}}").all()
    # A period and three digits in every cell is fixed-point formatting.
    is_fixed_point = other_mark == "." and has_other_mark.all()
    if may_be_thousands and not is_fixed_point:
        table.reject_rows(
            has_other_mark,
            "has {}, whose mark may be a decimal mark or a thousands separator. Give --decimal.",
            text,
        )
    return other_mark
