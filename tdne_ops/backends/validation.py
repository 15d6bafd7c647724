"""The final check on results: raise an error instead of returning NaN or infinity."""

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.errors import TDNEError


def check_finite(name: str, values: np.ndarray, backend: ArrayBackend | None = None) -> None:
    """Check that `values` contains no NaN and no infinity.

    Parameters
    ----------
    name : str
        Identifies `values` in the error message.
    values : array
    backend : ArrayBackend, optional
        If given, the check runs block by block, so that a Dask array stays on its cluster.

    Raises
    ------
    TDNEError
        If a value is not finite.
    """
    if backend:
        non_finite_count = backend.sum_row_blocks(_count_non_finite, values)
    else:
        non_finite_count = _count_non_finite(values)
    if non_finite_count:
        raise TDNEError(
            f"{int(non_finite_count)} of {values.size} values in {name} are NaN or infinite. "
            "Fit the model again, and report a bug if the error recurs."
        )


def _count_non_finite(values: np.ndarray) -> np.ndarray:
    return np.array(values.size - np.count_nonzero(np.isfinite(values)))
